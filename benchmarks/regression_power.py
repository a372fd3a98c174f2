"""Measures the regression test's false positive rate, and the score drop that it detects with 80% power.

Usage: python benchmarks/regression_power.py
"""

import random

from gate_action.formats.regression_policy import RegressionPolicy
from gate_action.judge.regression import PairedValue, compare_pairs
from prompt_bank.case import FocusArea

AREAS = list(FocusArea)
TRIALS = 2000


def sample_score(rng: random.Random) -> float:
    """Simulate a weak model: half of the scores are 0, the rest uniform in [10, 100]."""
    return rng.choice([0, rng.uniform(10, 100)])


def estimate_failure_rate(cases: int, families: int, changed: float, drop: float, trials: int) -> float:
    """Resample the fraction `changed` of the scores, subtract `drop`, and count the failed trials."""
    rng, failures = random.Random(0), 0
    for _ in range(trials):
        pairs = []
        for number in range(cases):
            base, family = sample_score(rng), number % families
            head = sample_score(rng) if rng.random() < changed else base
            pairs.append(PairedValue(str(number), str(family), AREAS[family % len(AREAS)], base, head - drop))
        failures += any(compare_pairs(pairs, [], RegressionPolicy()).list_regressions())
    return failures / trials


def main() -> None:
    print("cases  answers changed  equal models fail  drop found 80% of the time")
    for cases, families in ((20, 20), (80, 48)):
        for changed in (0.25, 1):
            detectable_drop = next(
                d for d in range(4, 100, 2) if estimate_failure_rate(cases, families, changed, d, 100) >= 0.8
            )
            false_positive_rate = estimate_failure_rate(cases, families, changed, 0, TRIALS)
            print(f"{cases:5}  {changed:15.0%}  {false_positive_rate:17.2%}  {detectable_drop} points")


if __name__ == "__main__":
    main()
