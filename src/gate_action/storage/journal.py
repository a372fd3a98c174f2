"""The append-only journal. Each line contains the digest of the previous line."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, TypeAdapter
from pydantic_core import from_json, to_json

from gate_action.formats.digests import Sha256, digest_bytes
from gate_action.formats.events import EncryptedEvent, Event, Observation
from gate_action.formats.journal_line import JOURNAL_FORMAT, JournalLine
from gate_action.formats.run_keys import RunKeys
from gate_action.system.file_lock import lock_descriptor
from gate_action.system.filesystem import is_regular_file, open_regular_file
from gate_core.errors import CorruptDataError, UsageError
from gate_core.versioning import Document, reject_malformed_data

MAX_LINE_BYTES = 64 << 20


class JournalError(CorruptDataError):
    """The journal is malformed or was modified."""


class _ChainLink(BaseModel):
    """The fields of a line that every format version has."""

    previous: Sha256


@cache
def _get_event_adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


class Journal:
    """A journal file whose hash chain starts at `manifest_sha256`."""

    def __init__(
        self,
        path: Path,
        manifest_sha256: str,
        run_keys: RunKeys | None = None,
        version: int = JOURNAL_FORMAT.version,
    ) -> None:
        self._version = version
        self._path = path
        self._manifest_sha256 = manifest_sha256
        self._run_keys = run_keys
        self._valid_bytes = 0
        self._file: BinaryIO | None = None
        self.head = manifest_sha256

    def read(self) -> Iterator[Event]:
        """Yield each event, verifying the hash chain. Without run keys, private events stay `EncryptedEvent`."""
        for line in self._read_lines(self._parse_line):
            event = line.event
            if isinstance(event, EncryptedEvent) and self._run_keys:
                with reject_malformed_data(str(self._path)):
                    event = self._parse_event(from_json(self._run_keys.decrypt(event.ciphertext)))
            yield event

    def read_head(self) -> str:
        """Check the chain without parsing the events, and return the digest of the last line."""
        deque(self._read_lines(_ChainLink.model_validate_json), maxlen=0)
        return self.head

    def _parse_line(self, raw_line: bytes) -> JournalLine:
        if self._version == JOURNAL_FORMAT.version:
            return JournalLine.model_validate_json(raw_line)
        line = from_json(raw_line)
        return JournalLine(previous=line["previous"], event=self._parse_event(line["event"]))

    def _parse_event(self, document: Document) -> Event:
        migrated = JOURNAL_FORMAT.apply_migrations(document, self._version, str(self._path))
        return _get_event_adapter().validate_json(to_json(migrated))

    def _read_lines[LineT: (JournalLine, _ChainLink)](
        self, parse_line: Callable[[bytes], LineT]
    ) -> Iterator[LineT]:
        self.head, self._valid_bytes = self._manifest_sha256, 0
        if not self._path.exists():
            return
        with open_regular_file(self._path) as file:
            for line_number, raw_line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), start=1):
                if not raw_line.endswith(b"\n") and len(raw_line) < MAX_LINE_BYTES:
                    return  # Ignore a partial last line, left by an interrupted write.
                try:
                    line = parse_line(raw_line)
                except (ValueError, LookupError, TypeError) as error:
                    raise JournalError(
                        "journal_malformed",
                        f"{self._path}:{line_number} is malformed; restore the file or rerun "
                        f"({type(error).__name__})",
                    ) from None
                if line.previous != self.head:
                    predecessor = "the previous line" if line_number > 1 else "run-manifest.json"
                    raise JournalError(
                        "journal_chain_broken",
                        f"{self._path}:{line_number} breaks the hash chain from {predecessor}: lines were edited, dropped "
                        "or moved; restore the file or rerun",
                    )
                self._advance_head(raw_line)
                yield line

    def _advance_head(self, raw_line: bytes) -> None:
        self.head = digest_bytes(raw_line)
        self._valid_bytes += len(raw_line)

    @contextmanager
    def open_for_append(self) -> Iterator[None]:
        """Lock the file for writing. The caller must exhaust `read` before the first `append`."""
        if os.path.lexists(self._path) and not is_regular_file(self._path):
            raise JournalError("irregular_file", f"{self._path} is not a regular file; restore it")
        with self._path.open("ab", buffering=0) as file:
            lock_descriptor(file.fileno(), self._path)  # NFS locks only a file that is open for writing.
            self._file = file
            try:
                yield
                self.sync()
            finally:
                self._file = None

    def sync(self) -> None:
        assert self._file, "sync requires open_for_append"
        os.fsync(self._file.fileno())

    def append(self, event: Event) -> None:
        assert self._file, "append requires open_for_append"
        if isinstance(event, Observation) and event.private:
            assert self._run_keys, "a private event requires run_keys"
            ciphertext = self._run_keys.encrypt(event.model_dump_json().encode())
            event = EncryptedEvent(
                event_kind=event.kind, slot=getattr(event, "slot", None), ciphertext=ciphertext
            )
        raw_line = JournalLine(previous=self.head, event=event).model_dump_json().encode() + b"\n"
        if len(raw_line) > MAX_LINE_BYTES:
            raise UsageError(
                "journal_event_too_large",
                f"a journal event exceeds the limit of {MAX_LINE_BYTES >> 20} MiB; reduce the app's output "
                f"(the event has {len(raw_line):,} bytes)",
            )
        if self._file.seek(0, os.SEEK_END) != self._valid_bytes:
            self._file.truncate(self._valid_bytes)
        remaining = memoryview(raw_line)
        while remaining:
            remaining = remaining[self._file.write(remaining) :]
        self._advance_head(raw_line)
