"""The cache directory, for files that can be downloaded or built again."""

import os
from contextlib import suppress
from pathlib import Path

from gate_core.errors import UsageError


def get_cache_root() -> Path:
    if override := os.environ.get("EVAL_GATE_CACHE"):
        return Path(override).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eval-gate"


def ensure_cache_directory(*names: str) -> Path:
    """Create the cache subdirectory at `names`, and check that it is writable."""
    directory = get_cache_root().joinpath(*names)
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    if not os.access(directory, os.W_OK):
        raise UsageError(
            "cache_unwritable",
            f"cannot write to the cache at {get_cache_root()}; set EVAL_GATE_CACHE to another directory",
        )
    return directory
