"""The worker process that recomputes answers in wasmtime."""

import hashlib
from functools import lru_cache, partial
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from gate_action.execution.workers.messages import CallsReply, CompileModule, GenerateAnswer, StartInstance
from gate_action.execution.workers.serve import SnapshotModifiedError, serve_requests
from native_crosscheck.abi import INVALID_UTF8, Buffer, get_generation_code
from native_crosscheck.module import ModuleError, compile_module
from native_crosscheck.wasm_instance import WasmInstance

# Cached because both the build stage and each new instance send `CompileModule`.
_compile_cached = lru_cache(maxsize=1)(compile_module)


def _verify_digest(data: bytearray, sha256: str, name: str) -> bytearray:
    if hashlib.sha256(data).hexdigest() != sha256:
        raise SnapshotModifiedError(name)
    return data


def _read_buffer(site: Path, buffer: Buffer) -> bytearray:
    assert buffer.path
    data = bytearray(buffer.size)
    with (site / buffer.path).open("rb") as file:
        file.seek(buffer.offset)
        file.readinto(data)
    return _verify_digest(data, buffer.sha256, buffer.path)


class WasmtimeHandler:
    def handle_message(self, message: CompileModule | StartInstance | GenerateAnswer) -> BaseModel:
        match message:
            case CompileModule(wasm=wasm, sha256=sha256):
                module_bytes = _verify_digest(bytearray(wasm.read_bytes()), sha256, wasm.name)
                self._compiled = _compile_cached(bytes(module_bytes))
                return WasmInstance(*self._compiled, partial(_read_buffer, wasm.parent)).get_module_info()
            case StartInstance(site=site, startup=startup):
                self._instance = WasmInstance(*self._compiled, partial(_read_buffer, site))
                startup_calls = tuple(self._instance.call(call.export, *call.args) for call in startup)
                return CallsReply(calls=startup_calls)
            case GenerateAnswer(request=request):
                calls = self._instance.generate(request)
                diagnostics = self._instance.read_diagnostics()
                is_invalid_utf8 = get_generation_code(calls) == INVALID_UTF8
                is_truncated = is_invalid_utf8 and self._instance.is_truncated_utf8(request)
                return CallsReply(calls=tuple(calls), diagnostics=diagnostics, cut_character=is_truncated)


if __name__ == "__main__":
    serve_requests(
        TypeAdapter(CompileModule | StartInstance | GenerateAnswer),
        WasmtimeHandler().handle_message,
        ModuleError,
    )
