"""Reads and validates user-written files, reporting errors by file, line and key."""

import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from gate_core.errors import UsageError

MAX_TOML_BYTES = 1 << 20

KeyPath = tuple[str | int, ...]

_MAX_DISPLAYED_KEY_LENGTH = 120


def normalize_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


class Choice(StrEnum):
    """An enum whose lookup ignores letter case and treats `-` as `_`."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((member for member in cls if member == normalize_key(str(value))), None)


@cache
def get_model_keys(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(field.alias or name for name, field in model.model_fields.items())


@cache
def _get_number_fields(model: type[BaseModel]) -> tuple[str, ...]:
    """Return the keys of `model` whose type contains `int` or `float` but not `bool`."""
    fields = model.model_fields
    types = {field.alias or key: _list_nested_types(field.annotation) for key, field in fields.items()}
    numeric_keys = (key for key, nested in types.items() if int in nested or float in nested)
    return tuple(key for key in numeric_keys if bool not in types[key])


def _list_nested_types(annotation: object) -> list[object]:
    return [annotation, *(inner for part in get_args(annotation) for inner in _list_nested_types(part))]


def _has_bool(value: object) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return any(isinstance(item, bool) for item in items)


class UserModel(BaseModel):
    """A user-written table. Keys are case-insensitive, and an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )

    @model_validator(mode="before")
    @classmethod
    def _validate_table(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        normalized = _normalize_keys(table, get_model_keys(cls))
        # pydantic would coerce `true` to 1, which could silently lower a threshold.
        for name in _get_number_fields(cls):
            if name in normalized and _has_bool(normalized[name]):
                raise _build_key_error(name, "expected a number, got a boolean")
        return normalized


def _normalize_keys(table: dict[str, object], known_names: frozenset[str]) -> dict[str, object]:
    if table.keys() <= known_names:
        return table
    normalized: dict[str, object] = {}
    for key, value in table.items():
        name = normalize_key(key)
        if name in normalized:
            raise _build_key_error(key, "duplicate key; remove one")
        if name not in known_names:
            raise _build_key_error(key, f"unknown key; {suggest_name(name, known_names)}")
        normalized[name] = value
    return normalized


def suggest_name(word: str, known_names: frozenset[str]) -> str:
    matches = difflib.get_close_matches(word, sorted(known_names), n=1)
    return f"did you mean `{matches[0]}`?" if matches else f"use one of {', '.join(sorted(known_names))}"


def _build_key_error(key: str, message: str) -> PydanticCustomError:
    return PydanticCustomError("bad_key", "{message}", {"key": key, "message": message})


def format_key(path: KeyPath) -> str:
    """Format `path` as a dotted key, escaped to one line and truncated."""
    key = repr(".".join(map(str, path)))[1:-1]
    return key if len(key) <= _MAX_DISPLAYED_KEY_LENGTH else f"{key[:_MAX_DISPLAYED_KEY_LENGTH]}..."


def validate_model[ModelT: BaseModel](
    model: type[ModelT], data: object, source: str, get_line_number: Callable[[KeyPath], int]
) -> ModelT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first_error = error.errors()[0]
        path = (
            (*first_error["loc"], first_error["ctx"]["key"])
            if first_error["type"] == "bad_key"
            else first_error["loc"]
        )
        message = "missing required key; add it" if first_error["type"] == "missing" else first_error["msg"]
        if first_error["type"].startswith("recursion"):
            message = "the value is nested too deeply; flatten it"
        key = f"`{format_key(path)}`: " if path else ""
        raise UsageError(
            "value_invalid", f"{source}:{get_line_number(path)}: {key}{message.removeprefix('Value error, ')}"
        ) from None


@contextmanager
def convert_read_errors(source: object) -> Iterator[None]:
    """Raise `UsageError`, naming `source`, if the block fails to read or decode a text file."""
    try:
        yield
    except OSError as error:
        raise UsageError("file_unreadable", f"cannot read {source}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError("file_not_utf8", f"{source} is not UTF-8 text; save it as UTF-8") from None


def read_text(path: Path, max_length: int = MAX_TOML_BYTES) -> str:
    with convert_read_errors(path), path.open(encoding="utf-8-sig") as file:
        text = file.read(max_length + 1)
    if len(text) > max_length:
        raise UsageError("file_too_large", f"{path} is larger than the limit of {max_length:,} characters")
    return text
