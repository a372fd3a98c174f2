import pytest

from tests.prompt_bank.scoring.support import build_case, score_output

CASE = build_case("repeated_token_detection", "Write on rain.", nuggets=["rain"])


def build_text(length, repeat_count):
    """Return `length` words that contain `repeat_count` repeated bigrams."""
    words = [f"w{index}" for index in range(length - repeat_count - 2)]
    return " ".join(["rain", *words, *words[: repeat_count + 1]])


@pytest.mark.parametrize("unit", ["go ", "go", "Go, ", "!", "a", "🙂 ", "雨", "<pad>", "go\n"])
def test_run_of_eight_identical_tokens_is_fatal(unit):
    assert score_output(CASE, f"The rain fell: {unit * 7}").metrics["identical_run"].passed
    assert "identical_run" in score_output(CASE, f"The rain fell: {unit * 8}").fatal_flags


@pytest.mark.parametrize("text", ["$100000000.", "|------------|----------|", "\n----------\n"])
def test_zeros_and_table_separators_are_exempt_from_run_limit(text):
    assert score_output(CASE, f"The rain cost {text}").metrics["identical_run"].passed


def test_run_of_forty_digits_is_fatal():
    assert "identical_run" in score_output(CASE, f"The rain cost {'1' * 40}").fatal_flags


@pytest.mark.parametrize(("repeat_count", "decision"), [(3, "pass"), (4, "needs_review"), (5, "fail")])
def test_repeated_bigram_thresholds_determine_decision(repeat_count, decision):
    result = score_output(CASE, build_text(21, repeat_count))
    assert (result.metrics["repeated_bigram_ratio"].value, result.decision) == (repeat_count / 20, decision)


def test_short_repetitive_output_needs_review():
    assert score_output(CASE, build_text(19, 5)).decision == "pass"
    assert score_output(CASE, "The rain is wet. " * 4).review_flags == ("repeated_bigram_ratio",)


def test_distinct_2_applies_only_above_forty_words():
    assert score_output(CASE, "The rain is wet. " * 10).metrics["distinct_2"].passed
    result = score_output(CASE, "The rain is wet. " * 11)
    assert "distinct_2" in result.fatal_flags
    assert "distinct_2" in result.review_flags
