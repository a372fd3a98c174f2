"""Identifies a directory across renames, and distinguishes it from every copy of it."""

import ctypes
import os
import struct
from pathlib import Path

from gate_action.formats.digests import digest_bytes

# From statx(2). `os.statx` is missing from portable builds of Python.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_MASK_AND_BIRTH_TIME = struct.Struct("=I76xqI")


def get_directory_identity(path: Path) -> str:
    """Digest the inode number and the birth time of `path`, since inode numbers are reused after deletion."""
    return digest_bytes(f"directory {path.stat().st_ino} {_get_birth_time(path)}".encode())


def _get_birth_time(path: Path) -> str:
    """Return an empty string if the system records none."""
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if not statx:
        return str(getattr(path.stat(), "st_birthtime", ""))
    buffer = ctypes.create_string_buffer(_STATX_SIZE)
    has_failed = statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, buffer)
    mask, seconds, nanoseconds = _MASK_AND_BIRTH_TIME.unpack_from(buffer)
    return f"{seconds}.{nanoseconds:09}" if not has_failed and mask & _STATX_BTIME else ""
