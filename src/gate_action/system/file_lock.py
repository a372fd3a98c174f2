"""Advisory locks on files and directories."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gate_core.errors import UsageError


class LockHeldError(UsageError):
    """Another process holds the lock."""


def lock_descriptor(descriptor: int, path: Path, *, wait: bool = False) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        raise LockHeldError(
            "directory_locked", f"another eval-gate is writing {path}; wait for that process to exit"
        ) from None


@contextmanager
def lock_path(path: Path, *, wait: bool = False) -> Iterator[int]:
    """Lock a file or directory and yield its descriptor. The OS releases the lock if the process dies."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        lock_descriptor(descriptor, path, wait=wait)
        yield descriptor
    finally:
        os.close(descriptor)
