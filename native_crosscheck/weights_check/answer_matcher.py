"""Matches decoded tokens against the text that the module returned."""

import codecs
from typing import NamedTuple

# Unicode's White_Space, which Rust trims. Python's default adds four control characters.
_WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


class MatchState(NamedTuple):
    matched_bytes: int
    has_partial_character: bool
    """The last UTF-8 sequence is incomplete."""
    is_mismatched: bool
    """The incomplete sequence is not next in the answer, so it must be trimmed or truncated."""


class AnswerMatcher:
    def __init__(self, text: bytes, *, trimmed: bool, drops_leading_space: bool) -> None:
        self.text = text
        self._is_trimmed = trimmed
        self._is_leading_space_dropped = drops_leading_space

    def match_prefix(self, decoded: bytes) -> MatchState | None:
        """Return None if no continuation of `decoded` can equal the answer."""
        try:
            characters, consumed = codecs.utf_8_decode(decoded, "strict", False)  # noqa: FBT003
        except UnicodeDecodeError:
            return None
        if self._is_leading_space_dropped:
            characters = characters.removeprefix(" ")
        if self._is_trimmed:
            characters = characters.lstrip(_WHITE_SPACE)
        encoded, partial = characters.encode(), decoded[consumed:]
        if self._is_trimmed and characters.rstrip(_WHITE_SPACE).encode() == self.text:
            encoded = self.text
        if not self.text.startswith(encoded):
            return None
        if self.text.startswith(partial, len(encoded)):
            return MatchState(
                len(encoded + partial), has_partial_character=bool(partial), is_mismatched=False
            )
        return MatchState(len(encoded), has_partial_character=True, is_mismatched=True)

    def get_remaining_bytes(self, decoded: bytes, state: MatchState) -> bytes:
        """Return the bytes that the next tokens most likely decode to."""
        prefix = b" " if self._is_leading_space_dropped and self.text and not decoded else b""
        return prefix + self.text[state.matched_bytes :]
