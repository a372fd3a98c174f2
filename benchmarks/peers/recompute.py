"""A minimal wasmtime replay for a peer. Runs in the peer's virtual environment."""

from pathlib import Path

import wasmtime


class Recomputer:
    def __init__(self, wasm: str, model: str) -> None:
        self._store = wasmtime.Store()
        module = wasmtime.Module.from_file(self._store.engine, wasm)
        self._exports = wasmtime.Instance(self._store, module, []).exports(self._store)
        self._call_export("init_runtime")
        self._call_export("load_model", *self._write_buffer(bytearray(Path(model).read_bytes())))
        self._call_export("set_sampling_config", 0.0, 40, 1.0, 1)

    def generate_answer(self, wrapped_prompt: str, max_tokens: int) -> str:
        self._call_export("generate", *self._write_buffer(bytearray(wrapped_prompt.encode())), max_tokens)
        start, size = self._call_export("last_result_ptr"), self._call_export("last_result_len")
        return self._exports["memory"].read(self._store, start, start + size).decode(errors="replace")

    def _call_export(self, name: str, *args: float) -> int:
        return self._exports[name](self._store, *args)

    def _write_buffer(self, data: bytearray) -> tuple[int, int]:
        pointer = self._call_export("alloc", len(data))
        self._exports["memory"].write(self._store, data, pointer)
        return pointer, len(data)
