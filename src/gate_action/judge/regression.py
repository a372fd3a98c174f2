"""Paired comparison of a run with its baseline, on scores and on reference answer likelihoods."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from gate_action.formats.baseline import BaseAnswer
from gate_action.formats.regression_policy import RegressionPolicy
from gate_action.judge.statistics import Interval, PairedMean
from prompt_bank.case import Case, FocusArea
from prompt_bank.scoring import ScoringRules, score_answer, score_failure

# Fraction of `false_positive_rate` for each of the two overall tests. The per-area tests split the remainder.
_OVERALL_SHARE = 0.4
_AREA_SHARE = (1 - 2 * _OVERALL_SHARE) / (2 * len(FocusArea))


@dataclass(frozen=True)
class _Scale:
    name: str
    unit: str
    digits: int
    worsening_sign: int
    """1 if an increase is a regression, -1 if a decrease is."""
    min_spread: float
    max_change: float


_SCORE_SCALE = _Scale("the score", "points", digits=1, worsening_sign=-1, min_spread=10, max_change=100)
_BITS_SCALE = _Scale(
    "the cost of the reference answers",
    "bits per byte",
    digits=3,
    worsening_sign=1,
    min_spread=0.005,
    max_change=math.inf,
)


@dataclass(frozen=True, slots=True)
class PairedValue:
    slot: str
    family: str
    focus_area: FocusArea
    base: float
    head: float
    weight: float = 1


@dataclass(frozen=True, slots=True)
class MeanChange:
    base: float
    head: float
    interval: Interval
    """The 95% confidence interval of `head - base`."""
    pair_count: int
    is_regression: bool
    """Whether the worsening exceeds the margin, at the significance set by `false_positive_rate`."""


@dataclass(frozen=True)
class MetricComparison:
    overall: MeanChange
    areas: dict[FocusArea, MeanChange]


@dataclass(frozen=True)
class Comparison:
    scores: MetricComparison | None
    """Higher is better."""
    bits: MetricComparison | None
    """Bits per byte of the reference answers: lower is better. None when model and template are unchanged."""
    pairs: tuple[PairedValue, ...]

    @property
    def worsened_pairs(self) -> list[PairedValue]:
        return sorted(
            (pair for pair in self.pairs if pair.head < pair.base), key=lambda pair: pair.head - pair.base
        )

    def list_regressions(self) -> Iterator[str]:
        for metric, scale in ((self.scores, _SCORE_SCALE), (self.bits, _BITS_SCALE)):
            if metric and any(change.is_regression for change in (metric.overall, *metric.areas.values())):
                yield _describe_regression(metric, scale)


def _compute_min_worsening(interval: Interval, scale: _Scale) -> float:
    return min(scale.worsening_sign * interval.low, scale.worsening_sign * interval.high)


def _describe_regression(metric: MetricComparison, scale: _Scale) -> str:
    overall, spec = metric.overall.interval, f"+.{scale.digits}f"
    areas = [
        area for area, change in metric.areas.items() if _compute_min_worsening(change.interval, scale) > 0
    ]
    areas.sort(key=lambda area: -scale.worsening_sign * metric.areas[area].interval.mean)
    return (
        f"worse than the baseline: {scale.name} changed by {overall.mean:{spec}} {scale.unit} "
        f"(95%: {overall.low:{spec}} to {overall.high:{spec}}), in {', '.join(areas) or 'no single focus area'}"
    )


def get_family_id(case: Case) -> str:
    return case.template_id or case.paraphrase_of or case.case_id


def score_base_answer(case: Case, answer: BaseAnswer, rules: ScoringRules) -> float:
    """Rescore the base's `answer`, so that base and head use the same scorer and `rules`."""
    if answer.failure:
        return score_failure(case, answer.failure, rules).score
    return score_answer(case, answer.output.decode(errors="replace"), rules).score


def compare_pairs(
    scores: Sequence[PairedValue], bits: Sequence[PairedValue], policy: RegressionPolicy
) -> Comparison:
    rate = policy.false_positive_rate
    return Comparison(
        scores=_compare_metric(scores, _SCORE_SCALE, policy.score_margin, rate),
        bits=_compare_metric(bits, _BITS_SCALE, policy.bits_margin, rate),
        pairs=tuple(scores),
    )


def _compare_metric(
    pairs: Sequence[PairedValue], scale: _Scale, margin: float, rate: float
) -> MetricComparison | None:
    def compute_mean_change(sample: Sequence[PairedValue], rate_fraction: float) -> MeanChange:
        weights = [pair.weight for pair in sample]
        difference = PairedMean.from_differences(
            [(pair.family, pair.head - pair.base) for pair in sample], scale.min_spread, weights
        )
        test_interval = difference.compute_interval(tail=rate * rate_fraction)
        return MeanChange(
            base=fmean([pair.base for pair in sample], weights),
            head=fmean([pair.head for pair in sample], weights),
            interval=difference.compute_interval().clamp(scale.max_change),
            pair_count=len(sample),
            is_regression=_compute_min_worsening(test_interval, scale) > margin,
        )

    if not pairs:
        return None
    areas = {area: [pair for pair in pairs if pair.focus_area is area] for area in FocusArea}
    return MetricComparison(
        compute_mean_change(pairs, _OVERALL_SHARE),
        {area: compute_mean_change(sample, _AREA_SHARE) for area, sample in areas.items() if sample},
    )
