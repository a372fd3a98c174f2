"""The accuracy figures of docs/benchmarks.md.

Usage, from the repository's root: python -m benchmarks.scoring_accuracy [SEEDS]
"""

import sys

from tests.prompt_bank.scoring import public_datasets, wrong_answers
from tests.support import SHARED

DATA = SHARED / "data"


def print_bank_figures(seeds: range) -> None:
    for strategy in wrong_answers.NULL_STRATEGIES:
        mean, passed = wrong_answers.evaluate_null_strategy(strategy, seeds)
        print(f"{strategy}: mean score {mean:.1f}, {passed:.2%} pass")
    for corrupt in (wrong_answers.iter_changed_answers, wrong_answers.iter_swapped_answers):
        for hide in (False, True):
            print(corrupt.__name__, "without the reference" if hide else "with the reference")
            for area, decisions in wrong_answers.evaluate_corruption(
                corrupt, seeds, hide_reference=hide
            ).items():
                print(
                    f"  {area}: {wrong_answers.compute_detection_rate(decisions):.2%} of {decisions.total():,} detected"
                )


def print_public_dataset_figures() -> None:
    print("JSONTestSuite, judged differently:", *public_datasets.find_json_test_suite_mismatches(DATA))
    for name, counts in (
        ("GSM8K matched", public_datasets.evaluate_gsm8k(DATA)),
        ("SummEdits flagged", public_datasets.evaluate_summedits(DATA)),
    ):
        for label, kind in ((True, "right"), (False, "wrong")):
            print(
                f"{name}: {counts[label, True]} {kind} ones, {public_datasets.compute_positive_rate(counts, label):.1%}"
            )
    print(
        f"REALSumm agreement: {public_datasets.compute_accuracy(public_datasets.evaluate_realsumm(DATA)):.1%}"
    )


if __name__ == "__main__":
    print_bank_figures(range(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
    if DATA.is_dir():
        print_public_dataset_figures()
