"""Decodes and normalizes a served file in overlapping windows."""

import binascii
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

CHUNK_BYTES = 1 << 20
# Fits a table row in its largest encoding, so that no row is lost at a window boundary.
_OVERLAP_BYTES = 1 << 15

_ESCAPE = re.compile(rb"\\(?:\\*[nrt]|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2}))")
_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/]{20,}")
_SCRIPT_TAG = re.compile(rb"<(/?)script\b", re.IGNORECASE)
_CASE_FOLD_TABLE = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ'`", b'abcdefghijklmnopqrstuvwxyz""')


def normalize_bytes(data: bytes) -> bytes:
    """Decode escapes, remove whitespace, convert to lower case, and map all quote characters to one."""
    return _ESCAPE.sub(_decode_escape, data).translate(_CASE_FOLD_TABLE, b"\0\t\n\r \\")


def _decode_escape(escape: re.Match[bytes]) -> bytes:
    digits = escape[1] or escape[2]
    return chr(int(digits, 16)).encode(errors="ignore") if digits else b""


def iter_normalized_windows(path: Path) -> Iterator[bytes]:
    """Yield normalized overlapping windows of `path`, each followed by its decoded base64 runs."""
    with path.open("rb") as file:
        # Removing zero bytes reduces UTF-16 to ASCII.
        chunks: Iterable[bytes] = (
            chunk.replace(b"\0", b"") for chunk in iter(partial(file.read, CHUNK_BYTES), b"")
        )
        if path.suffix.lower() in (".html", ".htm"):
            chunks = _extract_scripts(chunks)
        window = b""
        for chunk in chunks:
            window = window[-_OVERLAP_BYTES:] + chunk
            yield normalize_bytes(window)
            runs = _BASE64_RUN.findall(window.translate(None, b"\r\n"))
            # Strings in a data segment are contiguous, so the base64 may start at any offset in a run.
            for offset in range(4):
                yield normalize_bytes(b"".join(_decode_base64(run[offset:]) for run in runs))


def _decode_base64(run: bytes) -> bytes:
    return binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==")


def _extract_scripts(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield only the content of `<script>` elements, since HTML prose may quote a prompt and its answer."""
    is_script = False
    for chunk in chunks:
        start, scripts = 0, []
        for tag in _SCRIPT_TAG.finditer(chunk):
            if is_script:
                scripts.append(chunk[start : tag.start()])
            start, is_script = tag.end(), not tag[1]
        yield b"".join(scripts) + (chunk[start:] if is_script else b"")
