"""Renders `junit.xml`. A test fails only if it causes the verdict, and only a passing run has no failed test."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from gate_action.formats.decisions import Decision
from gate_action.formats.violations import EXPLANATIONS
from gate_action.judge.report_builder import describe_evidence
from gate_action.reporting.case_rows import CaseRow, CaseStatus
from gate_action.reporting.integrity import CheckState
from gate_action.reporting.templating import format_score
from gate_action.reporting.view import ReportView
from gate_core.compact import LazySequence
from gate_core.escaping import escape_nonprinting, truncate_text
from prompt_bank.case import Pool

_MAX_TEXT_CHARACTERS = 2000
ResultTag = Literal["failure", "error", "skipped"]


@dataclass(frozen=True, slots=True)
class _JunitCase:
    group: str
    name: str
    result_tag: ResultTag | None = None
    message: str = ""
    body: Sequence[str] = ()


def render_junit(view: ReportView) -> Iterator[bytes]:
    suites: dict[str, Sequence[_JunitCase]] = {
        "verdict": [_build_verdict_test(view)],
        "integrity": list(_iter_integrity_tests(view)),
    }
    indices = sorted(range(len(view.cases)), key=lambda index: view.cases[index].id)
    pools = [case.pool for case in view.cases]
    for pool in Pool:
        if members := [index for index in indices if pools[index] is pool]:
            suites[pool] = LazySequence(lambda index: _build_case_test(view, view.cases[index]), members)
    tag_counts = {name: Counter(test.result_tag for test in tests) for name, tests in suites.items()}
    totals = _format_counts(sum(tag_counts.values(), Counter()))
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n'
    title, duration = f"eval-gate: {view.headline}", f"{view.duration_seconds:.3f}"
    yield _render_start_tag(Element("testsuites", totals, name=title, time=duration))
    for name, tests in suites.items():
        yield _render_start_tag(Element("testsuite", _format_counts(tag_counts[name]), name=name))
        yield from (tostring(_build_element(test), encoding="unicode").encode() for test in tests)
        yield b"</testsuite>"
    yield b"</testsuites>\n"


def _render_start_tag(element: Element) -> bytes:
    return tostring(element, encoding="unicode").encode().removesuffix(b" />") + b">"


def _format_counts(tag_counts: Counter[ResultTag | None]) -> dict[str, str]:
    counts = {
        "failures": tag_counts["failure"],
        "errors": tag_counts["error"],
        "skipped": tag_counts["skipped"],
    }
    return {name: str(count) for name, count in {"tests": tag_counts.total(), **counts}.items()}


def _build_element(test: _JunitCase) -> Element:
    element = Element("testcase", classname=f"eval-gate.{test.group}", name=escape_nonprinting(test.name))
    element.tail = "\n"
    body = escape_nonprinting("\n".join(truncate_text(part, _MAX_TEXT_CHARACTERS) for part in test.body))
    if test.result_tag:
        message = escape_nonprinting(truncate_text(test.message, _MAX_TEXT_CHARACTERS))
        SubElement(element, test.result_tag, message=message).text = body
    elif body:
        SubElement(element, "system-out").text = body
    return element


def _build_verdict_test(view: ReportView) -> _JunitCase:
    result_tag: ResultTag | None = "failure" if view.decision else "error"
    signature = f"Signed by {view.signer}." if view.signer else "Not signed."
    return _JunitCase(
        "verdict",
        view.mode,
        None if view.decision is Decision.PASS else result_tag,
        f"{view.headline}: {'; '.join(view.reasons)}",
        (view.headline, *view.caveats, *view.reasons, *view.remedies, *view.notes, signature),
    )


def _iter_integrity_tests(view: ReportView) -> Iterator[_JunitCase]:
    evidence = {group.code: list(map(describe_evidence, group.evidence)) for group in view.violation_groups}
    for check in view.checks:
        if check.state is CheckState.VIOLATED:
            message = f"{check.code}: {EXPLANATIONS[check.code]}"
            yield _JunitCase("integrity", check.title, "failure", message, evidence[check.code])
        else:
            message = check.detail or "PROVISIONAL: the run did not complete"
            is_skipped = check.state is CheckState.INCONCLUSIVE
            yield _JunitCase("integrity", check.title, "skipped" if is_skipped else None, message)


def _build_case_test(view: ReportView, case: CaseRow) -> _JunitCase:
    group = f"{case.pool}.{case.area}"
    score = "" if case.score is None else f", score {format_score(case.score)}"
    change = f" ({case.change:+.1f} against the baseline)" if case.change else ""
    message = f"{case.status}{score}{change}" + (f": {', '.join(case.flags)}" if case.flags else "")
    if case.is_blocking:
        return _JunitCase(group, case.id, "failure", message, list(_iter_failure_details(case)))
    if not view.is_verified:
        return _JunitCase(group, case.id, "skipped", f"PROVISIONAL: {message}")
    if case.status is not CaseStatus.PASS:
        return _JunitCase(group, case.id, "skipped", f"Non-blocking: {message}")
    return _JunitCase(group, case.id, body=case.reviews)


def _iter_failure_details(case: CaseRow) -> Iterator[str]:
    yield from case.reviews
    yield from (f"{metric.name}: {metric.reason or 'failed'}" for metric in case.failed_metrics)
    if texts := case.texts:
        sections = {"Prompt": texts.prompt, "Answer": texts.answer, "Error": texts.detail}
        sections["Baseline"] = case.base.answer if case.base else ""
        yield from (f"{name}: {text}" for name, text in sections.items() if text)
