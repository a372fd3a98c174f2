"""Parses the tensor directory and validates it against the header."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from native_crosscheck.slm.exceptions import SlmError, UnsupportedModelError
from native_crosscheck.slm.hashes import hash_name
from native_crosscheck.slm.header import ALIGNMENT, Header, check_bounds

MAX_TENSORS = 65_536
_ENTRY = struct.Struct("<Q2I4I3QI4x")
_DTYPES = {1: "f32", 2: "q8_0", 3: "q4_0", 4: "q5_0"}
_BITS = {"f32": 32, "q8_0": 8, "q4_0": 4, "q5_0": 5}
_BLOCK_MULTIPLE = {"q4_0": 2, "q5_0": 8}

type Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: Shape
    payload: NDArray[np.uint8]
    scales: NDArray[np.float32]
    """One scale per block, in row-major order; empty for f32."""

    @property
    def element_count(self) -> int:
        return math.prod(self.shape)


class TensorEntry(NamedTuple):
    dtype: str
    shape: Shape
    offset: int
    length: int
    scale_offset: int
    block_size: int


def read_directory(data: memoryview, header: Header) -> dict[int, TensorEntry]:
    if header.tensor_count > MAX_TENSORS:
        raise SlmError(f"The model lists {header.tensor_count:,} tensors, over the limit of {MAX_TENSORS:,}")
    entries = {}
    records = _ENTRY.iter_unpack(data[header.directory_offset : header.directory_end])
    for index, (name_hash, dtype, rank, *dims, offset, length, scale_offset, block) in enumerate(records):
        if not 1 <= rank <= 4:
            raise SlmError(f"The model's tensor {index} has rank {rank}, expected 1 to 4")
        if dtype not in _DTYPES:
            raise UnsupportedModelError(
                f"The model's tensor {index} has dtype {dtype}, expected one of {', '.join(_BITS)}"
            )
        check_bounds(f"tensor {index}", offset + length, len(data))
        if offset % ALIGNMENT:
            raise SlmError(f"The model's tensor {index} is not aligned to 64 bytes (offset {offset:,})")
        if name_hash in entries:
            raise SlmError(f"The model's tensor {index} has a duplicate name hash ({name_hash:#018x})")
        entries[name_hash] = TensorEntry(
            _DTYPES[dtype], tuple(dims[:rank]), offset, length, scale_offset, block
        )
    # Two names may share a payload; with more sharing, a small file could cause unbounded work.
    if sum(entry.length for entry in entries.values()) > 2 * len(data):
        raise SlmError(
            "The model's tensors overlap: their total length exceeds twice the file size"
            f" ({sum(entry.length for entry in entries.values()):,} bytes, file size {len(data):,})"
        )
    return entries


def read_tensors(data: memoryview, header: Header, entries: dict[int, TensorEntry]) -> dict[str, Tensor]:
    tensors = {}
    for name, shape in _iter_expected_shapes(header, entries):
        entry = entries.get(hash_name(name))
        if entry is None:
            raise SlmError(f"The model is missing tensor {name}")
        if entry.shape != shape:
            raise SlmError(f"The model's {name} has shape {entry.shape}, expected {shape}")
        tensors[name] = _read_tensor(data, name, entry)
    if unknown_count := len(entries) - len(tensors):
        raise UnsupportedModelError(f"The model has {unknown_count} tensor(s) that SLM1 does not define")
    return tensors


def _iter_expected_shapes(header: Header, entries: dict[int, TensorEntry]) -> Iterator[tuple[str, Shape]]:
    """Yield names and shapes lazily, because `header.layers` may be in the billions."""
    hidden, ffn = header.hidden, header.ffn
    query_width, key_width = header.heads * header.head_dim, header.kv_heads * header.head_dim
    yield "tok_embeddings.weight", (header.vocab, hidden)
    yield "norm.weight", (hidden,)
    if not header.has_tied_output or hash_name("output.weight") in entries:
        yield "output.weight", (header.vocab, hidden)
    layer: dict[str, Shape] = {
        "attention_norm.weight": (hidden,),
        "ffn_norm.weight": (hidden,),
        "wq.weight": (query_width, hidden),
        "wk.weight": (key_width, hidden),
        "wv.weight": (key_width, hidden),
        "wo.weight": (hidden, query_width),
        "w1.weight": (ffn, hidden),
        "w2.weight": (hidden, ffn),
        "w3.weight": (ffn, hidden),
    }
    biases: dict[str, Shape] = {"wq.bias": (query_width,), "wk.bias": (key_width,), "wv.bias": (key_width,)}
    head_norms: dict[str, Shape] = {"q_norm.weight": (header.head_dim,), "k_norm.weight": (header.head_dim,)}
    for optional in (biases, head_norms):
        if any(hash_name(f"layers.0.{name}") in entries for name in optional):
            layer |= optional
    for index in range(header.layers):
        for name, shape in layer.items():
            yield f"layers.{index}.{name}", shape


def _read_tensor(data: memoryview, name: str, entry: TensorEntry) -> Tensor:
    element_count = math.prod(entry.shape)
    if entry.length * 8 != element_count * _BITS[entry.dtype]:
        raise SlmError(
            f"The model's {name} has {entry.length:,} bytes for {element_count:,} {entry.dtype} weights"
            f" (expected {element_count * _BITS[entry.dtype]:,} bits, got {entry.length * 8:,})"
        )
    if not _is_block_size_valid(entry):
        raise SlmError(f"The model's {name} has invalid block size {entry.block_size} for {entry.dtype}")
    payload = np.frombuffer(data, np.uint8, entry.length, entry.offset)
    if entry.dtype == "f32":
        weights = payload.view("<f4")
        # min and max propagate any NaN or infinity without copying the tensor.
        if not (math.isfinite(weights.min()) and math.isfinite(weights.max())):
            raise SlmError(f"The model's {name} has a weight that is not finite")
        return Tensor(entry.dtype, entry.shape, payload, np.empty(0, np.float32))
    if name.endswith(".bias"):
        raise SlmError(f"The model's {name} has dtype {entry.dtype}, expected f32 for a bias")
    block_count = element_count // entry.block_size
    check_bounds(name, entry.scale_offset + 4 * block_count, len(data))
    scales = np.frombuffer(data, "<f4", block_count, entry.scale_offset)
    if not (scales.min() > 0 and math.isfinite(scales.max())):
        raise SlmError(f"The model's {name} has a scale that is not finite and positive")
    return Tensor(entry.dtype, entry.shape, payload, scales)


def _is_block_size_valid(entry: TensorEntry) -> bool:
    columns = entry.shape[-1]
    if entry.dtype == "f32":
        return entry.block_size == 0
    if entry.dtype == "q8_0":
        return entry.block_size == columns
    return (
        entry.block_size > 0
        and entry.block_size % _BLOCK_MULTIPLE[entry.dtype] == 0
        and columns % entry.block_size == 0
    )
