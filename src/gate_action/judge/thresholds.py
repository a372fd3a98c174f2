"""Checks a pool's scores against the policy's thresholds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from collections.abc import Set as AbstractSet
from statistics import fmean

from gate_action.formats.policy import Thresholds
from gate_action.judge.verdict import Outcome
from prompt_bank.case import FocusArea, Pool
from prompt_bank.scoring import HARD_FAILURE_KINDS, CaseScore

_JSON_METRICS = frozenset({"json_parse", "schema_valid"})


def select_scored_outcomes(outcomes: Iterable[Outcome], pools: Sequence[Pool]) -> list[Outcome]:
    """Return the scored outcomes in `pools`, except mutated cases. A case without an answer scores 0."""
    return [o for o in outcomes if o.result and o.slot.pool in pools and not o.slot.mutation_of]


def get_result(outcome: Outcome) -> CaseScore:
    assert outcome.result
    return outcome.result


def compute_mean_score(outcomes: Sequence[Outcome]) -> float:
    return fmean(get_result(outcome).score for outcome in outcomes) if outcomes else 0.0


def group_by_area(outcomes: Iterable[Outcome]) -> dict[FocusArea, list[Outcome]]:
    areas = defaultdict(list)
    for outcome in outcomes:
        areas[outcome.slot.focus_area].append(outcome)
    return {area: areas[area] for area in FocusArea if area in areas}


def has_failed_metric(outcome: Outcome, metrics: AbstractSet[str]) -> bool:
    """Whether any of `metrics` failed. A case without an answer fails all of its metrics."""
    result = get_result(outcome)
    return not metrics.isdisjoint(result.metrics if outcome.failure else result.fatal_flags)


def iter_rate_rules(
    outcomes: Sequence[Outcome], limits: Thresholds
) -> Iterator[tuple[str, float, list[tuple[Outcome, bool]]]]:
    """Yield (claim, minimum rate, (outcome, passed) pairs) for each rate rule that applies to some outcome."""
    rules = (
        ("JSON is valid", _JSON_METRICS, limits.json_valid_rate, None),
        ("reasoning is right", {"answer_match"}, limits.reasoning_right_rate, FocusArea.SHORT_REASONING),
        ("protected facts are kept", {"protected_facts"}, limits.protected_facts_rate, FocusArea.REWRITING),
    )
    for claim, metrics, minimum_rate, area in rules:
        results = [
            (outcome, not (outcome.is_rejected or has_failed_metric(outcome, metrics)))
            for outcome in outcomes
            if (area is None or _is_in_area(outcome, area))
            and not metrics.isdisjoint(get_result(outcome).metrics)
        ]
        if results:
            yield claim, minimum_rate, results


def iter_missed_thresholds(pool: Pool, outcomes: Sequence[Outcome], limits: Thresholds) -> Iterator[str]:
    if not outcomes:
        yield f"{pool} has no scored case"
        return
    if (overall := compute_mean_score(outcomes)) < limits.overall:
        yield f"{pool} scores {_format_rounded_down(overall)} overall, under {limits.overall:g}"
    for area, area_outcomes in group_by_area(outcomes).items():
        if (score := compute_mean_score(area_outcomes)) < limits.each_area:
            yield f"{pool} scores {_format_rounded_down(score)} on {area}, under {limits.each_area:g}"
    for claim, minimum_rate, applicable in iter_rate_rules(outcomes, limits):
        pass_count = sum(has_passed for _, has_passed in applicable)
        if pass_count / len(applicable) < minimum_rate:
            yield f"{claim} in {pass_count} of {len(applicable)} {pool} cases, under {minimum_rate:.0%}"
    for key, (description, has_error) in get_count_rules(pool).items():
        if (error_count := sum(map(has_error, outcomes))) > getattr(limits, key):
            yield f"{error_count} {pool} answers {description}, over the limit of {getattr(limits, key)}"


def get_count_rules(pool: Pool) -> dict[str, tuple[str, Callable[[Outcome], bool]]]:
    """Map each `max_*` threshold key of `pool` to the description and predicate of the error that it limits."""
    rules: dict[str, tuple[str, Callable[[Outcome], bool]]] = {
        "max_contradictions": ("contradict their source", _has_contradiction),
        "max_malformed": ("are malformed", _is_malformed),
    }
    if pool is Pool.SEALED:
        rules["max_sealed_echo_or_repetition"] = ("echo or repeat", _has_echo_or_repetition)
    return rules


def _format_rounded_down(score: float) -> str:
    """Round down, so that a failing `score` never prints as equal to the threshold."""
    return f"{int(score * 10) / 10:.1f}"


def _is_in_area(outcome: Outcome, area: FocusArea) -> bool:
    return outcome.slot.plaintext_case.scoring_area is area


def _has_contradiction(outcome: Outcome) -> bool:
    return _is_in_area(outcome, FocusArea.SUMMARIZATION) and has_failed_metric(outcome, {"contradictions"})


def _is_malformed(outcome: Outcome) -> bool:
    metrics = HARD_FAILURE_KINDS["malformed_output"]
    if not _is_in_area(outcome, FocusArea.MALFORMED_OUTPUT_DETECTION):
        # Here invalid JSON counts toward `json_valid_rate`, which `max_malformed = 0` would override.
        metrics = metrics - _JSON_METRICS
    return has_failed_metric(outcome, metrics)


def _has_echo_or_repetition(outcome: Outcome) -> bool:
    return has_failed_metric(outcome, HARD_FAILURE_KINDS["echo"] | HARD_FAILURE_KINDS["repetition"])
