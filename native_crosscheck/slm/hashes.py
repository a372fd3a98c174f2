"""The SLM1 file checksum and tensor name hash."""

from functools import cache
from importlib.resources import files
from typing import BinaryIO

import wasmtime

_U64 = 2**64 - 1
_CHECKSUM_SEED = 0x9E3779B97F4A7C15
_CHECKSUM_FIELD = slice(100, 108)


def hash_name(name: str) -> int:
    value = 0xCBF29CE484222325
    for byte in name.encode():
        value = (value ^ byte) * 0x100000001B3 & _U64
    return value


@cache
def _compile_checksum_module() -> tuple[wasmtime.Engine, wasmtime.Module]:
    """Compile the checksum loop: it is sequential, so numpy cannot help; Python takes 25 s on 137 MB."""
    config = wasmtime.Config()
    config.parallel_compilation = False
    engine = wasmtime.Engine(config)
    return engine, wasmtime.Module(engine, files(__package__).joinpath("checksum.wat").read_text("utf-8"))


def compute_checksum(file: BinaryIO) -> int:
    engine, module = _compile_checksum_module()
    store = wasmtime.Store(engine)
    exports = wasmtime.Instance(store, module, []).exports(store)
    memory, fold = exports["memory"], exports["fold"]
    assert isinstance(memory, wasmtime.Memory)
    assert isinstance(fold, wasmtime.Func)
    file.seek(0)
    checksum, index = _CHECKSUM_SEED, 0
    while chunk := bytearray(file.read(memory.data_len(store))):
        if index == 0:
            chunk[_CHECKSUM_FIELD] = bytes(8)
        memory.write(store, chunk)
        checksum = fold(store, checksum, index, len(chunk))
        index += len(chunk)
    return checksum & _U64
