import pytest

from tests.prompt_bank.scoring import wrong_answers

SEEDS = pytest.mark.parametrize(
    "seeds", [range(4), pytest.param(range(200), marks=pytest.mark.slow)], ids=["few", "many"]
)


@SEEDS
@pytest.mark.parametrize("strategy", wrong_answers.NULL_STRATEGIES)
def test_null_strategy_has_low_score_and_pass_rate(strategy, seeds):
    mean_score, pass_rate = wrong_answers.evaluate_null_strategy(strategy, seeds)
    assert mean_score <= 25
    assert pass_rate < 0.03


@SEEDS
@pytest.mark.parametrize("corrupt", [wrong_answers.iter_changed_answers, wrong_answers.iter_swapped_answers])
def test_corrupted_reference_is_detected(corrupt, seeds):
    by_area = wrong_answers.evaluate_corruption(corrupt, seeds)
    assert len(by_area) == 3
    for area, decisions in by_area.items():
        assert wrong_answers.compute_detection_rate(decisions) >= 0.99, area
