import pytest
import wasmtime
from pydantic import ValidationError

from native_crosscheck.abi import MAX_RESULT_BYTES, REQUIRED_EXPORTS, Call, Request
from native_crosscheck.module import ModuleError, compile_module
from native_crosscheck.wasm_instance import WasmInstance

MEMORY = '(memory (export "memory") 1) (data (i32.const 0) "hi")'
ZERO = "(result i32) i32.const 0"
DEFAULT_BODIES = {"alloc": "(result i32) i32.const 64", "last_result_len": "(result i32) i32.const 2"}


def generate_calls(fields=MEMORY, steps=0, **bodies):
    bodies = DEFAULT_BODIES | bodies
    functions = (
        f'(func (export "{name}") (param {"i32 " * count}) {bodies.get(name, ZERO)})'
        for name, count in REQUIRED_EXPORTS.items()
    )
    compiled = compile_module(bytes(wasmtime.wat2wasm(f"(module {fields} {' '.join(functions)})")))
    request = Request(prompt=b"x", max_tokens=1 + steps, first_tokens=1)
    return WasmInstance(*compiled, lambda _: b"").generate(request)


def generate_first_call(fields=MEMORY, **bodies):
    return generate_calls(fields, **bodies)[0]


def test_call_records_return_code_and_result():
    call = generate_first_call()
    assert (call.code, call.result, call.trap) == (0, b"hi", None)


@pytest.mark.parametrize(
    ("export", "body", "trap"),
    [
        ("alloc", "(result i32) i32.const 0", "failed to allocate"),
        ("alloc", "(result i32) i32.const -1", "failed to allocate"),
        ("alloc", "(result f32) f32.const nan", "does not return an integer"),
        ("last_result_ptr", "", "does not return an integer"),
        ("last_result_ptr", "(result i32) i32.const 65535", "outside memory"),
        ("last_result_len", f"(result i32) i32.const {MAX_RESULT_BYTES + 1}", "outside memory"),
        ("generate", "unreachable", "unreachable"),
    ],
)
def test_abi_violation_is_recorded_as_trap(export, body, trap):
    assert trap in generate_first_call(**{export: body}).trap


@pytest.mark.parametrize(("elements", "code"), [(1000, 0), (10_000_001, -1)])
def test_table_growth_is_limited_as_in_browser(elements, code):
    grow = f"(result i32) (table.grow (ref.null func) (i32.const {elements}))"
    assert generate_first_call(f"{MEMORY} (table 0 funcref)", generate=grow).code == code


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (f"{MEMORY} (memory 1)", "several memories"),
        ('(memory (export "memory") i64 1)', "64-bit memory"),
        ('(memory (export "memory") 1 1 shared)', "threads"),
        (f"{MEMORY} (type (array i8))", "garbage-collected"),
        (f"{MEMORY} (func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))", "relaxed SIMD"),
        (f"{MEMORY} (func (result i32))", "not valid WebAssembly"),
        (MEMORY + "(table 1 funcref)" * 5, "cannot be instantiated"),
    ],
)
def test_unsupported_or_invalid_module_raises_module_error(fields, message):
    with pytest.raises(ModuleError, match=message):
        generate_first_call(fields)


def test_call_round_trips_binary_result_and_rejects_invalid_base64():
    call = Call(export="generate", result=b"\xff")
    assert Call.model_validate_json(call.model_dump_json()) == call
    with pytest.raises(ValidationError):
        Call.model_validate_json('{"export": "generate", "result": {"base64": 1}}')


def test_stream_traps_when_results_exceed_size_limit():
    calls = generate_calls(steps=100, last_result_len=f"(result i32) i32.const {MAX_RESULT_BYTES // 16}")
    assert [call.code for call in calls] == [0] * 16 + [None]
    assert "exceed 1,048,576 bytes" in calls[-1].trap
