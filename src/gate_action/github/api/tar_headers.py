"""Reads the headers of an untrusted tar file within fixed limits.

`tarfile.open` expands extended headers and sparse maps of any size and number before a caller can check them.
"""

import re
import tarfile
from typing import BinaryIO

MAX_EXTENDED_HEADER_BYTES = 8 << 10
_PAX_RECORD_START = re.compile(rb"([0-9]{1,5}) ([^=]+)=")


def read_member(file: BinaryIO) -> tarfile.TarInfo | None:
    """Return the next regular file's header and position `file` at its data, or None at the end marker."""
    file.seek(-file.tell() % tarfile.BLOCKSIZE, 1)
    block = file.read(tarfile.BLOCKSIZE)
    if block == bytes(tarfile.BLOCKSIZE):
        return None
    member = _parse_header(block)
    if member.type in (tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME):
        name = _read_extended_name(file, member)
        member = _parse_header(file.read(tarfile.BLOCKSIZE))
        member.name = member.name if name is None else name.decode(errors="surrogateescape")
    # This also rejects a global header, a GNU sparse header and a second extended header.
    if member.type not in (tarfile.REGTYPE, tarfile.AREGTYPE) or member.size < 0:
        raise ValueError(
            f"{member.name[:80]!r} is not a regular file (type {member.type!r}, size {member.size})"
        )
    return member


def _parse_header(block: bytes) -> tarfile.TarInfo:
    # The checksum alone is too weak: some gzip streams satisfy it by chance.
    if block[257:262] != b"ustar":
        raise ValueError("a header lacks the ustar magic number")
    return tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")


def _read_extended_name(file: BinaryIO, header: tarfile.TarInfo) -> bytes | None:
    if not 0 <= header.size <= MAX_EXTENDED_HEADER_BYTES:
        raise ValueError(
            f"extended header size {header.size} is outside 0..{MAX_EXTENDED_HEADER_BYTES} bytes"
        )
    content = file.read(header.size + -header.size % tarfile.BLOCKSIZE)[: header.size]
    if header.type == tarfile.GNUTYPE_LONGNAME:
        return content.removesuffix(b"\0")
    records = _parse_pax_records(content)
    if any(key == b"size" or key.startswith(b"GNU.sparse.") for key in records):
        raise ValueError("a pax header overrides a file's size or describes a sparse file")
    return records.get(b"path")


def _parse_pax_records(content: bytes) -> dict[bytes, bytes]:
    records = {}
    while content:
        start = _PAX_RECORD_START.match(content)
        length = int(start[1]) if start else 0
        if not start or length <= start.end() or content[length - 1 : length] != b"\n":
            raise ValueError("a pax header is malformed")
        records[start[2]], content = content[start.end() : length - 1], content[length:]
    return records
