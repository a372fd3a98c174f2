"""Parses and validates the tokenizer section."""

import struct
from dataclasses import dataclass

from native_crosscheck.slm.exceptions import SlmError, UnsupportedModelError

_BYTE_TOKENIZER = (260, 256, 257, 258, 259)
_FIRST_BPE1_RECORD = 260
_KINDS = ("BTOK", "BPE1", "LBPE", "GBPE")


@dataclass(frozen=True)
class Vocabulary:
    kind: str
    bos: int
    eos: int
    pad: int
    unk: int
    byte_base: int | None
    """The token id of byte 0; the other bytes follow it. None when bytes have their own records."""
    tokens: dict[int, bytes]
    special_tokens: dict[int, bytes]
    merges: dict[tuple[int, int], tuple[int, int]]
    """Maps (left id, right id) to (rank, output id)."""


class _SectionReader:
    def __init__(self, data: memoryview) -> None:
        self.remaining = data

    def read_bytes(self, length: int) -> memoryview:
        if length > len(self.remaining):
            raise _build_tokenizer_error(
                "a record extends past the end of the section"
                f" ({length:,} bytes required, {len(self.remaining):,} remain)"
            )
        data, self.remaining = self.remaining[:length], self.remaining[length:]
        return data

    def read_integers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self.read_bytes(4 * count))

    def read_records(self, count: int, valid_ids: range) -> dict[int, bytes]:
        records = {}
        for _ in range(count):
            token, length = self.read_integers(2)
            if token not in valid_ids or token in records:
                raise _build_tokenizer_error(
                    f"token id {token} is out of range or repeated (expected a unique id in {valid_ids})"
                )
            if length == 0:
                raise _build_tokenizer_error(f"token {token} is empty")
            records[token] = bytes(self.read_bytes(length))
        return records


def read_vocabulary(data: memoryview, model_vocab_size: int) -> Vocabulary:
    section = _SectionReader(data)
    kind = str(section.read_bytes(4), "latin-1")
    if kind not in _KINDS:
        raise UnsupportedModelError(f"The model's tokenizer is {kind!a}, expected one of {', '.join(_KINDS)}")
    version, size, bos, eos, pad, unk = section.read_integers(6)
    if version != 1:
        raise UnsupportedModelError(f"The model's {kind} tokenizer has version {version}, expected 1")
    if kind == "BTOK" and (size, bos, eos, pad, unk) != _BYTE_TOKENIZER:
        raise _build_tokenizer_error(
            "BTOK requires 260 tokens and special token ids 256 to 259"
            f", got {size:,} tokens and ids {(bos, eos, pad, unk)}"
        )
    if size > model_vocab_size:
        raise _build_tokenizer_error(f"size {size:,} exceeds the header's vocab {model_vocab_size:,}")
    if max(bos, eos, pad, unk) >= size:
        raise _build_tokenizer_error(
            f"special token id {max(bos, eos, pad, unk)} is out of range (size {size:,})"
        )

    token_count, merge_count = (0, 0) if kind == "BTOK" else section.read_integers(2)
    byte_base = section.read_integers(1)[0] if kind == "LBPE" else None if kind == "GBPE" else 0
    if byte_base is not None and byte_base + 256 > size:
        raise _build_tokenizer_error(f"byte tokens from id {byte_base} are out of range (size {size:,})")
    special_count = section.read_integers(1)[0] if kind == "GBPE" else 0
    tokens = section.read_records(token_count, range(_FIRST_BPE1_RECORD if kind == "BPE1" else 0, size))
    specials = section.read_records(special_count, range(size))
    merges = _read_merges(section.read_bytes(16 * merge_count), tokens, size)
    if section.remaining:
        raise _build_tokenizer_error(f"{len(section.remaining):,} bytes follow the last record")
    return Vocabulary(kind, bos, eos, pad, unk, byte_base, tokens, specials, merges)


def _read_merges(
    data: memoryview, tokens: dict[int, bytes], size: int
) -> dict[tuple[int, int], tuple[int, int]]:
    merges: dict[tuple[int, int], tuple[int, int]] = {}
    for left, right, output, rank in struct.iter_unpack("<4I", data):
        if left >= size or right >= size or output not in tokens:
            raise _build_tokenizer_error(
                f"the merge of rank {rank} references an undefined token"
                f" (left {left}, right {right}, output {output}, size {size:,})"
            )
        if (left, right) not in merges or rank < merges[left, right][0]:
            merges[left, right] = rank, output
    return merges


def _build_tokenizer_error(problem: str) -> SlmError:
    return SlmError(f"The model's tokenizer is invalid: {problem}")
