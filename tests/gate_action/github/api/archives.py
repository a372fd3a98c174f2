"""Builds and reads tar archives."""

import io
import tarfile

from gate_action.storage.run_directory import RUN_MARKER


def build_tar(*members, **options):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", **options) as tar:
        for fields in members:
            member = tarfile.TarInfo()
            for name, value in {"name": "file", **fields}.items():
                setattr(member, name, value)
            tar.addfile(member, io.BytesIO(bytes(member.size)))
    return buffer.getvalue()


def read_contents(directory):
    files = (path for path in directory.rglob("*") if path.is_file() and path.name != RUN_MARKER)
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}
