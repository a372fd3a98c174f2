"""Builds one report row per case. Holdout text is included only in the private report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from gate_action.formats.decisions import Disposition
from gate_action.judge.generation_checks import decode_text
from gate_action.judge.verdict import Outcome
from gate_action.reporting.causes import Causes
from gate_action.storage.run_result import RunResult
from gate_core.compact import LazySequence
from prompt_bank.case import FocusArea, Pool, Tier


class CaseStatus(StrEnum):
    INVALID = "invalid"
    FAIL = "fail"
    REVIEW = "review"
    PASS = "pass"  # noqa: S105
    UNFINISHED = "unfinished"


_STATUS_BY_DECISION = {
    "invalid_due_to_integrity": CaseStatus.INVALID,
    "fail": CaseStatus.FAIL,
    "needs_review": CaseStatus.REVIEW,
    "pass": CaseStatus.PASS,
}


@dataclass(frozen=True, slots=True)
class MetricRow:
    name: str
    passed: bool
    value: float | bool | None = None
    threshold: float | None = None
    reason: str = ""


@dataclass(frozen=True, slots=True)
class CaseTexts:
    prompt: str
    answer: str
    detail: str
    reference: str | None
    family: str | None


@dataclass(frozen=True, slots=True)
class BaselineCell:
    answer: str
    failure: str | None
    score: float | None
    """None if the case is excluded from the comparison."""


@dataclass(frozen=True, slots=True)
class CaseRow:
    id: str
    pool: Pool
    area: FocusArea
    tier: Tier
    status: CaseStatus
    score: float | None
    is_blocking: bool
    """Whether the case causes a verdict other than pass."""
    failure: str | None
    flags: tuple[str, ...]
    base: BaselineCell | None
    reviews: tuple[str, ...]
    _outcome: Outcome = field(repr=False)
    _is_disclosed: bool

    @property
    def metrics(self) -> Iterator[MetricRow]:
        for name, metric in self._outcome.result.metrics.items() if self._outcome.result else ():
            if self._is_disclosed:
                yield MetricRow(name, metric.passed, metric.value, metric.threshold, metric.reason)
            else:
                yield MetricRow(name, metric.passed)

    @property
    def texts(self) -> CaseTexts | None:
        if not self._is_disclosed:
            return None
        case, answer = self._outcome.slot.plaintext_case, decode_text(self._outcome.output)
        return CaseTexts(case.prompt, answer, self._outcome.detail, case.reference, case.template_id)

    @property
    def change(self) -> float | None:
        if self.score is None or not self.base or self.base.score is None:
            return None
        return self.score - self.base.score

    @property
    def failed_metrics(self) -> list[MetricRow]:
        """The failed metrics, with hard failures first."""
        failed = [] if self.failure else [metric for metric in self.metrics if not metric.passed]
        return sorted(failed, key=lambda metric: metric.name not in self.flags)


def build_case_rows(result: RunResult, causes: Causes, *, private: bool) -> Sequence[CaseRow]:
    """Return the rows with blocking cases first, then by largest regression, then by lowest score.

    A smoke case sorts first if it is blocking and last otherwise, because its score is not gating.
    """
    baseline, comparison = result.plan.manifest.baseline, result.verdict.comparison
    base_scores = {pair.slot: pair.base for pair in comparison.pairs} if comparison else {}

    def build_row(outcome: Outcome) -> CaseRow:
        slot, is_known = outcome.slot, outcome.disposition is not Disposition.UNKNOWN
        is_disclosed = private or not slot.pool.is_holdout
        base = baseline.answers.get(slot.id) if baseline and is_disclosed else None
        cell = (
            BaselineCell(decode_text(base.output), base.failure, base_scores.get(slot.id)) if base else None
        )
        return CaseRow(
            id=slot.id,
            pool=slot.pool,
            area=slot.focus_area,
            tier=slot.difficulty_tier,
            status=_STATUS_BY_DECISION[outcome.decision] if is_known else CaseStatus.UNFINISHED,
            score=outcome.result.score if outcome.result else None,
            is_blocking=slot.id in causes.slots,
            failure=outcome.failure,
            flags=(*outcome.fatal_flags, *outcome.review_flags) if is_known else (),
            base=cell,
            reviews=outcome.review_result.messages if outcome.review_result else (),
            _outcome=outcome,
            _is_disclosed=is_disclosed,
        )

    outcomes = sorted(result.verdict.outcomes, key=lambda outcome: _get_sort_key(build_row(outcome)))
    return LazySequence(build_row, outcomes)


def _get_sort_key(row: CaseRow) -> tuple[float, ...]:
    return (
        not row.is_blocking,
        row.status is CaseStatus.UNFINISHED,
        (row.pool is Pool.SMOKE) != row.is_blocking,
        min(row.change or 0, 0),
        row.score or 0,
    )
