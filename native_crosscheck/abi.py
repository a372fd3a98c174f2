"""TinyRustLM's wasm ABI, and the call records that the browser and wasmtime engines both produce."""

import hashlib
import struct
from collections.abc import Sequence
from typing import Self

from pydantic import Field

from gate_core.records import Bytes, Record

REQUIRED_EXPORTS = {
    "alloc": 1,
    "dealloc": 2,
    "init_runtime": 0,
    "load_model": 2,
    "set_sampling_config": 4,
    "generate": 3,
    "generate_next_token": 0,
    "last_result_ptr": 0,
    "last_result_len": 0,
    "get_diagnostics_ptr": 0,
    "get_diagnostics_len": 0,
    "reset_context": 0,
    "free_model": 0,
}
"""Maps each required export to its parameter count."""

GENERATE = "generate"
NEXT_TOKEN = "generate_next_token"  # noqa: S105
SAMPLING_EXPORTS = ("set_sampling_config", "set_sampling_config_v2")

OK = 0
INVALID_UTF8 = 3
CONTEXT_EXCEEDED = 11

MAX_RESULT_BYTES = 1 << 20


class Buffer(Record):
    """The memory behind a pointer argument: inline `data`, or the `path` and `offset` in a served file."""

    sha256: str
    size: int
    data: Bytes | None = None
    path: str | None = None
    offset: int = 0
    allocator: str = "alloc"

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(sha256=hashlib.sha256(data).hexdigest(), size=len(data), data=data)


Argument = int | float | Buffer


class Call(Record):
    export: str
    args: tuple[Argument, ...] = ()
    code: int | None = None
    result: Bytes = b""
    trap: str | None = None


class ModuleInfo(Record):
    exports: dict[str, tuple[str, ...]]
    """Maps each exported function to its parameter types."""
    build_metadata: dict[str, str] | None = None


class Request(Record):
    """The parameters of one text generation."""

    setup_calls: tuple[Call, ...] = Field(default=(), alias="before")
    prompt: Bytes
    max_tokens: int
    first_tokens: int | None = None
    """For a streaming app, the token limit of the `generate` call that precedes `generate_next_token`."""

    @property
    def initial_token_count(self) -> int:
        return min(self.first_tokens or self.max_tokens, self.max_tokens)


def convert_to_wasm_value(value: float, wasm_type: str) -> int | float:
    """Convert `value` to `wasm_type`: round an f32, and wrap an integer to its unsigned range."""
    if wasm_type == "f32":
        return float(struct.unpack("f", struct.pack("f", value))[0])
    return float(value) if wasm_type == "f64" else int(value) % (1 << int(wasm_type[1:]))


def filter_generation_calls(calls: Sequence[Call]) -> list[Call]:
    return [call for call in calls if call.export in (GENERATE, NEXT_TOKEN)]


def is_stream_end(call: Call) -> bool:
    """Return whether `call` terminates a stream, with an error code or an empty end-of-text result."""
    return call.code not in (OK, INVALID_UTF8) or (
        call.export == NEXT_TOKEN and call.code == OK and not call.result
    )


def count_requested_tokens(calls: Sequence[Call]) -> int:
    """Sum the token limits of the generation calls in `calls`."""
    limits = [call.args[-1] if call.export == GENERATE else 1 for call in filter_generation_calls(calls)]
    return sum(limit for limit in limits if isinstance(limit, int))


def get_generated_text(calls: Sequence[Call]) -> bytes:
    return b"".join(call.result for call in filter_generation_calls(calls) if call.code == OK)


def get_generation_code(calls: Sequence[Call]) -> int | None:
    """Return the final status code. A stream that ends in `INVALID_UTF8` or `CONTEXT_EXCEEDED` is `OK`."""
    first, *steps = filter_generation_calls(calls)
    if not steps:
        return first.code
    return OK if steps[-1].code in (INVALID_UTF8, CONTEXT_EXCEEDED) else steps[-1].code
