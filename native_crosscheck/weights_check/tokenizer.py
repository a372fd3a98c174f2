"""Encodes and decodes text with the tokenizer stored in the model file."""

import heapq
import re
from itertools import chain, islice

from native_crosscheck.slm.vocabulary import Vocabulary

_SPACE_MARKER = "\u2581".encode()
_LEGACY_EOS_ID = 257
# Approximates the pre-tokeniser of most byte-level vocabularies, so a model rarely emits a token that
# crosses these boundaries. It affects only the number of forward passes.
_WORD = re.compile(r"'(?:[stmd]|re|ve|ll)| ?[^\W\d_]+| ?\d+| ?(?:[^\s\w]|_)+|\s+(?![^\s\d])|\s+")


class Tokenizer:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.has_space_marker = vocabulary.kind == "LBPE"
        self.special_ids = {vocabulary.bos, vocabulary.eos, vocabulary.pad, vocabulary.unk}
        self.special_ids |= vocabulary.special_tokens.keys()
        # Early runtimes stop on id 257 whatever a BPE1 section declares.
        self.eos_ids = [vocabulary.eos]
        if vocabulary.kind == "BPE1" and vocabulary.eos != _LEGACY_EOS_ID:
            self.eos_ids.append(_LEGACY_EOS_ID)

        self._ids = {text: token for token, text in reversed(vocabulary.tokens.items())}
        self.pieces = dict(vocabulary.tokens)
        """The decoded bytes of each token id. A runtime fails on any other id."""
        if self.has_space_marker:
            self.pieces = {token: text.replace(_SPACE_MARKER, b" ") for token, text in self.pieces.items()}
        if vocabulary.byte_base is None:
            self.byte_ids = [self._ids.get(bytes([byte]), vocabulary.unk) for byte in range(256)]
        else:
            self.byte_ids = [vocabulary.byte_base + byte for byte in range(256)]
            self.pieces |= {token: bytes([byte]) for byte, token in enumerate(self.byte_ids)}
        self.pieces |= dict.fromkeys(self.special_ids, b"")
        if vocabulary.kind != "GBPE":
            self.pieces[vocabulary.unk] = b"?"
        self._max_piece_length = max(map(len, self.pieces.values()))

        self._special_ids_by_text = {
            text: token for token, text in reversed(vocabulary.special_tokens.items())
        }
        longest_first = sorted(self._special_ids_by_text, key=len, reverse=True)
        self._special_pattern = re.compile(b"(%b)" % (b"|".join(map(re.escape, longest_first)) or b"(?!)"))

    def encode_prompt(self, prompt: bytes) -> list[int]:
        if self._vocabulary.kind != "GBPE":
            return [self._vocabulary.bos, *self._encode(b" " + prompt if self.has_space_marker else prompt)]
        tokens = []
        for index, part in enumerate(self._special_pattern.split(prompt)):
            tokens += [self._special_ids_by_text[part]] if index % 2 else self._encode(part)
        return tokens

    def predict_tokens(self, text: bytes, count: int) -> list[int]:
        """Predict the first `count` tokens that a model would generate for `text`."""
        text = text[: count * self._max_piece_length]
        if self.has_space_marker or not self._vocabulary.merges:
            return self._encode(text)[:count]
        words = _WORD.finditer(text.decode(errors="surrogateescape"))
        encoded = (self._encode(word[0].encode(errors="surrogateescape")) for word in words)
        return list(islice(chain.from_iterable(encoded), count))

    def _encode(self, text: bytes) -> list[int]:
        tokens = self._encode_characters(text) if self.has_space_marker else [self.byte_ids[b] for b in text]
        return _apply_merges(tokens, self._vocabulary.merges) if self._vocabulary.merges else tokens

    def _encode_characters(self, text: bytes) -> list[int]:
        tokens = []
        for character in text.replace(b" ", _SPACE_MARKER).decode(errors="surrogateescape"):
            encoded = character.encode(errors="surrogateescape")
            tokens += [self._ids[encoded]] if encoded in self._ids else [self.byte_ids[b] for b in encoded]
        return tokens


def _apply_merges(tokens: list[int], merges: dict[tuple[int, int], tuple[int, int]]) -> list[int]:
    """Apply the lowest-ranked merge, the leftmost on a tie, until none applies."""
    removed, end = -1, len(tokens)
    tokens = [*tokens, removed]  # index -1 and index `end` both address the sentinel
    previous, following = list(range(-1, end)), list(range(1, end + 2))
    queue: list[tuple[int, int]] = []

    def push_merge(left: int) -> None:
        if left >= 0 and (merge := merges.get((tokens[left], tokens[following[left]]))):
            heapq.heappush(queue, (merge[0], left))

    for index in range(end):
        push_merge(index)
    while queue:
        rank, left = heapq.heappop(queue)
        right = following[left]
        merge = merges.get((tokens[left], tokens[right]))
        if merge is None or merge[0] != rank:
            continue
        tokens[left], tokens[right] = merge[1], removed
        following[left] = following[right]
        previous[following[left]] = left
        push_merge(previous[left])
        push_merge(left)
    return [token for token in tokens if token != removed]
