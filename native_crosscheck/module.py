"""Compiles a wasm module, and rejects one that the gate cannot call or replay deterministically."""

from collections.abc import Iterable

import wasmtime

from native_crosscheck.abi import REQUIRED_EXPORTS

_NUMBER_TYPES = {"i32", "i64", "f32", "f64"}
_UNBOUNDED_MEMORY = (
    "so the gate cannot bound its memory; build it for wasm32-unknown-unknown with one 32-bit memory"
)
_UNSUPPORTED_FEATURES = {
    "wasm_relaxed_simd": "relaxed SIMD, whose results may differ between engines, so its answers "
    "cannot be replayed exactly; build it without the relaxed-simd target feature",
    "wasm_threads": "threads, which the gate cannot replay exactly; build it without the atomics target feature",
    "wasm_memory64": f"a 64-bit memory, {_UNBOUNDED_MEMORY}",
    "wasm_multi_memory": f"several memories, {_UNBOUNDED_MEMORY}",
    "wasm_gc": f"garbage-collected types, {_UNBOUNDED_MEMORY}",
}


class ModuleError(Exception):
    """The module is invalid or unsupported. The message names the cause and the remedy."""


def compile_module(wasm: bytes) -> tuple[wasmtime.Engine, wasmtime.Module]:
    if not wasm.startswith(b"\0asm"):
        raise ModuleError("the module is not a WebAssembly binary; set [build] wasm to a .wasm file")
    engine = _create_engine(disabled_features=_UNSUPPORTED_FEATURES)
    try:
        module = wasmtime.Module(engine, wasm)
    except wasmtime.WasmtimeError as error:
        raise ModuleError(_describe_compile_error(wasm, error)) from None
    _check_interface(module)
    return engine, module


def get_root_cause(error: Exception) -> str:
    """Return the last line of `error`, where wasmtime reports the root cause."""
    return str(error).strip("\0\n ").splitlines()[-1].strip()


def _create_engine(disabled_features: Iterable[str]) -> wasmtime.Engine:
    # No fuel, epochs or NaN canonicalisation: each costs over half the speed. The caller sets a timeout.
    config = wasmtime.Config()
    for feature in disabled_features:
        setattr(config, feature, False)
    return wasmtime.Engine(config)


def _describe_compile_error(wasm: bytes, error: Exception) -> str:
    if _is_valid(wasm, disabled_features=()):
        for feature, description in _UNSUPPORTED_FEATURES.items():
            if not _is_valid(wasm, disabled_features=[feature]):
                return f"the module uses {description}"
    return f"the module is not valid WebAssembly ({get_root_cause(error)}); rebuild it"


def _is_valid(wasm: bytes, disabled_features: Iterable[str]) -> bool:
    try:
        wasmtime.Module.validate(_create_engine(disabled_features), wasm)
    except wasmtime.WasmtimeError:
        return False
    return True


def get_function_exports(module: wasmtime.Module) -> dict[str, tuple[str, ...]]:
    return {
        export.name: tuple(str(parameter) for parameter in export.type.params)
        for export in module.exports
        if isinstance(export.type, wasmtime.FuncType)
    }


def _check_interface(module: wasmtime.Module) -> None:
    if imports := [f"{item.module}.{item.name}" for item in module.imports]:
        raise ModuleError(
            f"the module imports {', '.join(imports[:8])}, so its output could come from the host; "
            "build it with no imports (no wasm-bindgen, no WASI)"
        )
    functions = get_function_exports(module)
    missing = [name for name in REQUIRED_EXPORTS if name not in functions]
    if not any(e.name == "memory" and isinstance(e.type, wasmtime.MemoryType) for e in module.exports):
        missing.append("memory")
    if missing:
        raise ModuleError(
            f"the module is missing the exports {', '.join(missing)}; "
            "the gate supports only TinyRustLM's SLM1 interface, so export them"
        )
    for name, parameter_count in REQUIRED_EXPORTS.items():
        if len(functions[name]) != parameter_count or not _NUMBER_TYPES.issuperset(functions[name]):
            raise ModuleError(
                f"export {name} has parameters ({', '.join(functions[name])}), "
                f"expected {parameter_count} numeric parameters; change its signature"
            )
