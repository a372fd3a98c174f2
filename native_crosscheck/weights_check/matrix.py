"""Dequantises stored tensors to f32, one slice at a time."""

import numpy as np
from numpy.typing import NDArray

from native_crosscheck.slm.tensors import Tensor

Floats = NDArray[np.float32]

# A slice of this size is still in the CPU cache when it is multiplied, so dequantising it on every
# pass costs about as much as reading a full f32 copy would, and needs a quarter of the memory.
_SLICE_WEIGHTS = 1 << 17


class Matrix:
    """A tensor with shape [out, in]. A vector is a single row."""

    def __init__(self, tensor: Tensor) -> None:
        self._column_count = tensor.shape[-1]
        self._values = _unpack_tensor(tensor).reshape(-1, self._column_count)
        self._scales = tensor.scales.reshape(len(self._values), -1)

    def dequantize_rows(self, rows: slice | list[int]) -> Floats:
        values = self._values[rows].astype(np.float32, copy=False)
        if blocks := self._scales.shape[1]:
            values.reshape(len(values), blocks, -1)[:] *= self._scales[rows, :, None]
        return values

    def find_duplicate_rows(self) -> dict[int, int]:
        """Map the index of each duplicate row to the index of its first occurrence."""
        first_rows: dict[int, int] = {}
        values, scales = self._values, self._scales
        keys = (hash(values[row].tobytes() + scales[row].tobytes()) for row in range(len(values)))
        return {
            row: first for row, key in enumerate(keys) if (first := first_rows.setdefault(key, row)) != row
        }

    def multiply(self, inputs: Floats) -> Floats:
        """Return `inputs @ self.T`."""
        outputs = np.empty((len(inputs), len(self._values)), np.float32)
        has_row_scales = self._scales.shape[1] == 1
        step = max(_SLICE_WEIGHTS // self._column_count, 64)
        for start in range(0, len(self._values), step):
            rows = slice(start, start + step)
            weights = self._values[rows].astype(np.float32) if has_row_scales else self.dequantize_rows(rows)
            np.matmul(inputs, weights.T, out=outputs[:, rows])
        if has_row_scales:
            outputs *= self._scales[:, 0]
        return outputs


def _unpack_tensor(tensor: Tensor) -> Floats | NDArray[np.int8]:
    if tensor.dtype == "f32":
        return tensor.payload.view("<f4")
    if tensor.dtype == "q8_0":
        return tensor.payload.view(np.int8)
    bits, group_bytes = (4, 1) if tensor.dtype == "q4_0" else (5, 5)
    groups = tensor.payload.reshape(-1, group_bytes)
    codes = np.empty((len(groups), group_bytes * 8 // bits), np.uint8)
    for index in range(codes.shape[1]):
        byte, shift = divmod(index * bits, 8)
        code = groups[:, byte] >> shift
        if shift + bits > 8:
            code |= groups[:, byte + 1] << (8 - shift)
        codes[:, index] = code << (8 - bits)
    signed = codes.view(np.int8)
    signed >>= 8 - bits  # extends the sign
    return signed
