"""Quantises weights to the SLM1 dtypes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Quantization = Literal["f32", "q8_0", "q4_0"]
WeightArray = NDArray[np.float32]

DTYPE_CODES: dict[Quantization, int] = {"f32": 1, "q8_0": 2, "q4_0": 3}
_Q4_BLOCK = 32
_BATCH_VALUES = 1 << 18


@dataclass(frozen=True)
class QuantizedTensor:
    payload: bytes
    scales: bytes = b""
    block_size: int = 0


def quantize_tensor(values: WeightArray, quantization: Quantization) -> QuantizedTensor:
    if quantization == "f32":
        return QuantizedTensor(values.astype("<f4", copy=False).tobytes())
    cols = values.shape[-1]
    if quantization == "q8_0":
        levels, scales = _round_blocks(values.reshape(-1, cols), 127)
        return QuantizedTensor(levels.tobytes(), scales.tobytes(), cols)
    if cols % 2:
        raise ValueError(f"q4_0 requires an even column count, got {cols}; use q8_0")
    block = cols if cols % _Q4_BLOCK else _Q4_BLOCK
    levels, scales = _round_blocks(values.reshape(-1, block), 7)
    nibbles = levels.view(np.uint8) & 0xF
    return QuantizedTensor((nibbles[:, ::2] | nibbles[:, 1::2] << 4).tobytes(), scales.tobytes(), block)


def _round_blocks(blocks: WeightArray, max_level: int) -> tuple[NDArray[np.int8], WeightArray]:
    scales = np.maximum(blocks.max(axis=1), -blocks.min(axis=1)) / np.float32(max_level)
    scales[scales == 0] = 1
    levels = np.empty(blocks.shape, np.int8)
    step = max(1, _BATCH_VALUES // blocks.shape[1])
    for start in range(0, len(blocks), step):
        rows = slice(start, start + step)
        # The format rounds halves away from zero. In f64, adding the half is exact.
        exact = (blocks[rows] / scales[rows, None]).astype(np.float64)
        levels[rows] = np.trunc(exact + np.copysign(0.5, exact))
    return levels, scales
