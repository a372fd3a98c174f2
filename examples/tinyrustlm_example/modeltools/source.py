"""Reads the files of a Hugging Face model from a directory or from the hub."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy from huggingface_hub import errors, hf_hub_download
lazy from safetensors import SafetensorError, safe_open

from .quantize import WeightArray

_NUMPY_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class ConvertError(Exception):
    """The model cannot be converted. The message names the cause."""


@dataclass(frozen=True)
class ModelSource:
    name_or_directory: str

    def find_file(self, filename: str) -> Path | None:
        directory = Path(self.name_or_directory)
        if directory.is_dir():
            return directory / filename if (directory / filename).is_file() else None

        try:
            return Path(hf_hub_download(self.name_or_directory, filename))
        except errors.RemoteEntryNotFoundError:
            return None
        except (OSError, errors.HFValidationError) as error:
            raise ConvertError(
                f"{self.name_or_directory} is not a directory, and downloading its {filename} failed. "
                f"Check the name, the network and, for a gated model, HF_TOKEN. {str(error).splitlines()[0]}"
            ) from error

    def require_file(self, filename: str) -> Path:
        if path := self.find_file(filename):
            return path
        raise ConvertError(f"{self.name_or_directory} has no {filename}; choose a model that has one")

    def read_json(self, filename: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.require_file(filename).read_bytes()))
        except (ValueError, TypeError) as error:
            raise ConvertError(f"{filename} is not a JSON object ({error}); download it again") from error

    def list_tensors(self) -> dict[str, StoredTensor]:
        # config.json does not state whether the weights are sharded. Requesting the unsharded file first
        # lets a cached one be used offline.
        if self.find_file("model.safetensors"):
            shards = {"model.safetensors"}
        elif self.find_file("model.safetensors.index.json"):
            shards = set(self.read_json("model.safetensors.index.json")["weight_map"].values())
        else:
            raise ConvertError(f"{self.name_or_directory} has no model.safetensors; export it as safetensors")
        return {
            name: tensor
            for shard in sorted(shards)
            for name, tensor in _read_tensor_index(self.require_file(shard)).items()
        }


@dataclass(frozen=True)
class StoredTensor:
    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def read_weights(self) -> WeightArray:
        if self.dtype not in _NUMPY_DTYPES:
            raise ConvertError(f"{self.path.name} has dtype {self.dtype}; use an F32, F16 or BF16 model")
        stored = np.memmap(self.path, _NUMPY_DTYPES[self.dtype], "r", self.offset, self.shape)
        if self.dtype == "BF16":  # The upper half of an f32.
            return np.asarray(np.left_shift(stored, 16, dtype=np.uint32)).view(np.float32)
        return np.array(stored, np.float32)


def _read_tensor_index(path: Path) -> dict[str, StoredTensor]:
    """Validate `path` with safetensors, but parse its offsets here: the library cannot load bf16 in numpy."""
    try:
        with safe_open(path, "numpy") as file:
            names = set(file.keys())
    except SafetensorError as error:
        raise ConvertError(f"{path} is corrupt or a Git LFS pointer ({error}); download it again") from error
    with path.open("rb") as file:
        header = json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
        data_offset = file.tell()
    return {
        name: StoredTensor(
            path, data_offset + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"])
        )
        for name, entry in header.items()
        if name in names
    }
