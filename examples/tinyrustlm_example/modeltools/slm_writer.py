"""Writes an SLM1 file and its manifest."""

import math
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Literal

from .checksum import compute_checksum
from .quantize import DTYPE_CODES, Quantization, WeightArray, quantize_tensor
from .tokenizer_sections import TokenizerSection

_HEADER = struct.Struct("<4s13I2f3QIQQ")
_ENTRY = struct.Struct("<Q6I3QI4x")
_CHECKSUM_OFFSET = 100
_ALIGNMENT = 64


@dataclass(frozen=True)
class Architecture:
    vocab: int
    hidden: int
    layers: int
    heads: int
    kv_heads: int
    head_dim: int
    ffn: int
    context: int
    rope_theta: float = 10000.0
    norm_epsilon: float = 1e-5
    tied_output: bool = False

    def get_tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every tensor, in file order."""
        query_width, key_width = self.heads * self.head_dim, self.kv_heads * self.head_dim
        shapes = {"tok_embeddings.weight": (self.vocab, self.hidden), "norm.weight": (self.hidden,)}
        if not self.tied_output:
            shapes["output.weight"] = (self.vocab, self.hidden)
        layer = {
            "attention_norm": (self.hidden,),
            "ffn_norm": (self.hidden,),
            "wq": (query_width, self.hidden),
            "wk": (key_width, self.hidden),
            "wv": (key_width, self.hidden),
            "wo": (self.hidden, query_width),
            "w1": (self.ffn, self.hidden),
            "w2": (self.hidden, self.ffn),
            "w3": (self.ffn, self.hidden),
        }
        prefixes = [f"layers.{index}" for index in range(self.layers)]
        return shapes | {
            f"{prefix}.{part}.weight": shape for prefix in prefixes for part, shape in layer.items()
        }


@dataclass(frozen=True)
class Model:
    architecture: Architecture
    tokenizer: TokenizerSection
    load_tensor: Callable[[str], WeightArray]
    """Returns a tensor by name. Called once per tensor, so a large model is never fully in memory."""
    quantization: Quantization = "q8_0"
    norm_quantization: Quantization = "f32"


def write_slm(output_path: Path, model: Model) -> None:
    """Write `model` to `output_path` atomically."""
    shapes = model.architecture.get_tensor_shapes()
    with _open_atomic(output_path) as file:
        file.write(bytes(_HEADER.size) + model.tokenizer.data)
        directory_offset = _append_aligned(file, bytes(_ENTRY.size * len(shapes)))
        data_offset = file.tell()
        entries = [_append_tensor(file, model, name, shape) for name, shape in shapes.items()]
        file.seek(directory_offset)
        file.writelines(entries)
        file.seek(0)
        file.write(_pack_header(model, directory_offset, len(shapes), data_offset))
        checksum = compute_checksum(file)
        file.seek(_CHECKSUM_OFFSET)
        file.write(checksum.to_bytes(8, "little"))


def write_manifest(
    path: Path, model: Model, source_kind: Literal["deterministic-smoke", "converted-trained"]
) -> None:
    """Write `<path>.manifest` for the model file at `path`."""
    with path.open("rb") as file:
        stored_checksum = _HEADER.unpack(file.read(_HEADER.size))[-1]
    shapes = model.architecture.get_tensor_shapes()
    dimensions = ("vocab", "hidden", "layers", "heads", "kv_heads", "head_dim", "ffn", "context")
    fields = {
        "tinyrustlm_slm_manifest_version": 1,
        "model_path": path.name,
        "model_bytes": path.stat().st_size,
        "slm_version": 1,
        "slm_checksum": f"{stored_checksum:#018x}",
        "model_shape": ",".join(f"{name}={getattr(model.architecture, name)}" for name in dimensions),
        "tensor_count": len(shapes),
        "parameter_count": sum(map(math.prod, shapes.values())),
        "quantization": model.quantization,
        "source_kind": source_kind,
        "quality_claim": "none",
        "trained_quality_claim": "none",
        "admission_status": "not-evaluated",
        "required_next_gate": "eval-gate",
    }
    with _open_atomic(path.with_name(f"{path.name}.manifest")) as file:
        file.write("".join(f"{key}={value}\n" for key, value in fields.items()).encode())


@contextmanager
def _open_atomic(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        with temporary_path.open("w+b") as file:
            yield file
        temporary_path.replace(path)


def _append_aligned(file: BinaryIO, data: bytes) -> int:
    offset = file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR)
    file.write(data)
    return offset


def _append_tensor(file: BinaryIO, model: Model, name: str, shape: tuple[int, ...]) -> bytes:
    """Append the tensor `name` to `file`, and return its directory entry."""
    values = model.load_tensor(name)
    if values.shape != shape:
        raise ValueError(f"{name} has shape {values.shape}, expected {shape}")
    quantization = model.norm_quantization if len(shape) == 1 else model.quantization
    packed = quantize_tensor(values, quantization)
    payload_offset = _append_aligned(file, packed.payload)
    scale_offset = _append_aligned(file, packed.scales) if packed.scales else 0
    dims = (*shape, 1, 1, 1)[:4]
    layout = (payload_offset, len(packed.payload), scale_offset, packed.block_size)
    return _ENTRY.pack(_hash_name(name), DTYPE_CODES[quantization], len(shape), *dims, *layout)


def _pack_header(model: Model, directory_offset: int, tensor_count: int, data_offset: int) -> bytes:
    arch, tokenizer = model.architecture, model.tokenizer
    version = model_type = 1
    return _HEADER.pack(
        *(b"SLM1", version, _HEADER.size, model_type, arch.tied_output, arch.vocab, tokenizer.special_count),
        *(arch.hidden, arch.layers, arch.heads, arch.kv_heads, arch.head_dim, arch.ffn, arch.context),
        *(arch.rope_theta, arch.norm_epsilon),
        *(_HEADER.size, len(tokenizer.data), directory_offset, tensor_count, data_offset, 0),
    )


def _hash_name(name: str) -> int:
    digest = 0xCBF29CE484222325
    for byte in name.encode():
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
