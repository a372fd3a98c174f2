"""The base class of stored records, and the JSON encoding of bytes."""

import base64
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, WithJsonSchema


def _deserialize_bytes(value: object) -> object:
    encoded = value.get("base64") if isinstance(value, dict) else None
    return base64.b64decode(encoded) if isinstance(encoded, str) else value


def _serialize_bytes(value: bytes) -> str | dict[str, str]:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(value).decode()}


Bytes = Annotated[
    bytes,
    BeforeValidator(_deserialize_bytes),
    PlainSerializer(_serialize_bytes, when_used="json"),
    WithJsonSchema({"type": ["string", "object"], "properties": {"base64": {"type": "string"}}}),
]
"""Exact bytes that stay readable in JSON: a string if they are UTF-8, else `{"base64": ...}`."""


class Record(BaseModel):
    """An immutable model that the gate serializes to a file and parses again."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )
