"""Escapes untrusted text for terminals, XML and Markdown."""

import re

# Characters invalid in XML, terminal control characters, bidirectional controls and zero-width characters.
_NONPRINTING = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_BACKTICKS = re.compile("`+")
_SAFE_WORD = re.compile(r"\(?([A-Za-z]+(['-][A-Za-z]+)*|[+-]?[0-9]{1,6}(\.[0-9]+)?%?)\)?[.,;:]?")
_PUNCTUATION = ".,;:"


def escape_nonprinting(text: str) -> str:
    return _NONPRINTING.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def format_code_span(text: str, max_length: int = 300) -> str:
    """Format `text` as a Markdown code span, in which GitHub autolinks no mention, issue number or URL.

    The result is unsafe in a table cell, because `|` is not escaped.
    """
    line = escape_nonprinting(truncate_text(text, max_length)).replace("\n", "↵")
    if not line.strip():
        return "(empty)"
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(line)), default=0))
    padding = " " if len(fence) > 1 or line[0] == " " else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def escape_markdown(text: str) -> str:
    """Format `text` as Markdown, with each token other than an ASCII word or a number in a code span."""
    return " ".join(map(_escape_word, escape_nonprinting(truncate_text(text, 600)).split()))


def _escape_word(word: str) -> str:
    if _SAFE_WORD.fullmatch(word):
        return word
    stem, punctuation = (word[:-1], word[-1]) if len(word) > 1 and word[-1] in _PUNCTUATION else (word, "")
    return format_code_span(stem) + punctuation
