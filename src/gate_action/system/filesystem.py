"""Safe access to files that another process or an untrusted job may have modified."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterable
from io import BufferedReader
from pathlib import Path

from gate_core.errors import CorruptDataError, SubjectError


def path_exists(path: Path) -> bool:
    """Unlike `Path.exists`, raise `OSError` if existence cannot be determined, as in an unreadable directory."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def is_regular_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file()  # In this order, no symlink is followed.


def open_regular_file(path: Path) -> BufferedReader:
    """Reject a FIFO or a device, since reading one could block indefinitely."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise CorruptDataError(
            "irregular_file", f"{path} is not a regular file; replace it with a regular file"
        )
    return path.open("rb")


def digest_file(path: Path) -> str:
    with open_regular_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def resolve_project_path(project: Path, relative: str | Path) -> Path:
    """Return the real path of `relative`. Raise `SubjectError` if it resolves outside `project`."""
    try:
        # Path.resolve() and Path.is_file() hide every OSError, so an unreadable file would look missing.
        path = Path(os.path.realpath(project / relative, strict=os.path.ALLOW_MISSING))
    except NotADirectoryError:
        path = (project / relative).resolve()
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
        raise SubjectError("symlink_loop", f"{relative} is a symlink loop; remove it") from None
    if not path.is_relative_to(project.resolve()):
        raise SubjectError(
            "symlink_outside_project",
            f"{relative} is a symlink to a path outside the project; replace it with a regular file",
        )
    return path


def get_partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def write_atomic_file(path: Path, data: bytes) -> None:
    write_chunks(path, [data])


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    """Write `chunks` to `path` atomically, through a temporary file."""
    partial = get_partial_path(path)
    partial.unlink(missing_ok=True)  # A leftover from a killed run could be a symlink.
    with partial.open("xb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
