"""Runs a module under wasmtime through the same exports as a page."""

from collections.abc import Callable
from typing import Any

import wasmtime

from gate_core.json_limits import load_json
from native_crosscheck.abi import (
    GENERATE,
    MAX_RESULT_BYTES,
    NEXT_TOKEN,
    OK,
    Argument,
    Buffer,
    Call,
    ModuleInfo,
    Request,
    convert_to_wasm_value,
    is_stream_end,
)
from native_crosscheck.module import ModuleError, get_function_exports, get_root_cause

ReadBuffer = Callable[[Buffer], bytes | bytearray]

# These exports copy their input by contract. Any other may retain its buffer, so it is not deallocated.
_COPYING_EXPORTS = ("load_model", GENERATE)
# `table.grow` fails above these limits, as in a browser. The single 32-bit memory is limited to 4 GiB.
_MAX_TABLES = 4
_MAX_TABLE_ELEMENTS = 10_000_000
_STREAM_TOO_LONG = f"the results of one answer exceed {MAX_RESULT_BYTES:,} bytes"


class _AbiError(Exception):
    """The module violated the buffer-passing ABI. The call is recorded as a trap."""


class WasmInstance:
    """One instance of a module. It is unusable after a trap, because the module may still hold its lock."""

    def __init__(self, engine: wasmtime.Engine, module: wasmtime.Module, read_file: ReadBuffer) -> None:
        self._store = wasmtime.Store(engine)
        self._store.set_limits(tables=_MAX_TABLES, table_elements=_MAX_TABLE_ELEMENTS)
        self._signatures = get_function_exports(module)
        self._read_file = read_file
        try:
            self._exports: Any = wasmtime.Instance(self._store, module, []).exports(self._store)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            raise ModuleError(f"the module cannot be instantiated: {get_root_cause(error)}") from None

    def get_module_info(self) -> ModuleInfo:
        if not {"build_metadata_ptr", "build_metadata_len"} <= self._signatures.keys():
            return ModuleInfo(exports=self._signatures)
        try:
            fields = load_json(self._read_buffer("build_metadata")).items()
        except wasmtime.Trap, _AbiError, ValueError, AttributeError:
            raise ModuleError("the module's build metadata is not a JSON object; fix or remove it") from None
        return ModuleInfo(exports=self._signatures, build_metadata={k: str(v) for k, v in fields})

    def call(self, export: str, *args: Argument) -> Call:
        try:
            values = [self._write_buffer(arg) if isinstance(arg, Buffer) else arg for arg in args]
            code = self._invoke_export(export, *values)
            result = self._read_buffer("last_result")
            if export in _COPYING_EXPORTS:
                self._invoke_export("dealloc", *values[:2])
        except (wasmtime.Trap, _AbiError) as error:
            return Call(export=export, args=args, trap=get_root_cause(error))
        return Call(export=export, args=args, code=code if isinstance(code, int) else None, result=result)

    def generate(self, request: Request) -> list[Call]:
        calls = [self.call(call.export, *call.args) for call in request.setup_calls]
        prompt, initial_count = request.prompt, request.initial_token_count
        calls.append(self.call(GENERATE, Buffer.from_bytes(prompt), len(prompt), initial_count))
        size = len(calls[-1].result)
        for _ in range(request.max_tokens - initial_count):
            if is_stream_end(calls[-1]):
                break
            step = self.call(NEXT_TOKEN)
            size += len(step.result)
            calls.append(step if size <= MAX_RESULT_BYTES else Call(export=NEXT_TOKEN, trap=_STREAM_TOO_LONG))
        return calls

    def is_truncated_utf8(self, request: Request) -> bool:
        """Return whether `request`, which failed with invalid UTF-8, succeeds with 1 to 3 fewer tokens."""
        limits = range(request.max_tokens - 1, max(request.max_tokens - 4, 0), -1)
        return any(self.generate(request.model_copy(update={"max_tokens": n}))[-1].code == OK for n in limits)

    def read_diagnostics(self) -> bytes:
        try:
            return self._read_buffer("get_diagnostics")
        except wasmtime.Trap, _AbiError:
            return b""

    def _invoke_export(self, export: str, *values: float) -> Any:  # noqa: ANN401
        types = self._signatures[export]
        wasm_values = [
            convert_to_wasm_value(value, wasm_type) for value, wasm_type in zip(values, types, strict=True)
        ]
        return self._exports[export](self._store, *wasm_values)

    def _invoke_u32(self, export: str, *values: float) -> int:
        """Call an export that returns a pointer or a length."""
        value = self._invoke_export(export, *values)
        if not isinstance(value, int):
            raise _AbiError(f"{export} does not return an integer")
        return int(convert_to_wasm_value(value, "i32"))

    def _write_buffer(self, buffer: Buffer) -> int:
        pointer = self._invoke_u32(buffer.allocator, buffer.size)
        if pointer == 0 or pointer + buffer.size > self._exports["memory"].data_len(self._store):
            raise _AbiError(f"{buffer.allocator} failed to allocate {buffer.size:,} bytes")
        data = self._read_file(buffer) if buffer.data is None else buffer.data
        self._exports["memory"].write(self._store, data, pointer)
        return pointer

    def _read_buffer(self, name: str) -> bytes:
        pointer, size = self._invoke_u32(f"{name}_ptr"), self._invoke_u32(f"{name}_len")
        memory = self._exports["memory"]
        if size > MAX_RESULT_BYTES or pointer + size > memory.data_len(self._store):
            raise _AbiError(f"{name} is outside memory or exceeds {MAX_RESULT_BYTES:,} bytes")
        return bytes(memory.read(self._store, pointer, pointer + size))
