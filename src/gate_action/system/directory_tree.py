"""Lists, copies and compares directory trees that may contain symlinks or special files."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from gate_action.system.filesystem import digest_file, is_regular_file
from gate_core.errors import CorruptDataError


def walk_files(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield every non-directory below `root`. A symlink to a directory is yielded, not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, entry


def iter_regular_files(root: Path) -> Iterator[str]:
    for name, entry in walk_files(root):
        if not entry.is_file(follow_symlinks=False):
            raise CorruptDataError(
                "irregular_file",
                f"{root / name} is a symlink or a special file, which eval-gate never writes; "
                "remove it, or replace it with a regular file",
            )
        yield name


def remove_special_files(directory: Path) -> None:
    """Remove symlinks, which an upload would follow to runner files, and FIFOs, which would block it."""
    pending = [directory]
    while pending:
        path = pending.pop()
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode):
            path.chmod(0o755)
            pending += path.iterdir()
        elif not stat.S_ISREG(mode):
            path.unlink()


def copy_regular_files(source: Path, target: Path) -> None:
    """Replace `target` with the file or directory `source`, omitting symlinks, special files and `.git`."""
    if target.is_dir():
        shutil.rmtree(target)
    target.unlink(missing_ok=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        shutil.copy(source, target)
        return
    target.mkdir()
    for name, entry in walk_files(source):
        if entry.is_file(follow_symlinks=False) and ".git" not in name.split("/"):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(entry.path, target / name)


def compare_directory(
    directory: Path, expected: Mapping[str, tuple[str, int | None]], *, follow_symlinks: bool
) -> Iterator[tuple[str, Literal["extra", "missing", "changed"]]]:
    """Yield each name that differs from `expected`, which maps names to a SHA-256 and an optional size."""
    actual_names = {name for name, _ in walk_files(directory)} if directory.is_dir() else set()
    is_file = Path.is_file if follow_symlinks else is_regular_file
    for name in sorted(actual_names | expected.keys()):
        if name not in expected:
            yield name, "extra"
        elif name not in actual_names:
            yield name, "missing"
        else:
            path, (sha256, size) = directory / name, expected[name]
            if not is_file(path) or size not in (None, path.stat().st_size) or digest_file(path) != sha256:
                yield name, "changed"
