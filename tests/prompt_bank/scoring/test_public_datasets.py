import pytest

from tests.conftest import SHARED
from tests.prompt_bank.scoring import public_datasets

DATA = SHARED / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public test data is not available")


def test_json_test_suite_differs_only_on_duplicate_keys():
    assert public_datasets.find_json_test_suite_mismatches(DATA) == [
        "y_object_duplicated_key.json",
        "y_object_duplicated_key_and_value.json",
    ]


def test_gsm8k_has_no_false_positives_and_high_recall():
    counts = public_datasets.evaluate_gsm8k(DATA)
    assert public_datasets.compute_positive_rate(counts, label=False) == 0
    assert public_datasets.compute_positive_rate(counts, label=True) >= 0.97


def test_summedits_flag_rates_meet_thresholds():
    counts = public_datasets.evaluate_summedits(DATA)
    assert public_datasets.compute_positive_rate(counts, label=False) >= 0.35
    assert public_datasets.compute_positive_rate(counts, label=True) <= 0.03


def test_realsumm_accuracy_meets_threshold():
    assert public_datasets.compute_accuracy(public_datasets.evaluate_realsumm(DATA)) >= 0.79
