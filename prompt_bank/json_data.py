"""Strict JSON: one value, no duplicate key, and a limit on nesting."""

import json
from collections.abc import Iterator
from typing import NoReturn

from pydantic import JsonValue

from gate_core.json_limits import check_depth, parse_integer

MAX_DEPTH = 64

_TRAILING_COMMA_REASONS = {
    "Illegal trailing comma before end of array": "Expecting value",
    "Illegal trailing comma before end of object": "Expecting property name enclosed in double quotes",
}

JsonPath = tuple[str | int, ...]
# The flag distinguishes `true` from 1, which are equal in Python. The tuple denotes an empty container.
Leaf = tuple[bool, str | float | tuple[str] | None]


class DuplicateKeyError(ValueError):
    def __init__(self, key: str) -> None:
        super().__init__("duplicate object key")
        self.key = key


def parse_json(text: str) -> JsonValue:
    """Parse one RFC 8259 value with no duplicate key. The `ValueError` never quotes `text`."""
    check_depth(text, MAX_DEPTH)
    try:
        value: JsonValue = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(_describe_syntax_error(error)) from None
    return value


def _describe_syntax_error(error: json.JSONDecodeError) -> str:
    """Format `error`. The text is part of a signed report, so it must be stable for one `SCORER_VERSION`."""
    if reason := _TRAILING_COMMA_REASONS.get(error.msg):
        bracket_offset = len(error.doc) - len(error.doc[error.pos + 1 :].lstrip())
        return f"{reason} at character {bracket_offset + 1}"
    return f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"


def _build_unique_dict(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    table: dict[str, JsonValue] = {}
    for key, value in pairs:
        if key in table:
            raise DuplicateKeyError(key)
        table[key] = value
    return table


def _reject_constant(_name: str) -> NoReturn:
    raise ValueError("NaN and Infinity are not JSON")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_build_unique_dict, parse_constant=_reject_constant, parse_int=parse_integer
)


def iter_leaves(value: JsonValue, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Leaf]]:
    if not isinstance(value, dict | list):
        yield path, (isinstance(value, bool), value)
    elif not value:
        yield path, (False, (type(value).__name__,))
    else:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from iter_leaves(child, (*path, key))
