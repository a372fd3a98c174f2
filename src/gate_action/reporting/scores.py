"""Scores and pass rates by pool and area, with confidence intervals, thresholds and baseline values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate_action.judge.decision import has_quality_claim
from gate_action.judge.regression import Comparison, MeanChange, MetricComparison, get_family_id
from gate_action.judge.statistics import Interval, compute_wilson_interval
from gate_action.judge.thresholds import get_result, group_by_area, iter_rate_rules, select_scored_outcomes
from gate_action.judge.verdict import Outcome
from gate_action.storage.run_result import RunResult
from prompt_bank.case import Pool

OVERALL = "overall"
_BITS_DESCRIPTION = "Negative log-likelihood of the reference answers. Lower is better."


@dataclass(frozen=True, slots=True)
class AreaRow:
    name: str
    case_count: int
    pass_count: int
    score: Interval
    pass_rate: Interval
    threshold: float
    base: float | None

    @property
    def is_below_threshold(self) -> bool:
        return self.score.mean < self.threshold


@dataclass(frozen=True, slots=True)
class RuleRow:
    title: str
    case_count: int
    pass_count: int
    rate: Interval
    threshold: float

    @property
    def is_below_threshold(self) -> bool:
        return self.rate.mean < self.threshold


@dataclass(frozen=True, slots=True)
class PoolScores:
    pool: Pool
    is_gating: bool
    rows: list[AreaRow]
    rules: list[RuleRow]


@dataclass(frozen=True, slots=True)
class ChangeRow:
    name: str
    change: MeanChange
    trend: str
    """`regression`, `accepted regression`, or `worse` or `better` if the 95% interval excludes zero."""


@dataclass(frozen=True, slots=True)
class ChangeTable:
    title: str
    description: str
    digits: int
    margin: float
    """The signed change beyond which a result is a regression."""
    rows: list[ChangeRow]

    @property
    def half_width(self) -> float:
        """Half the axis range. Wide area intervals are clipped, so that they do not compress the others."""
        overall = self.rows[0].change.interval
        bounds = [abs(bound) for bound in (overall.low, overall.high) if math.isfinite(bound)]
        means = [abs(row.change.interval.mean) for row in self.rows]
        min_width = max(*bounds, *means, 2 * abs(self.margin), 10.0**-self.digits)
        decade = 10.0 ** math.floor(math.log10(min_width))
        return next(step * decade for step in (1, 2, 5, 10) if step * decade >= min_width)


def iter_pool_scores(result: RunResult) -> Iterator[PoolScores]:
    """Yield the gating pools first, and nothing for a quarantined run, whose scores are invalid."""
    manifest, verdict = result.plan.manifest, result.verdict
    if verdict.violations:
        return
    thresholds, gating_pools = manifest.policy.thresholds, manifest.dataset.deciding_pools
    for pool in sorted(manifest.dataset.pools, key=lambda pool: pool not in gating_pools):
        outcomes = select_scored_outcomes(verdict.outcomes, [pool])
        if pool is Pool.SMOKE or not outcomes:
            continue
        metric = verdict.comparison.scores if verdict.comparison and pool is Pool.PUBLIC_DEV else None
        changes = _get_changes_by_area(metric) if metric else {}
        rows = [_build_area_row(OVERALL, outcomes, thresholds.overall, changes)]
        for area, area_outcomes in group_by_area(outcomes).items():
            rows.append(_build_area_row(area, area_outcomes, thresholds.each_area, changes))
        rules = [_build_rule_row(*rule) for rule in iter_rate_rules(outcomes, thresholds)]
        yield PoolScores(pool, pool in gating_pools and has_quality_claim(manifest), rows, rules)


def _build_rule_row(title: str, threshold: float, results: Sequence[tuple[Outcome, bool]]) -> RuleRow:
    samples = [(get_family_id(outcome.slot.plaintext_case), passed) for outcome, passed in results]
    pass_count = sum(passed for _, passed in results)
    return RuleRow(title, len(results), pass_count, compute_wilson_interval(samples), threshold)


def _build_area_row(
    name: str, outcomes: Sequence[Outcome], threshold: float, changes: dict[str, MeanChange]
) -> AreaRow:
    results = [(get_family_id(outcome.slot.plaintext_case), get_result(outcome)) for outcome in outcomes]
    passes = [(family, float(result.decision == "pass")) for family, result in results]
    return AreaRow(
        name=name,
        case_count=len(results),
        pass_count=round(sum(passed for _, passed in passes)),
        score=compute_wilson_interval([(family, result.score) for family, result in results], top=100),
        pass_rate=compute_wilson_interval(passes),
        threshold=threshold,
        base=changes[name].base if name in changes else None,
    )


def build_change_tables(result: RunResult, comparison: Comparison) -> list[ChangeTable]:
    policy = result.plan.manifest.policy.regression
    regression_label = "accepted regression" if result.verdict.acceptances else "regression"
    tables = []
    if comparison.scores:
        rows = _build_change_rows(comparison.scores, regression_label, worse_sign=-1)
        tables.append(ChangeTable("Score", "Higher is better.", 1, -policy.score_margin, rows))
    if comparison.bits:
        rows = _build_change_rows(comparison.bits, regression_label, worse_sign=1)
        tables.append(ChangeTable("Bits per byte", _BITS_DESCRIPTION, 3, policy.bits_margin, rows))
    return sorted(tables, key=lambda table: all(row.trend != regression_label for row in table.rows))


def _get_changes_by_area(metric: MetricComparison) -> dict[str, MeanChange]:
    return {OVERALL: metric.overall, **{area.value: change for area, change in metric.areas.items()}}


def _build_change_rows(metric: MetricComparison, regression_label: str, worse_sign: int) -> list[ChangeRow]:
    def get_trend(change: MeanChange) -> str:
        low, high = sorted((worse_sign * change.interval.low, worse_sign * change.interval.high))
        if change.is_regression:
            return regression_label
        return "worse" if low > 0 else "better" if high < 0 else ""

    changes = _get_changes_by_area(metric)
    return [ChangeRow(name, change, get_trend(change)) for name, change in changes.items()]
