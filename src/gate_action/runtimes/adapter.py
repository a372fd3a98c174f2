"""The fixed table of runtime adapters. They are trusted code, so there are no plug-ins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.events import BrowserAttempt, WasmtimeAttempt
from gate_action.formats.profile import Profile
from gate_action.formats.slots import Plan, Slot
from gate_action.formats.violations import Violation
from gate_action.runtimes.generation import Generation, ProbeResult
from gate_action.runtimes.slm1 import profile_inference, telemetry, trace, trace_checks
from native_crosscheck.abi import Call, ModuleInfo, Request
from native_crosscheck.decoding import WeightsCheckResult

type Calls = Sequence[Call]


@dataclass(frozen=True)
class RuntimeAdapter:
    create_trace: Callable[[ModuleInfo], trace.Trace]
    decode_trace: Callable[[Calls], Generation | None]
    find_trap: Callable[[Calls], str | None]
    serialize_trace: Callable[[Calls], Iterator[bytes]]
    check_trace: Callable[[Plan, Slot, BrowserAttempt], Iterator[Violation]]
    read_token_counts: Callable[[WasmtimeAttempt], dict[str, int]]
    is_telemetry_consistent: Callable[[Request, WasmtimeAttempt, WeightsCheckResult | None], bool]
    find_model_input: Callable[[str, Calls], str | None]
    infer_profile: Callable[
        [Profile, Sequence[ProbeResult], ArtifactManifest, Callable[[int, int], bytes]], Profile
    ]
    build_default_startup: Callable[[ArtifactManifest], tuple[Call, ...]]


_ADAPTERS = {
    "slm1": RuntimeAdapter(
        create_trace=trace.Trace,
        decode_trace=trace.decode_trace,
        find_trap=trace.find_trap,
        serialize_trace=trace.serialize_trace,
        check_trace=trace_checks.check_trace,
        read_token_counts=telemetry.read_token_counts,
        is_telemetry_consistent=telemetry.is_telemetry_consistent,
        find_model_input=profile_inference.find_model_input,
        infer_profile=profile_inference.infer_profile,
        build_default_startup=profile_inference.build_default_startup,
    )
}


def get_adapter(artifacts: ArtifactManifest) -> RuntimeAdapter:
    return _ADAPTERS[artifacts.runtime]
