"""Finds the Markdown syntax spans in a text and the allowed rendered forms of each.

Every pattern stops at the next delimiter of the same kind, so parsing takes linear time.
"""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

MAX_SPANS = 50_000
"""Bounds the cost of the comparison. Spans beyond this limit are treated as plain text."""

_DROPPED = ("",)
_BULLETS = ("•", "◦", "▪")
_FENCE = re.compile(r"[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([a-zA-Z][\w+#.-]*+)?[ \t]*+")
_RULE = re.compile(r"[ \t]*+(?:[-*_=][ \t]*+){3,}+")
_TABLE_RULE = re.compile(r"(?=.*\|)[ \t|]*+(?::?-++:?[ \t|]*+)++")
_MARKER = re.compile(r"[ \t]*+(>|(?:#{1,6}|[-*+]|(?P<number>[0-9]{1,9})[.)])(?=[ \t]|$))")
_STARTS_WITH_DIGIT = re.compile(r"[ \t]*+\W?\d")
_ENTITY = re.compile(r"&#?\w{1,30};")
_DELIMITER_PAIRS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(\\)[!-/:-@\[-`{-~\n]()",
        r"(`{1,3})[^`]++(\1)",
        r"(\*\*)(?=\S)(?:[^*]++|\*(?!\*))++(?<=\S)(\*\*)",
        r"(~~)(?=\S)[^~]++(?<=\S)(~~)",
        r"(\*)(?=\S)[^*]++(?<=\S)(\*)",
        r"(?<![^\W_])(__)(?=\S)(?:[^_]++|_(?!_))++(?<=\S)(__)(?![^\W_])",
        r"(?<![^\W_])(_)(?=\S)[^_]++(?<=\S)(_)(?![^\W_])",
        r"(!?\[)[^\[\]]++(\]\([^()\s]*+(?:\([^()\s]*+\))?(?: \"[^\"()\n]*+\")?\))",
        r"(<)https?://[^<>\s]++(>)",
    )
)


class SyntaxSpan(NamedTuple):
    start: int
    end: int
    rendered: tuple[str, ...] = _DROPPED


def find_syntax_spans(text: str) -> list[SyntaxSpan]:
    """Return at most `MAX_SPANS` spans, sorted by offset."""
    return sorted(islice(_iter_spans(text), MAX_SPANS))


def _iter_spans(text: str) -> Iterator[SyntaxSpan]:
    characters = list(text)
    yield from _mask_spans(characters, chain(_find_block_spans(text), _find_table_spans(text)))
    yield from (SyntaxSpan(*entity.span(), (html.unescape(entity[0]),)) for entity in _ENTITY.finditer(text))
    for pattern in _DELIMITER_PAIRS:
        pairs = pattern.finditer("".join(characters))
        yield from _mask_spans(
            characters, (SyntaxSpan(*pair.span(side)) for pair in pairs for side in (1, 2) if pair[side])
        )


def _mask_spans(characters: list[str], spans: Iterable[SyntaxSpan]) -> Iterator[SyntaxSpan]:
    """Yield each span and overwrite it with NULs in `characters`, so that later patterns match nested syntax."""
    for span in spans:
        characters[span.start : span.end] = "\0" * (span.end - span.start)
        yield span


def _iter_lines(text: str) -> Iterator[tuple[int, str]]:
    return ((line.start(), line[0]) for line in re.finditer(r"^.*$", text, re.MULTILINE))


def _find_block_spans(text: str) -> Iterator[SyntaxSpan]:
    item_numbers: dict[int, int] = {}
    follows_blank = False
    for start, line in _iter_lines(text):
        if fence := _FENCE.fullmatch(line):
            # A renderer may keep the language tag as the title of the code block.
            yield SyntaxSpan(start, start + len(line), ("", fence[2] or ""))
        elif _RULE.fullmatch(line) or _TABLE_RULE.fullmatch(line):
            yield SyntaxSpan(start, start + len(line))
        elif _MARKER.match(line):
            yield from _find_line_markers(start, line, item_numbers)
        elif follows_blank and line[:1].strip():
            item_numbers.clear()
        follows_blank = not line.strip()


def _find_line_markers(start: int, line: str, item_numbers: dict[int, int]) -> Iterator[SyntaxSpan]:
    """Yield the markers of `line`. `item_numbers` maps each indent to its last rendered list number."""
    offset = 0
    while marker := _MARKER.match(line, offset):
        indent, offset = marker.span(1)
        rendered: tuple[str, ...] = _DROPPED
        if marker["number"]:
            number = int(marker["number"])
            item_numbers[indent] = item_numbers.get(indent, number - 1) + 1
            rendered = (f"{number}.", f"{item_numbers[indent]}.")
        elif marker[1] in "-*+":
            # Before a digit the marker could be a sign, so it must not be dropped.
            rendered = _BULLETS if _STARTS_WITH_DIGIT.match(line, offset) else (*_BULLETS, "")
        while item_numbers and next(reversed(item_numbers)) > indent:
            item_numbers.popitem()
        yield SyntaxSpan(start + indent, start + offset, rendered)


def _find_table_spans(text: str) -> Iterator[SyntaxSpan]:
    for _, group in groupby(_iter_lines(text), key=lambda line: "|" in line[1]):
        rows = list(group)
        cells = [(start, row) for start, row in rows if not _TABLE_RULE.fullmatch(row)]
        if len(cells) < len(rows):
            for start, row in cells:
                yield from (
                    SyntaxSpan(start + pipe.start(), start + pipe.end(), (" ",))
                    for pipe in re.finditer(r"\|", row)
                )
