import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.regression_policy import RegressionPolicy
from gate_action.judge.regression import PairedValue, compare_pairs
from gate_action.judge.statistics import PairedMean, compute_t_quantile, compute_wilson_interval
from prompt_bank.case import FocusArea

AREAS = list(FocusArea)


@pytest.mark.parametrize(
    ("probability", "degrees_of_freedom", "expected"),
    [(0.975, 1, 12.706), (0.975, 2, 4.303), (0.975, 5, 2.571), (0.995, 10, 3.169), (0.975, 19, 2.093)],
)
def test_t_quantile_matches_reference_table(probability, degrees_of_freedom, expected):
    assert compute_t_quantile(probability, degrees_of_freedom) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("value", "low", "high"), [(0, 0, 0.2775), (1, 0.7225, 1)])
def test_wilson_interval_has_nonzero_width_at_zero_and_one(value, low, high):
    interval = compute_wilson_interval([(str(family), value) for family in range(10)])
    assert (interval.low, interval.high) == pytest.approx((low, high), abs=1e-4)


@given(st.lists(st.floats(0, 100), min_size=1, max_size=20), st.integers(2, 9))
def test_duplicating_cases_within_families_does_not_narrow_interval(scores, copy_count):
    samples = [(str(family), score) for family, score in enumerate(scores)]
    first, repeated = (
        compute_wilson_interval(samples, 100),
        compute_wilson_interval(samples * copy_count, 100),
    )
    assert 0 <= first.low <= first.mean <= first.high <= 100
    assert (repeated.low, repeated.high) == pytest.approx((first.low, first.high), abs=1e-6)
    assert PairedMean.from_differences(samples * copy_count, 1).standard_error == pytest.approx(
        PairedMean.from_differences(samples, 1).standard_error
    )


def test_single_family_gives_unbounded_interval():
    assert PairedMean.from_differences([("a", -90), ("a", -95)], 10).compute_interval().high == math.inf


def simulate_pairs(rng, case_count, family_count, score_drop):
    """Simulate two models with equal mean pass probability and noise correlated within each family."""
    family_effects = [(rng.random(), rng.gauss(0, 0.15)) for _ in range(family_count)]

    def sample_score(pass_probability):
        return 100 if rng.random() < pass_probability else rng.uniform(0, 40)

    pairs = []
    for index in range(case_count):
        pass_probability, shift = family_effects[family := index % family_count]
        pairs.append(
            PairedValue(
                str(index),
                str(family),
                AREAS[family % 10],
                sample_score(pass_probability - shift),
                sample_score(pass_probability + shift) - score_drop,
            )
        )
    return pairs


@pytest.mark.parametrize(("case_count", "family_count"), [(20, 20), (80, 48)])
def test_false_positive_rate_for_equal_models_is_at_most_one_percent(case_count, family_count):
    rng, policy = random.Random(1), RegressionPolicy(score_margin=0)
    failure_count = sum(
        any(compare_pairs(simulate_pairs(rng, case_count, family_count, 0), [], policy).list_regressions())
        for _ in range(600)
    )
    assert failure_count <= 6


def test_regression_is_reported_with_focus_areas_and_improvement_is_not():
    def build_pairs(base, head):
        changed_areas = (
            FocusArea.REWRITING,
            FocusArea.SUMMARIZATION,
            FocusArea.GREETING_CHAT,
            FocusArea.JSON_GENERATION,
        )
        return [
            PairedValue(
                f"{area}{index}", f"{area}{index}", area, base, head if area in changed_areas else base
            )
            for area in AREAS
            for index in range(4)
        ]

    (reason,) = compare_pairs(build_pairs(90, 20), [], RegressionPolicy()).list_regressions()
    assert "rewriting" in reason
    assert "short_reasoning" not in reason
    assert not any(compare_pairs(build_pairs(20, 90), [], RegressionPolicy()).list_regressions())
    assert any(compare_pairs([], build_pairs(1.0, 1.5), RegressionPolicy()).list_regressions())
    assert not any(compare_pairs([], build_pairs(1.5, 1.0), RegressionPolicy()).list_regressions())
    assert not any(compare_pairs([], build_pairs(1.0, 1.005), RegressionPolicy()).list_regressions())


def test_short_reference_noise_does_not_mask_long_reference_regression():
    rng = random.Random(2)
    long_pairs = [
        PairedValue("", f"long{index}", AREAS[index % 10], 1.0, 1.06 + rng.gauss(0, 0.04), weight=100)
        for index in range(36)
    ]
    short_pairs = [
        PairedValue("", f"short{index}", AREAS[index % 10], 7.0, 7.0 + rng.gauss(0, 1), weight=2)
        for index in range(12)
    ]
    assert any(compare_pairs([], long_pairs + short_pairs, RegressionPolicy()).list_regressions())


@pytest.mark.parametrize("head_scores", [[0], [0, 100], [0, 5, 10]])
def test_score_difference_interval_is_clamped_to_score_range(head_scores):
    pairs = [
        PairedValue(str(index), str(index), AREAS[0], 100, head) for index, head in enumerate(head_scores)
    ]
    interval = compare_pairs(pairs, [], RegressionPolicy()).scores.overall.interval
    assert -100 == interval.low <= interval.mean < interval.high <= 100
