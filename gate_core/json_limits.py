"""Explicit limits on untrusted JSON. The decoder's built-in limits vary with stack size and environment."""

import json
import re
from itertools import accumulate, chain
from typing import Any

MAX_JSON_DEPTH = 256
MAX_INTEGER_DIGITS = 4300

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[\]{}])', re.DOTALL)
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1, "": 0}


def load_json(data: str | bytes) -> Any:  # noqa: ANN401
    """Like `json.loads` for UTF-8, but raise `ValueError` for input over a limit."""
    text = data if isinstance(data, str) else data.decode("utf-8-sig")
    check_depth(text, MAX_JSON_DEPTH)
    return json.loads(text, parse_int=parse_integer)


def check_depth(text: str, max_depth: int) -> None:
    if text.count("[") + text.count("{") > max_depth:
        depths = accumulate(map(_DEPTH_CHANGE.__getitem__, _STRING_OR_BRACKET.findall(text)))
        if max(depths, default=0) > max_depth:
            raise ValueError(f"nested deeper than the limit of {max_depth}")


def parse_integer(digits: str) -> int:
    if len(digits.removeprefix("-")) > MAX_INTEGER_DIGITS:
        raise ValueError(f"an integer has more than {MAX_INTEGER_DIGITS} digits")
    return int(digits)


def is_nested_deeper(value: object, max_depth: int) -> bool:
    """Return whether lists, tuples and dicts in `value` nest more than `max_depth` levels."""
    containers = [value] if isinstance(value, list | tuple | dict) else []
    for _ in range(max_depth):
        if not containers:
            break
        children = (node.values() if isinstance(node, dict) else node for node in containers)
        containers = [item for item in chain.from_iterable(children) if isinstance(item, list | tuple | dict)]
    return bool(containers)
