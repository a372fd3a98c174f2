"""Reserves stack frames, so that explicit nesting limits are independent of the caller's stack depth."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

_LIMIT_LOCK = Lock()


@contextmanager
def reserve_frames(frame_count: int) -> Iterator[None]:
    """Raise the interpreter's recursion limit by `frame_count` for the block."""
    _adjust_recursion_limit(frame_count)
    try:
        yield
    finally:
        _adjust_recursion_limit(-frame_count)


def _adjust_recursion_limit(frame_count: int) -> None:
    with _LIMIT_LOCK:
        sys.setrecursionlimit(sys.getrecursionlimit() + frame_count)
