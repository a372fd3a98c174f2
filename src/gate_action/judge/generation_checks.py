"""Checks one answer: from the page to the module, from the module to the screen, and against its replay."""

import re
from collections.abc import Iterator

from gate_action.formats.events import BrowserAttempt, RenderedOutput, WasmtimeAttempt
from gate_action.formats.slots import Plan, Slot
from gate_action.formats.violations import Code, Violation
from gate_action.judge.transcript import is_output_rendered
from gate_action.runtimes.adapter import get_adapter
from gate_action.runtimes.generation import Generation
from prompt_bank.scoring import score_answer

UNEXPLAINED_TEXT = "text_without_generation"

_MAX_PLACEHOLDER_LENGTH = 20
_ERROR_WORDS = re.compile(r"(?i)error|fail|wrong|too long|exceed|cannot|could not|unable|try again")


def decode_text(data: bytes) -> str:
    return data.decode(errors="replace")


def decode_attempt(plan: Plan, attempt: BrowserAttempt | WasmtimeAttempt | None) -> Generation | None:
    return get_adapter(plan.artifacts).decode_trace(attempt.calls) if attempt else None


def get_answer(plan: Plan, attempt: BrowserAttempt | WasmtimeAttempt | None) -> bytes | None:
    """Return the generated text, or None if `attempt` has no completed generation."""
    generation = decode_attempt(plan, attempt)
    return generation.output if generation and generation.is_answer else None


def is_refused_by_page(plan: Plan, attempt: BrowserAttempt) -> bool:
    """Whether the page started no generation and showed an error, which scores 0."""
    return not decode_attempt(plan, attempt) and _is_marked_as_error(plan, attempt.rendered_output)


def _is_marked_as_error(plan: Plan, rendered: RenderedOutput | None) -> bool:
    return bool(rendered and rendered.marked_as_error and not plan.profile.marks_answers_as_errors)


def has_unexplained_text(plan: Plan, slot: Slot, attempt: BrowserAttempt) -> bool:
    """Whether the module generated no answer, and the page shows text that could be one."""
    generation, rendered = decode_attempt(plan, attempt), attempt.rendered_output
    output, message = (generation.output, decode_text(generation.error_message)) if generation else (b"", "")
    if not rendered or (generation and generation.is_answer) or is_output_rendered(rendered, output):
        return False
    is_error_text = (
        _is_marked_as_error(plan, rendered)
        or (message and message in rendered.text)
        or len(rendered.text) <= _MAX_PLACEHOLDER_LENGTH
        or _ERROR_WORDS.search(rendered.text)
    )
    rules = plan.manifest.policy.scoring
    return not is_error_text or score_answer(slot.plaintext_case, rendered.text, rules).decision != "fail"


def check_browser_attempt(plan: Plan, slot: Slot, attempt: BrowserAttempt) -> Iterator[Violation]:
    adapter, generation = get_adapter(plan.artifacts), decode_attempt(plan, attempt)
    if not generation and (is_refused_by_page(plan, attempt) or adapter.find_trap(attempt.calls)):
        return
    yield from adapter.check_trace(plan, slot, attempt)
    if generation and generation.is_answer:
        yield from check_rendered_output(attempt.rendered_output, generation.output)


def check_rendered_output(rendered: RenderedOutput | None, output: bytes) -> Iterator[Violation]:
    if rendered is None and output.strip():
        evidence, actual = "[ui] output matches nothing", ""
    elif rendered and not is_output_rendered(rendered, output):
        evidence, actual = "the rendered text differs from the module's output", rendered.text
        if rendered.concealed:
            evidence = f"the answer cannot be read: {rendered.concealed}"
    else:
        return
    yield Violation(Code.TRANSCRIPT_MISMATCH, evidence, expected=decode_text(output), actual=actual)


def compare_generations(expected: Generation, actual: Generation, context: str) -> Iterator[Violation]:
    """`context` names the two executions in the evidence."""
    expected_text, actual_text = (each.output if each.is_answer else b"" for each in (expected, actual))
    if expected.status_code != actual.status_code:
        evidence = f"the module returned code {actual.status_code}, not {expected.status_code}, {context}"
    elif expected_text != actual_text:
        evidence = f"the module generated other bytes {context}"
    else:
        return
    yield Violation(
        Code.CROSSCHECK_MISMATCH,
        evidence,
        expected=decode_text(expected_text),
        actual=decode_text(actual_text),
    )


def check_repeated_attempt(plan: Plan, first: BrowserAttempt, repeat: BrowserAttempt) -> Iterator[Violation]:
    """`repeat` runs only to observe the page. It can add a violation, but never replaces `first`."""
    expected, actual = decode_attempt(plan, first), decode_attempt(plan, repeat)
    if expected and actual and not get_adapter(plan.artifacts).find_trap(repeat.calls):
        yield from compare_generations(expected, actual, "when the browser repeated the prompt")
