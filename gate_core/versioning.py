"""Versioned stored formats: read the format tag first, then migrate to the current version."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from json import JSONDecodeError
from typing import Any

from pydantic import ValidationError

from gate_core.errors import CorruptDataError, UnsupportedFormatError

type Document = dict[str, Any]
type Migration = Callable[[Document], Document]


@dataclass(frozen=True)
class StoredFormat:
    """A JSON format whose tag is `tag_prefix` followed by a version number, stored under `tag_key`."""

    tag_key: str
    tag_prefix: str
    migrations: tuple[Migration, ...] = ()
    """`migrations[0]` converts version 1 to version 2, and so on. Each is pure and uses no model."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    @property
    def tag(self) -> str:
        return f"{self.tag_prefix}{self.version}"

    def read_version(self, document: object, source: str) -> int:
        """Return the version that `document` declares. `source` names it in error messages."""
        tag = document.get(self.tag_key) if isinstance(document, dict) else None
        pattern = rf"{re.escape(self.tag_prefix)}([1-9][0-9]{{0,5}})"
        if not (match := isinstance(tag, str) and re.fullmatch(pattern, tag)):
            raise CorruptDataError(
                "format_tag_invalid",
                f"{source} is corrupt: expected `{self.tag_key}` to be a tag such as {self.tag}; restore the file",
            )
        if int(match[1]) > self.version:
            raise UnsupportedFormatError(
                "format_too_new",
                f"{source} has format {tag}, but this release supports up to {self.tag}; upgrade eval-gate",
            )
        return int(match[1])

    def migrate(self, document: Document, source: str) -> Document:
        """Return a tagged `document` in the current version, leaving the argument unmodified."""
        version = self.read_version(document, source)
        return self.apply_migrations(document, version, source) | {self.tag_key: self.tag}

    def apply_migrations(self, document: Document, version: int, source: str) -> Document:
        """Like `migrate`, for a document whose tag is stored in another file."""
        with reject_malformed_data(source):
            for migration in self.migrations[version - 1 :]:
                document = migration(document)
        return document


@contextmanager
def reject_malformed_data(source: str) -> Iterator[None]:
    """Raise `CorruptDataError` if the block reads stored JSON that does not have the expected shape."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        message = f"{source} is corrupt ({_describe_error(error):.200}); restore it or run again"
        raise CorruptDataError("record_malformed", message) from None


def _describe_error(error: Exception) -> str:
    """Return the location and cause of `error` without the input value, which may be holdout text."""
    match error:
        case ValidationError():
            first_error = error.errors()[0]
            return ": ".join(filter(None, (".".join(map(str, first_error["loc"])), first_error["msg"])))
        case JSONDecodeError():
            return str(error)
        case KeyError(args=(str(key),)) if key.isidentifier():
            return f"{key}: missing"
        case RecursionError():
            return "the JSON is nested too deeply"
        case _:
            return "a member is missing or has the wrong type"
