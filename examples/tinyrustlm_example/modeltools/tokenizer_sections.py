"""Serialises the BTOK, BPE1 and GBPE tokenizer sections."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

Merge = tuple[int, int, int]
"""(left id, right id, output id). Earlier merges have priority."""


class ReservedIds(NamedTuple):
    bos: int = 256
    eos: int = 257
    pad: int = 258
    unk: int = 259


@dataclass(frozen=True)
class TokenizerSection:
    data: bytes
    special_count: int = 4


def build_byte_tokenizer() -> TokenizerSection:
    return TokenizerSection(struct.pack("<4s6I", b"BTOK", 1, 260, *ReservedIds()))


def build_bpe_tokenizer(
    vocab_size: int, tokens: Mapping[int, bytes], merges: Sequence[Merge]
) -> TokenizerSection:
    """Ids below 260 are those of the byte tokenizer; `tokens` contains the others."""
    header = struct.pack("<4s8I", b"BPE1", 1, vocab_size, *ReservedIds(), len(tokens), len(merges))
    return TokenizerSection(header + _pack_records(tokens) + _pack_merges(merges))


def build_gbpe_tokenizer(
    vocab_size: int,
    tokens: Mapping[int, bytes],
    merges: Sequence[Merge],
    specials: Mapping[int, bytes],
    reserved: ReservedIds,
) -> TokenizerSection:
    """Token ids are those of the source model, so `tokens` includes the single bytes."""
    header = struct.pack("<4s9I", b"GBPE", 1, vocab_size, *reserved, len(tokens), len(merges), len(specials))
    body = _pack_records(tokens) + _pack_records(specials) + _pack_merges(merges)
    return TokenizerSection(header + body, max(4, len(specials)))


def _pack_records(pieces: Mapping[int, bytes]) -> bytes:
    return b"".join(struct.pack("<2I", token, len(piece)) + piece for token, piece in sorted(pieces.items()))


def _pack_merges(merges: Sequence[Merge]) -> bytes:
    return b"".join(struct.pack("<4I", *merge, rank) for rank, merge in enumerate(merges))
