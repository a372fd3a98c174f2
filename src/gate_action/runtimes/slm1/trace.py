"""Parses the tracer's reports into calls, tracks each instance's state, and decodes a generation."""

import base64
import math
from collections.abc import Iterator, Sequence
from typing import Any

from gate_action.formats.events import InstanceState
from gate_action.formats.stable_json import dump_stable_json
from gate_action.runtimes.generation import FinishReason, Generation
from gate_core.versioning import Document
from native_crosscheck import abi
from native_crosscheck.abi import GENERATE, OK, SAMPLING_EXPORTS, Argument, Buffer, Call, ModuleInfo
from native_crosscheck.decoding import Sampling

_SAMPLING_PARAMETERS = ("temperature", "top_k", "top_p", "seed", "repetition_penalty")
_FINISH_REASONS: dict[int | None, FinishReason] = {
    OK: FinishReason.COMPLETED,
    abi.CONTEXT_EXCEEDED: FinishReason.CONTEXT_OVERFLOW,
}


def decode_trace(calls: Sequence[Call]) -> Generation | None:
    if not (steps := abi.filter_generation_calls(calls)):
        return None
    code = abi.get_generation_code(steps)
    return Generation(
        output=abi.get_generated_text(steps),
        finish_reason=_FINISH_REASONS.get(code, FinishReason.RUNTIME_ERROR),
        status_code=code,
        error_message=b"" if steps[-1].code == OK else steps[-1].result,
        requested_token_count=abi.count_requested_tokens(steps),
        has_ended=abi.is_stream_end(steps[-1]),
    )


def find_trap(calls: Sequence[Call]) -> str | None:
    """Ignore a trap in another export if a generation ran, since it does not invalidate the answer."""
    return next((call.trap for call in abi.filter_generation_calls(calls) or calls if call.trap), None)


def serialize_trace(calls: Sequence[Call]) -> Iterator[bytes]:
    """Omit startup calls, which depend on where a run was interrupted."""
    return map(dump_stable_json, abi.filter_generation_calls(calls))


class Trace:
    """The calls of one page. `add_report` raises `ValueError` if a report is malformed."""

    def __init__(self, module: ModuleInfo) -> None:
        self._signatures = module.exports
        self._states: dict[str, InstanceState] = {}
        self._calls: list[tuple[str, Call]] = []
        self._generator_id: str | None = None
        self._pending_worker_calls = self._prompt_start_index = 0
        self.instance: InstanceState | None = None
        """The state of the instance at its latest generation."""

    @property
    def calls(self) -> list[Call]:
        """The calls since the gate began to enter the current prompt."""
        return [call for _, call in self._calls[self._prompt_start_index :]]

    @property
    def generator_calls(self) -> list[Call]:
        """The calls into the instance that generated last, since the previous answer."""
        return [call for instance, call in self._calls if instance == self._generator_id]

    @property
    def is_busy(self) -> bool:
        return self._pending_worker_calls > 0

    @property
    def has_model(self) -> bool:
        return any(state.model_sha256 for state in self._states.values())

    def begin_prompt(self) -> None:
        self._prompt_start_index, self.instance = len(self._calls), None

    def end_prompt(self) -> None:
        self._calls.clear()
        self._prompt_start_index = 0

    def add_report(self, report: Document) -> None:
        if report["kind"] == "busy":
            self._pending_worker_calls += 1
            return
        try:
            self._pending_worker_calls -= bool(report["inWorker"])
            call = self._parse_call(report)
            instance = str(report["instance"])
            state = self._states.get(instance) or InstanceState(module_sha256=report.get("module"))
            self._states[instance] = _apply_call(call, state)
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"the page corrupted the tracer's reports ({type(error).__name__})") from None
        self._calls.append((instance, call))
        if call.export == GENERATE:
            self._generator_id, self.instance = instance, state

    def _parse_call(self, report: Document) -> Call:
        values = report["args"]
        types = self._signatures.get(report["export"], ("f64",) * len(values))
        # JavaScript drops extra arguments and makes missing ones zero.
        args = tuple(
            _parse_argument(value, wasm_type)
            for value, wasm_type in zip([*values, *[0] * len(types)], types, strict=False)
        )
        return Call(
            export=report["export"],
            args=args,
            code=None if report.get("code") is None else int(report["code"]),
            result=base64.b64decode(report.get("result", "")),
            trap=report.get("trap"),
        )


def _parse_argument(value: Any, wasm_type: str) -> Argument:  # noqa: ANN401
    if isinstance(value, dict):
        if "data" in value:
            return Buffer.from_bytes(base64.b64decode(value["data"])).model_copy(
                update={"allocator": value["allocator"]}
            )
        return Buffer(**value)
    number = int(value) if wasm_type == "i64" else float(value or 0)
    return abi.convert_to_wasm_value(number if math.isfinite(number) else 0, wasm_type)


def _apply_call(call: Call, state: InstanceState) -> InstanceState:
    first = call.args[0] if call.args else None
    if call.code != OK:
        return state
    if call.export == "init_runtime":
        return InstanceState(module_sha256=state.module_sha256)
    if call.export.startswith("load_model") and isinstance(first, Buffer):
        return state.model_copy(update={"model_sha256": first.sha256})
    if call.export in SAMPLING_EXPORTS:
        sampling = Sampling.model_validate(dict(zip(_SAMPLING_PARAMETERS, call.args, strict=False)))
        return state.model_copy(update={"sampling": sampling})
    return state
