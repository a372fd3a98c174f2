"""Parses TOML into a model, reporting errors by file, line and key."""

import re
import tomllib
from pathlib import Path

from pydantic import BaseModel

from gate_core.errors import UsageError
from gate_core.json_limits import MAX_INTEGER_DIGITS, is_nested_deeper
from gate_core.recursion import reserve_frames
from gate_core.user_input import KeyPath, normalize_key, read_text, validate_model

MAX_TOML_DEPTH = 128
MAX_KEY_PARTS = 64
_HEADER = re.compile(r"\s*+(\[\[?)([^\]\[,]++)\]\]?\s*+(#.*)?$")
_ASSIGNMENT = re.compile(r"""\s*+([\w\-."' \t]++)=""")
# tomllib's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^|[{{\[,])(?:{_KEY_PART}\.){{{MAX_KEY_PARTS}}}", re.MULTILINE)


def parse_toml[ModelT: BaseModel](model: type[ModelT], text: str, source: str) -> ModelT:
    if long_key := _LONG_KEY.search(text):
        line = text.count("\n", 0, long_key.start()) + 1
        message = f"{source}:{line}: a dotted key has more than {MAX_KEY_PARTS} parts; flatten it"
        raise UsageError("nesting_too_deep", message)
    depth_message = f"{source} is nested too deeply (over {MAX_TOML_DEPTH} levels); flatten it"
    try:
        with reserve_frames(4 * MAX_TOML_DEPTH):
            data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError("toml_invalid", f"{source} is not valid TOML: {error}") from None
    except ValueError:
        message = f"{source} contains an integer of more than {MAX_INTEGER_DIGITS} digits; correct it"
        raise UsageError("integer_too_large", message) from None
    except RecursionError:  # The reserved frames suffice for `MAX_TOML_DEPTH`, so the input exceeds it.
        raise UsageError("nesting_too_deep", depth_message) from None
    if is_nested_deeper(data, MAX_TOML_DEPTH):
        raise UsageError("nesting_too_deep", depth_message)
    return validate_model(model, data, source, lambda path: find_toml_line(text, path))


def read_toml[ModelT: BaseModel](model: type[ModelT], path: Path) -> ModelT:
    return parse_toml(model, read_text(path), str(path))


def find_toml_line(text: str, path: KeyPath) -> int:
    """Return the number of the line that defines `path` or its nearest parent. tomllib stores no positions."""
    target_path = tuple(normalize_key(str(part)) for part in path)
    best_line, best_depth = 1, 0
    table: tuple[str, ...] = ()
    array_index: dict[tuple[str, ...], int] = {}
    for line_number, line in enumerate(text.split("\n"), start=1):
        if header := _HEADER.match(line):
            table = ()
            parts = _split_dotted_key(header[2])
            for position, part in enumerate(parts, start=1):
                table = (*table, part)
                if header[1] == "[[" and position == len(parts):
                    array_index[table] = array_index.get(table, -1) + 1
                if table in array_index:
                    table = (*table, str(array_index[table]))
            current_path = table
        elif assignment := _ASSIGNMENT.match(line):
            current_path = (*table, *_split_dotted_key(assignment[1]))
        else:
            continue
        depth = min(len(current_path), len(target_path))
        if depth > best_depth and current_path[:depth] == target_path[:depth]:
            best_line, best_depth = line_number, depth
    return best_line


def _split_dotted_key(name: str) -> tuple[str, ...]:
    return tuple(normalize_key(part.strip().strip("\"'")) for part in name.split("."))
