"""Parses and validates the 108-byte SLM1 header."""

import math
import struct
from dataclasses import dataclass

from native_crosscheck.slm.exceptions import SlmError, UnsupportedModelError

_LAYOUT = struct.Struct("<4x13I2f3QI2Q")
HEADER_BYTES = _LAYOUT.size
ENTRY_BYTES = 64
ALIGNMENT = 64
CORRUPT_MODEL_REMEDY = "Download or convert the model again."
_TIED_OUTPUT = 1
_DIMENSIONS = ("vocab", "hidden", "layers", "heads", "kv_heads", "head_dim", "ffn", "context")


@dataclass(frozen=True)
class Header:
    version: int
    header_length: int
    model_type: int
    flags: int
    vocab: int
    special_token_count: int
    hidden: int
    layers: int
    heads: int
    kv_heads: int
    head_dim: int
    ffn: int
    context: int
    rope_theta: float
    norm_epsilon: float
    tokenizer_offset: int
    tokenizer_length: int
    directory_offset: int
    tensor_count: int
    data_offset: int
    checksum: int

    @property
    def has_tied_output(self) -> bool:
        return bool(self.flags & _TIED_OUTPUT)

    @property
    def dimensions(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in _DIMENSIONS}

    @property
    def directory_end(self) -> int:
        return self.directory_offset + self.tensor_count * ENTRY_BYTES


def read_header(prefix: bytes, file_size: int) -> Header:
    _reject_other_formats(prefix)
    if len(prefix) < HEADER_BYTES:
        raise SlmError(
            f"The model is truncated: {file_size} bytes, expected {HEADER_BYTES} or more",
            CORRUPT_MODEL_REMEDY,
        )
    if not prefix.startswith(b"SLM1"):
        raise SlmError("The model does not start with SLM1", "Specify a .slm model file.")
    header = Header(*_LAYOUT.unpack(prefix))
    if header.version != 1:
        raise UnsupportedModelError(f"The model has format version {header.version}, expected 1")
    _check_fields(header)
    _check_sections(header, file_size)
    if header.model_type != 1 or header.flags & ~_TIED_OUTPUT:
        raise UnsupportedModelError(
            f"The model has an unknown architecture (type {header.model_type}, flags {header.flags:#x})"
        )
    return header


def _reject_other_formats(prefix: bytes) -> None:
    if prefix.startswith(b"version https://git-lfs"):
        raise SlmError(
            "The model is a Git LFS pointer", "Run `git lfs pull`, or set `lfs: true` on the checkout step."
        )
    if prefix.startswith(b"SLM2"):
        raise UnsupportedModelError("The model is an SLM2 file", "Convert it to SLM1.")
    if prefix.startswith(b"GGUF"):
        raise SlmError("The model is a GGUF file", "Convert it to SLM1.")
    if prefix[8:10] == b'{"':
        raise SlmError("The model is a safetensors file", "Convert it to SLM1.")


def _check_fields(header: Header) -> None:
    requirements = {
        "checksum is 0": header.checksum != 0,
        f"header_length is {header.header_length}, expected {HEADER_BYTES}": header.header_length
        == HEADER_BYTES,
        **{f"{name} is 0": size > 0 for name, size in header.dimensions.items()},
        f"special_token_count is {header.special_token_count}, expected 4 to {header.vocab}": (
            4 <= header.special_token_count <= header.vocab
        ),
        f"kv_heads {header.kv_heads} does not divide heads {header.heads}": (
            header.heads % max(header.kv_heads, 1) == 0
        ),
        f"head_dim {header.head_dim} is odd": header.head_dim % 2 == 0,
        f"rope_theta is {header.rope_theta}, expected > 0": 0 < header.rope_theta < math.inf,
        f"norm_epsilon is {header.norm_epsilon}, expected > 0": 0 < header.norm_epsilon < math.inf,
        "data_offset is not aligned to 64 bytes": header.data_offset % ALIGNMENT == 0,
        "directory_offset is not aligned to 64 bytes": header.directory_offset % ALIGNMENT == 0,
    }
    for problem, is_valid in requirements.items():
        if not is_valid:
            raise SlmError(f"The model's header is invalid: {problem}")


def _check_sections(header: Header, file_size: int) -> None:
    check_bounds("tokenizer", header.tokenizer_offset + header.tokenizer_length, file_size)
    check_bounds("tensor directory", header.directory_end, file_size)
    check_bounds("tensor data", header.data_offset, file_size)


def check_limits(header: Header) -> None:
    """Bound memory per token: with one dimension tiny, a small file could make another arbitrarily large."""
    widths = {
        "hidden": (header.hidden, 1 << 16),
        "ffn": (header.ffn, 1 << 16),
        "heads": (header.heads, 256),
        "heads x head_dim": (header.heads * header.head_dim, 1 << 16),
        "layers x kv_heads x head_dim": (header.layers * header.kv_heads * header.head_dim, 1 << 18),
    }
    for name, (width, limit) in widths.items():
        if width > limit:
            raise UnsupportedModelError(
                f"The model's {name} is {width:,}, over the limit of {limit:,}",
                "Use a smaller model, or set [witness] waived in the policy.",
            )


def check_bounds(section: str, end: int, file_size: int) -> None:
    if end > file_size:
        raise SlmError(
            f"The model is truncated or corrupt: {section} ends at offset {end:,}, file size is {file_size:,}",
            CORRUPT_MODEL_REMEDY,
        )
