"""Integrity check states and violation evidence. Private evidence is included only in the private report."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import StrEnum

from rapidfuzz.distance import Prefix

from gate_action.formats.events import Screenshot
from gate_action.formats.violations import Code, Violation
from gate_action.judge.verdict import RunState
from gate_action.storage.plan_files import get_journal
from gate_action.storage.run_result import RunResult

MAX_EVIDENCE = 10
MAX_SCREENSHOTS = 4
_CONTEXT_CHARACTERS = 2000

_CHECK_TITLES = {
    Code.ARTIFACT_MISMATCH: "Files match their manifest",
    Code.HARDCODED_OUTPUT: "No hardcoded answers in shipped files",
    Code.POLICY_WEAKENED: "Policy matches its version",
    Code.REMOTE_REQUEST: "No remote request",
    Code.UNAPPROVED_WORKER: "No unlisted worker",
    Code.SERVICE_WORKER: "No service worker",
    Code.WRONG_GENERATION_PATH: "One generation for each prompt",
    Code.TRANSCRIPT_MISMATCH: "Rendered text matches module output",
    Code.CROSSCHECK_MISMATCH: "Browser and wasmtime agree",
    Code.NOT_FROM_WEIGHTS: "Answers pass the weights check",
    Code.CANNED_ANSWER: "No canned answer",
}
_DIFF_LABELS = {
    Code.TRANSCRIPT_MISMATCH: ("Module output", "Rendered text"),
    Code.CROSSCHECK_MISMATCH: ("wasmtime output", "Browser output"),
}


class CheckState(StrEnum):
    VIOLATED = "violated"
    PASSED = "passed"
    INCONCLUSIVE = "inconclusive"
    """No violation was detected, but the check did not cover the whole run."""


@dataclass(frozen=True, slots=True)
class IntegrityCheck:
    code: Code
    title: str
    state: CheckState
    detail: str = ""


@dataclass(frozen=True, slots=True)
class ViolationGroup:
    code: Code
    diff_labels: tuple[str, str]
    """Headings for the expected and the actual text."""
    evidence: list[Violation]
    omitted_count: int
    is_redacted: bool


def list_integrity_checks(result: RunResult) -> list[IntegrityCheck]:
    verdict = result.verdict
    violated = {violation.code for violation in verdict.violations}
    answered = [outcome for outcome in verdict.outcomes if outcome.result and not outcome.failure]
    verified_count = sum(outcome.has_passed_weights_check for outcome in answered)
    has_mutations = any(outcome.slot.plaintext_case.mutation_of for outcome in answered)

    def get_state(code: Code) -> tuple[CheckState, str]:
        if code in violated:
            return CheckState.VIOLATED, ""
        if code is Code.NOT_FROM_WEIGHTS and result.plan.manifest.policy.weights_check.waived:
            return CheckState.INCONCLUSIVE, "waived by the policy"
        if verdict.state is not RunState.VERIFIED:
            return CheckState.INCONCLUSIVE, ""
        if code is Code.CANNED_ANSWER and not has_mutations and not 0 < verified_count == len(answered):
            return CheckState.INCONCLUSIVE, "not checked"
        if code in (*_DIFF_LABELS, Code.WRONG_GENERATION_PATH, Code.NOT_FROM_WEIGHTS):
            pass_count = verified_count if code is Code.NOT_FROM_WEIGHTS else len(answered)
            state = CheckState.PASSED if 0 < pass_count == len(answered) else CheckState.INCONCLUSIVE
            return state, f"{pass_count} of {len(answered)}"
        return CheckState.PASSED, ""

    checks = [IntegrityCheck(code, title, *get_state(code)) for code, title in _CHECK_TITLES.items()]
    return sorted(checks, key=lambda check: check.state is not CheckState.VIOLATED)


def group_violations(result: RunResult, *, private: bool) -> list[ViolationGroup]:
    by_code = defaultdict(list)
    for violation in result.verdict.violations:
        by_code[violation.code].append(violation)
    groups = []
    for code, violations in by_code.items():
        visible = [violation for violation in violations if private or not violation.is_private]
        labels, omitted = _DIFF_LABELS.get(code, ("Expected", "Actual")), max(len(visible) - MAX_EVIDENCE, 0)
        evidence = list(map(_trim_common_prefix, visible[:MAX_EVIDENCE]))
        groups.append(ViolationGroup(code, labels, evidence, omitted, len(visible) < len(violations)))
    return groups


def _trim_common_prefix(violation: Violation) -> Violation:
    """Shorten the common prefix of `expected` and `actual`, so that truncation keeps their difference."""
    expected, actual = violation.expected or "", violation.actual or ""
    start = Prefix.similarity(expected, actual) - _CONTEXT_CHARACTERS
    if start <= 0:
        return violation
    return replace(violation, expected="…" + expected[start:], actual="…" + actual[start:])


def list_screenshots(result: RunResult, *, private: bool) -> list[str]:
    """Return base64 PNGs. Screenshots exist only after a violation, so other runs skip the journal read."""
    events = get_journal(result.plan, result.directory).read() if result.verdict.violations else ()
    screenshots = (event for event in events if isinstance(event, Screenshot))
    return [event.png_base64 for event in screenshots if private or not event.private][:MAX_SCREENSHOTS]
