"""Reads and writes one JSON record per file."""

import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter
from pydantic_core import to_json

from gate_action.system.filesystem import open_regular_file, write_atomic_file
from gate_core.errors import CorruptDataError, UsageError
from gate_core.versioning import Document, reject_malformed_data

MAX_RECORD_BYTES = 1 << 30
_JSON_OBJECT = TypeAdapter(dict[str, Any], config=ConfigDict(defer_build=True))


def write_record(path: Path, record: BaseModel) -> None:
    write_atomic_file(path, record.model_dump_json(indent=2, by_alias=True).encode() + b"\n")


def read_document(path: Path) -> Document:
    """Read a stored JSON object without migrating it."""
    try:
        with open_regular_file(path) as file:
            if (size := os.fstat(file.fileno()).st_size) > MAX_RECORD_BYTES:
                raise CorruptDataError(
                    "file_too_large",
                    f"{path} exceeds the size limit of {MAX_RECORD_BYTES >> 20:,} MiB; restore it "
                    f"(it has {size:,} bytes)",
                )
            with reject_malformed_data(str(path)):
                return _JSON_OBJECT.validate_json(file.read())
    except OSError as error:
        raise UsageError(
            "file_unreadable", f"cannot read {path}: {error.strerror}; pass an eval-gate output directory"
        ) from None


def parse_record[ModelT: BaseModel](model: type[ModelT], document: Document, source: str) -> ModelT:
    with reject_malformed_data(source):
        return model.model_validate_json(to_json(document))


def read_record[ModelT: BaseModel](model: type[ModelT], path: Path) -> ModelT:
    """Read `path` as `model`, migrating it first if `model` has a `stored_format`."""
    document = read_document(path)
    if stored_format := getattr(model, "stored_format", None):
        document = stored_format.migrate(document, str(path))
    return parse_record(model, document, str(path))
