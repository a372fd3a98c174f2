"""The SLM1 checksum. The loop is sequential, so numpy cannot vectorise it and it runs as WebAssembly."""

from functools import cache, partial
from typing import BinaryIO, cast

import wasmtime

_CHUNK_BYTES = 1 << 20
_CHECKSUM_WAT = """
(module
  (memory (export "memory") 16)
  (func (export "update") (param $sum i64) (param $index i64) (param $length i32) (result i64)
    (local $offset i32)
    (loop $next
      (local.set $sum
        (i64.xor (local.get $sum)
          (i64.add (i64.load8_u (local.get $offset)) (i64.shl (local.get $index) (i64.const 1)))))
      (local.set $sum (i64.mul (i64.rotl (local.get $sum) (i64.const 7)) (i64.const 0x100000001b3)))
      (local.set $index (i64.add (local.get $index) (i64.const 1)))
      (local.set $offset (i32.add (local.get $offset) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $offset) (local.get $length))))
    (local.get $sum)))
"""


@cache
def _compile_checksum_module() -> tuple[wasmtime.Engine, wasmtime.Module]:
    config = wasmtime.Config()
    config.parallel_compilation = False  # A thread pool would not survive a fork.
    engine = wasmtime.Engine(config)
    return engine, wasmtime.Module(engine, _CHECKSUM_WAT)


def compute_checksum(file: BinaryIO) -> int:
    """Return the checksum of `file`, whose checksum field must be zero."""
    engine, module = _compile_checksum_module()
    store = wasmtime.Store(engine)
    exports = wasmtime.Instance(store, module, []).exports(store)
    memory, update = cast("wasmtime.Memory", exports["memory"]), cast("wasmtime.Func", exports["update"])
    checksum = 0x9E3779B97F4A7C15
    file.seek(0)
    for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
        memory.write(store, bytearray(chunk), 0)
        checksum = update(store, checksum, file.tell() - len(chunk), len(chunk))
    return checksum % 2**64
