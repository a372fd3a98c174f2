"""A registry store backed by a JSON Lines file."""

import os
from contextlib import suppress
from pathlib import Path

from gate_action.registry.directory_identity import get_directory_identity
from gate_action.registry.git_store import is_tracked_by_git
from gate_action.system.file_lock import lock_path
from gate_action.system.filesystem import open_regular_file, write_chunks

ENTRIES_FILE = "entries.jsonl"


class DirectoryStore:
    def __init__(self, directory: Path) -> None:
        self.name = str(directory.resolve())
        self._path = directory / ENTRIES_FILE
        self.state_directory = directory / ".local"
        self._last_content = b""

    def get_location(self) -> str | None:
        return get_directory_identity(self.state_directory) if self.state_directory.is_dir() else None

    def create_location(self) -> str:
        self.state_directory.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), (self.state_directory / ".gitignore").open("xb") as file:
            file.write(b"*\n")
        return get_directory_identity(self.state_directory)

    def is_checked_out(self) -> bool:
        return is_tracked_by_git(self._path)

    def read_lines(self) -> list[bytes]:
        self._last_content = self._read_content()
        return self._last_content.splitlines()

    def append_line(self, line: bytes) -> bool:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with lock_path(self._path.parent, wait=True) as descriptor:
            if self._read_content() != self._last_content:
                return False
            # Replace the file atomically, so that a crash or a full disk leaves no partial line.
            content = b"\n".join((*self._last_content.splitlines(), line, b""))
            write_chunks(self._path, [content])
            os.fsync(descriptor)
            self._last_content = content
            return True

    def _read_content(self) -> bytes:
        try:
            with open_regular_file(self._path) as file:
                return file.read()
        except FileNotFoundError:
            return b""
