"""Run directories as uncompressed tar files. An archive is untrusted: any release editor can replace it."""

import errno
import tarfile
from pathlib import Path
from typing import BinaryIO

from gate_action.github.api.tar_headers import read_member
from gate_action.storage.run_directory import RUN_MARKER, RunDirectory
from gate_action.system.directory_tree import iter_regular_files
from gate_core.errors import CorruptDataError

MAX_FILES = 100_000
_MAX_NAME_LENGTH = 1024
_CHUNK_BYTES = 1 << 20
_INVALID_NAME_ERRNOS = (errno.EEXIST, errno.ENOTDIR, errno.ENAMETOOLONG)


def create_archive(directory: RunDirectory, archive: Path) -> None:
    """Write `directory` to `archive` deterministically."""
    with tarfile.open(archive, "w", format=tarfile.PAX_FORMAT) as tar:
        for name in sorted(set(iter_regular_files(directory.path)) - {RUN_MARKER}):
            member = tarfile.TarInfo(name)
            member.size = (directory.path / name).stat().st_size
            with (directory.path / name).open("rb") as file:
                tar.addfile(member, file)


def extract_archive(archive: Path, output_directory: Path) -> RunDirectory:
    """Extract `archive`. Compressed and sparse members are rejected, which bounds the output by its size."""
    directory = RunDirectory.create(output_directory)
    try:
        _extract_members(archive, output_directory)
    except BaseException as error:
        directory.discard()
        is_invalid_name = isinstance(error, OSError) and error.errno in _INVALID_NAME_ERRNOS
        if is_invalid_name or isinstance(error, tarfile.TarError | ValueError):
            cause = "a member name is duplicated or too long" if is_invalid_name else error
            raise CorruptDataError(
                "archive_invalid", f"{archive.name} is not a stored run ({cause}); delete that asset"
            ) from None
        raise
    return directory


def _extract_members(archive: Path, output_directory: Path) -> None:
    with archive.open("rb") as source:
        for member_count, member in enumerate(iter(lambda: read_member(source), None), start=1):
            if member_count > MAX_FILES:
                raise ValueError(f"member count exceeds the limit of {MAX_FILES}")
            if len(member.name) > _MAX_NAME_LENGTH or {"", ".", ".."} & set(member.name.split("/")):
                raise ValueError(
                    f"{member.name[:80]!r} is not a normalized relative path within the length limit"
                    f" ({len(member.name)} characters, maximum {_MAX_NAME_LENGTH})"
                )
            path = output_directory / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as target:
                _copy_bytes(source, target, member.size)


def _copy_bytes(source: BinaryIO, target: BinaryIO, byte_count: int) -> None:
    while byte_count:
        if not (chunk := source.read(min(byte_count, _CHUNK_BYTES))):
            raise ValueError(f"a member is truncated by {byte_count} bytes")
        byte_count -= target.write(chunk)
