"""Git LFS pointer files."""

import re
from pathlib import Path

from gate_action.system.filesystem import digest_file
from gate_core.errors import UsageError

_HEADER = b"version https://git-lfs.github.com/spec/v1\n"
_POINTER = re.compile(re.escape(_HEADER) + rb"(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n")
_MAX_POINTER_BYTES = 1024


def format_pointer(path: Path) -> bytes:
    """Return the pointer that a commit stores for the content of `path`."""
    return _HEADER + f"oid sha256:{digest_file(path)}\nsize {path.stat().st_size}\n".encode()


def digest_content(path: Path) -> str:
    """Return the SHA-256 of the file, or of the object that it points to."""
    return _read_object_id(path) or digest_file(path)


def reject_pointer(path: Path) -> None:
    if _read_object_id(path):
        raise UsageError(
            "lfs_object_missing", f"{path} is a Git LFS pointer, not the file's content; run `git lfs pull`"
        )


def _read_object_id(path: Path) -> str | None:
    match = _POINTER.fullmatch(path.read_bytes()) if path.stat().st_size < _MAX_POINTER_BYTES else None
    return match[1].decode() if match else None
