"""Previously seen registry heads, which reveal a truncation that the hash chain alone cannot."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gate_action.formats.digests import digest_bytes
from gate_action.system.cache import get_cache_root

_MARKER_PREFIX = "head-"


def read_cached_head(store_name: str) -> str | None:
    """Return `None` if the cache is missing or unreadable, as on a fresh runner."""
    try:
        return _get_cache_file(store_name).read_text(encoding="ascii", errors="replace") or None
    except OSError:
        return None


def write_cached_head(store_name: str, head: str | None) -> None:
    path = _get_cache_file(store_name)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            file.write(head or "")
        Path(file.name).replace(path)


def _get_cache_file(store_name: str) -> Path:
    return get_cache_root() / "registry-heads" / digest_bytes(os.fsencode(store_name))


def read_head_markers(directory: Path | None) -> set[str]:
    markers = directory.glob(f"{_MARKER_PREFIX}*") if directory else ()
    return {marker.name.removeprefix(_MARKER_PREFIX) for marker in markers}


def write_head_marker(directory: Path | None, head: str, outdated_heads: Iterable[str]) -> None:
    """Record `head` as an empty directory, which git cannot track and so cannot revert with the entries."""
    if not directory or not directory.is_dir():
        return
    (directory / f"{_MARKER_PREFIX}{head}").mkdir(exist_ok=True)
    for outdated in {*outdated_heads} - {head}:
        with suppress(FileNotFoundError):  # A concurrent writer removed it.
            (directory / f"{_MARKER_PREFIX}{outdated}").rmdir()
