"""Temporary directories that a later run removes if their process is killed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gate_action.system.file_lock import LockHeldError, lock_path

_PREFIX = "eval-gate-"
_MARKER = ".eval-gate-scratch"


@contextmanager
def open_scratch_directory(parent: Path | None = None) -> Iterator[Path]:
    """Yield a private, locked directory in `parent`, after removing those of dead processes."""
    parent = parent or Path(tempfile.gettempdir())
    for candidate in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, LockHeldError):
            if candidate.lstat().st_uid == os.getuid() and (candidate / _MARKER).exists():
                with lock_path(candidate):
                    shutil.rmtree(candidate)
    directory = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with lock_path(directory):
        (directory / _MARKER).touch()  # The marker enables removal by others, so it follows the lock.
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)
            # A terminating browser may still have written files. The marker lets the next run remove them.
            with suppress(OSError):
                (directory / _MARKER).touch()
