"""Formats a run's result for the terminal."""

import shutil
from collections import Counter
from collections.abc import Iterator

import typer

from gate_action.cli.output import print_output
from gate_action.formats.decisions import Decision, Disposition
from gate_action.judge.generation_checks import decode_text
from gate_action.judge.report_builder import describe_evidence
from gate_action.judge.verdict import Outcome, Verdict
from gate_action.reporting.writer import PAGE_NAME
from gate_action.storage.run_result import RunResult

MAX_ROWS = 40
MAX_VIOLATIONS = 10
MAX_WORSE_CASES = 5
_COLORS = {Decision.PASS: "green", Decision.FAIL: "red", Decision.QUARANTINE: "red"}


def print_result(result: RunResult) -> None:
    verdict = result.verdict
    for section in (
        _format_cases(verdict),
        _format_areas(result),
        _format_comparison(verdict),
        _format_findings(verdict),
    ):
        for line in section:
            print_output(line)
    label = verdict.decision.upper() if verdict.decision else "INCOMPLETE (PROVISIONAL)"
    color = _COLORS.get(verdict.decision or Decision.NEEDS_REVIEW, "yellow")
    typer.secho(f"\n{label}", fg=color, bold=True, nl=False)
    print_output((": " if len(verdict.reasons) == 1 else "\n  ") + "\n  ".join(verdict.reasons))
    print_output(f"Report: {result.directory.path / PAGE_NAME}")


def _format_cases(verdict: Verdict) -> Iterator[str]:
    public = [outcome for outcome in verdict.outcomes if outcome.result and not outcome.slot.pool.is_holdout]
    if not public or len(public) > MAX_ROWS:
        return
    width = max(len(outcome.slot.id) for outcome in public)
    answer_width = max(30, shutil.get_terminal_size((110, 0)).columns - width - 10)
    yield f"{'case':<{width}}  score  answer"
    for outcome in public:
        text = " ".join(_format_answer(outcome).split())
        score = outcome.result.score if outcome.result else 0
        text = text if len(text) <= answer_width else text[: answer_width - 1] + "…"
        yield f"{outcome.slot.id:<{width}}  {score:5.1f}  {text}"
    yield ""


def _format_answer(outcome: Outcome) -> str:
    return f"[{outcome.failure}: {outcome.detail}]" if outcome.failure else decode_text(outcome.output)


def _format_areas(result: RunResult) -> Iterator[str]:
    aggregates, outcomes = result.report.aggregates, result.verdict.outcomes
    if result.verdict.violations or not aggregates.focus_area_scores:
        return
    yield f"{'area':<27} cases  score"
    for area, score in aggregates.focus_area_scores.items():
        yield f"{area:<27} {score.cases:5}  {score.score:5.1f}"
    case_count = sum(score.cases for score in aggregates.focus_area_scores.values())
    yield f"{'overall':<27} {case_count:5}  {aggregates.overall_weighted_score:5.1f}"
    answered = [outcome for outcome in outcomes if outcome.result and not outcome.failure]
    traced_count = sum(outcome.has_passed_weights_check for outcome in answered)
    yield (
        f"\n{len(answered)} of {len(outcomes)} answers are byte-identical in {result.report.environment.browser_name} "
        f"and wasmtime; the weights check traced {traced_count} to the weights."
    )
    failures = Counter(
        outcome.failure
        for outcome in outcomes
        if outcome.failure and outcome.disposition is not Disposition.UNKNOWN
    )
    if failures:
        yield "No answer: " + ", ".join(f"{count} {flag}" for flag, count in failures.items())


def _format_comparison(verdict: Verdict) -> Iterator[str]:
    comparison = verdict.comparison
    measures = {"score": (comparison.scores, 1), "bits per byte": (comparison.bits, 3)} if comparison else {}
    for name, (measure, digits) in measures.items():
        if measure:
            change, interval = measure.overall, measure.overall.interval
            yield (
                f"Against the baseline, {name}: {change.base:.{digits}f} -> {change.head:.{digits}f} "
                f"(95% of the change: {interval.low:+.{digits}f} to {interval.high:+.{digits}f}, {change.pair_count} pairs)"
            )
    for pair in comparison.worsened_pairs[:MAX_WORSE_CASES] if comparison else ():
        yield f"  worse: {pair.slot} {pair.base:.1f} -> {pair.head:.1f}"


def _format_findings(verdict: Verdict) -> Iterator[str]:
    printed_codes = set()
    for violation in verdict.violations[:MAX_VIOLATIONS]:
        if violation.code not in printed_codes:
            printed_codes.add(violation.code)
            yield f"{violation.code}: {violation.message}"
        if not violation.is_private:
            yield f"  {describe_evidence(violation)}"
    for flag, count in Counter(flag for outcome in verdict.outcomes for flag in outcome.anomalies).items():
        yield f"Anomaly: {flag} in {count} cases"
    yield from (f"Note: {note.message}" for note in verdict.notes if note.code != "missing_file")
