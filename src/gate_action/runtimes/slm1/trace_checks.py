"""Checks that a page's calls are one generation of the sealed request on the declared module and model."""

from collections.abc import Iterator, Sequence
from functools import partial

from gate_action.formats.events import BrowserAttempt
from gate_action.formats.profile import normalize_sampling
from gate_action.formats.slots import Plan, Slot
from gate_action.formats.violations import Code, Violation
from gate_action.runtimes.slm1.trace import decode_trace
from native_crosscheck.abi import GENERATE, NEXT_TOKEN, SAMPLING_EXPORTS, Buffer, Call, Request

_LIFECYCLE_EXPORTS = ("reset_context", "init_runtime", "load_model", "free_model")
_STANDARD_EXPORTS = (GENERATE, NEXT_TOKEN, *SAMPLING_EXPORTS, *_LIFECYCLE_EXPORTS)
_build_violation = partial(Violation, Code.WRONG_GENERATION_PATH)


def check_trace(plan: Plan, slot: Slot, attempt: BrowserAttempt) -> Iterator[Violation]:
    profile, subject, instance = plan.profile, plan.manifest.subject, attempt.instance
    known_exports = {*_STANDARD_EXPORTS, *profile.other_exports, *(call.export for call in profile.startup)}
    for export in sorted({call.export for call in attempt.calls} - known_exports):
        yield _build_violation(f"the page called the export {export}, which it did not call in the probe")
    generate_calls = [call for call in attempt.calls if call.export == GENERATE]
    if len(generate_calls) != 1 or instance is None:
        yield _build_violation(f"the page called generate {len(generate_calls)} times for one prompt")
        if not generate_calls and (rendered := attempt.rendered_output) and rendered.text.strip():
            evidence = "the page shows text that no generation wrote"
            yield Violation(Code.TRANSCRIPT_MISMATCH, evidence, expected="", actual=rendered.text)
        return
    for evidence, expected, actual in (
        ("another module generated the answer", subject.wasm_sha256, instance.module_sha256),
        ("another model was loaded", subject.model_sha256, instance.model_sha256),
        (
            "the sampling settings differ from the sealed ones",
            normalize_sampling(profile.get_sampling(slot.sample)),
            normalize_sampling(instance.sampling),
        ),
    ):
        if actual not in (None, expected):
            yield _build_violation(evidence, expected=str(expected), actual=str(actual))
    yield from _check_request(plan.build_request(slot), generate_calls[0], attempt.calls)


def _check_request(request: Request, generate_call: Call, calls: Sequence[Call]) -> Iterator[Violation]:
    prompt = next((first.data for first in generate_call.args[:1] if isinstance(first, Buffer)), None)
    if prompt != request.prompt:
        expected, actual = (text.decode(errors="replace") for text in (request.prompt, prompt or b""))
        yield _build_violation("the module was given another prompt", expected=expected, actual=actual)
    if not generate_call.args or not (generation := decode_trace(calls)):
        return
    limit, token_count = request.max_tokens, generation.requested_token_count
    if generate_call.args[-1] != request.initial_token_count or token_count > limit:
        evidence = "the module was given another token limit"
        yield _build_violation(evidence, expected=str(limit), actual=str(token_count))
    elif not generation.is_finished(limit) and generation.output:
        yield _build_violation(f"the page stopped the stream after {token_count} of {limit} tokens")
