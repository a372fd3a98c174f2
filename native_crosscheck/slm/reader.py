import hashlib
import mmap
from dataclasses import dataclass
from pathlib import Path

from native_crosscheck.slm.exceptions import SlmError
from native_crosscheck.slm.hashes import compute_checksum
from native_crosscheck.slm.header import CORRUPT_MODEL_REMEDY, HEADER_BYTES, Header, check_limits, read_header
from native_crosscheck.slm.tensors import Tensor, read_directory, read_tensors
from native_crosscheck.slm.vocabulary import Vocabulary, read_vocabulary


@dataclass(frozen=True)
class SlmFile:
    """A validated model. Its tensors are views of the memory-mapped file, which must not be modified."""

    size: int
    header: Header
    tokenizer: Vocabulary
    tokenizer_sha256: str
    tensors: dict[str, Tensor]

    @property
    def parameter_count(self) -> int:
        return sum(tensor.element_count for tensor in self.tensors.values())

    @property
    def quantization(self) -> str:
        """The dtype of the matrices, or `mixed`. Norms and biases are often f32 in a quantised model."""
        dtypes = {tensor.dtype for tensor in self.tensors.values() if len(tensor.shape) == 2}
        return dtypes.pop() if len(dtypes) == 1 else "mixed"


def read_slm(path: Path) -> SlmFile:
    if not path.is_file():
        raise SlmError(f"{path.name} is missing or is not a file", "Specify a .slm model file.")
    with path.open("rb") as file:
        header = read_header(file.read(HEADER_BYTES), path.stat().st_size)
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        # Validate the layout before the checksum, so that a truncated file fails fast and is reported so.
        entries = read_directory(data, header)
        section = data[header.tokenizer_offset :][: header.tokenizer_length]
        tokenizer = read_vocabulary(section, header.vocab)
        checksum = compute_checksum(file)
    if checksum != header.checksum:
        raise SlmError(
            f"The model is truncated or corrupt: checksum is {checksum:#018x}, expected {header.checksum:#018x}",
            CORRUPT_MODEL_REMEDY,
        )
    tensors = read_tensors(data, header, entries)
    check_limits(header)
    return SlmFile(len(data), header, tokenizer, hashlib.sha256(section).hexdigest(), tensors)
