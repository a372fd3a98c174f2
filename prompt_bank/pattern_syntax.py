"""Tokenizes a regular expression in Python's syntax, to bound its cost and to translate it for Rust."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_ESCAPE = r"\\(?:0[0-7]{0,2}|[0-7]{3}|[1-9][0-9]?|x\w{2}|u\w{4}|U\w{8}|N\{[^}]*+\}|.)"
_TOKEN = re.compile(
    r"(?P<comment>\(\?#[^)]*+\))"
    r"|(?P<flags>\(\?[a-zA-Z]++\))"
    r"|(?P<backreference>\(\?P=\w++\)|\\(?![0-7]{3})[1-9][0-9]?)"
    r"|(?P<lookaround>\(\?<?[=!])"
    r"|(?P<group>\((?:\?(?:[a-zA-Z-]*+:|P<\w++>|>|\(\w++\)))?)"
    r"|(?P<close>\))"
    r"|(?P<repeat>(?:[*+?]|\{(?:[0-9]++|[0-9]*+,[0-9]*+)\})[?+]?)"
    rf"|(?P<atom>\[\^?+\]?+(?:\\.|[^\]\\])*+\]?|{_ESCAPE}|.)",
    re.DOTALL,
)
_VERBOSE_WHITESPACE = re.compile(r"(?:[ \t-\r]|#[^\n]*+)*+")
_VERBOSE_FLAG = re.compile(r"\(\?[a-zA-Z]*(-?)[a-zA-Z]*x[a-zA-Z-]*[:)]")
# Literals that Rust parses differently: `\<` is a word boundary, `&&` an intersection, and octal is invalid.
_AMBIGUOUS_LITERAL = re.compile(r"\\([0-7]{1,3})|\\([^a-zA-Z0-9])|\\.|((?<!^)\[|[&~ #])", re.DOTALL)
_REPEAT_BOUNDS = {"*": ",", "+": "1,", "?": ",1"}
# An automaton advances about this many states for one work unit.
_STATES_PER_UNIT = 16


class Token(NamedTuple):
    kind: str
    text: str


@dataclass
class PatternCost:
    """Upper bounds for a part of a pattern. The costs of alternatives are summed."""

    state_count: int = 0
    """Atoms, with counted repeats expanded."""
    width: int = 0
    """Characters consumed."""
    rescan_units: int = 0
    """Work that consumes no character: look-around, and repeats of a group that can be empty."""

    @property
    def forward_units(self) -> int:
        """The work of a backtracking engine between two backtracks."""
        return (self.width + 1) * (self.state_count // _STATES_PER_UNIT + 1) + self.rescan_units


@lru_cache(maxsize=512)
def tokenize_pattern(pattern: str) -> tuple[Token, ...]:
    """Split `pattern` into tokens, omitting comments and verbose-mode whitespace."""
    tokens: list[Token] = []
    offset, verbose_stack = 0, [False]
    while True:
        if verbose_stack[-1] and (whitespace := _VERBOSE_WHITESPACE.match(pattern, offset)):
            offset = whitespace.end()
        if not (match := _TOKEN.match(pattern, offset)):
            return tuple(tokens)
        token, offset = Token(str(match.lastgroup), match[0]), match.end()
        if token.kind in ("group", "lookaround"):
            verbose_stack.append(verbose_stack[-1])
        elif token.kind == "close" and len(verbose_stack) > 1:
            verbose_stack.pop()
        if flag := _VERBOSE_FLAG.fullmatch(token.text):
            verbose_stack[-1] = not flag[1]
        if token.kind != "comment":
            tokens.append(token)


@lru_cache(maxsize=4096)
def estimate_cost(pattern: str, text_length: int) -> PatternCost:
    groups: list[tuple[str, list[PatternCost]]] = [("group", [])]
    for kind, text in tokenize_pattern(pattern):
        items = groups[-1][1]
        if kind in ("group", "lookaround"):
            groups.append((kind, []))
        elif kind == "close":
            group_kind, _ = groups.pop()
            body = _add_costs(items, text_length)
            if group_kind == "lookaround":
                body = PatternCost(body.state_count, 0, body.forward_units)
            groups[-1][1].append(body)
        elif kind == "repeat":
            items.append(_estimate_repeat_cost(items.pop(), text, text_length))
        else:
            items.append(PatternCost(1, text_length if kind == "backreference" else 1))
    return _add_costs(groups[0][1], text_length)


def _add_costs(items: list[PatternCost], text_length: int) -> PatternCost:
    return PatternCost(
        sum(item.state_count for item in items),
        min(text_length, sum(item.width for item in items)),
        sum(item.rescan_units for item in items),
    )


def _estimate_repeat_cost(body: PatternCost, quantifier: str, text_length: int) -> PatternCost:
    bounds = _REPEAT_BOUNDS.get(quantifier[0], quantifier.strip("{}?+")).split(",")
    minimum, maximum = int(bounds[0] or 0), int(bounds[-1]) if bounds[-1] else None
    iterations = max(minimum, text_length + 1 if maximum is None else min(maximum, text_length + 1))
    copies = min(maximum or minimum or 1, text_length + 1)
    return PatternCost(
        body.state_count * copies,
        min(text_length, body.width * iterations),
        body.rescan_units * iterations + (minimum if minimum > 1 else 0),
    )


def translate_pattern(pattern: str, *, loop_counted_repeats: bool) -> str:
    r"""Translate `pattern` to the syntax of fancy-regex.

    `loop_counted_repeats` puts an empty look-ahead in each counted repeat. The engine then runs it as a loop,
    where it would expand `\w{1,255}` to an automaton that is over its size limit.
    """
    parts = []
    for token, next_token in pairwise((*tokenize_pattern(pattern), Token("end", ""))):
        text = _AMBIGUOUS_LITERAL.sub(_escape_literal, token.text) if token.kind == "atom" else token.text
        if loop_counted_repeats and next_token.kind == "repeat" and next_token.text.startswith("{"):
            text = "(?=))" if token.kind == "close" else f"(?:{text}(?=))"
        parts.append(text)
    return "".join(parts)


def _escape_literal(match: re.Match[str]) -> str:
    octal, character = match[1], match[2] or match[3]
    return rf"\x{{{int(octal, 8) if octal else ord(character):x}}}" if octal or character else match[0]
