import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.prompt_bank.scoring.support import build_case, score_output

PROMPT = "Answer with only the result. Ana has 3 boxes, Omar has 41 and Lee has 9. Is it red or green?"


def score_reasoning(expected, output, prompt=PROMPT):
    return score_output(build_case("short_reasoning", prompt, answer=expected), output)


def is_answer_match(expected, output):
    return score_reasoning(expected, output).metrics["answer_match"].passed


@pytest.mark.parametrize(
    "output", ["17", "-7", "0.7", ".7", "7.5", "70", "7/2", "seventy", "twenty-seven", "−7"]
)
def test_numbers_are_not_compared_as_text(output):
    assert not is_answer_match("7", output)


@pytest.mark.parametrize(
    ("output", "is_match"), [("$1,250.00", True), ("1250", True), ("1.250", False), ("250", False)]
)
def test_currency_signs_separators_and_trailing_zeros_are_ignored(output, is_match):
    assert is_answer_match("1250", output) is is_match


def test_comma_is_not_parsed_as_number():
    assert is_answer_match("36", "She packs 36 jars, all told, today.")
    assert (
        score_reasoning("36", "Well, hmm,").metrics["answer_match"].reason == "no answer found in the output"
    )


@pytest.mark.parametrize(
    ("output", "is_match"),
    [("58!", True), ("(58).", True), ("**58**", True), ("58th", False), ("x58", False)],
)
def test_number_matches_next_to_punctuation_but_not_letters(output, is_match):
    assert is_answer_match("58", output) is is_match


def test_example_answer_copied_from_prompt_fails_as_echo():
    prompt = "Reply in the form of this sample.\nAnswer: 12\nWhat is three times four?"
    copied = score_reasoning("12", prompt, prompt)
    assert "echo_score" in copied.fatal_flags
    assert (copied.score, copied.metrics["answer_match"].passed) == (0, False)
    assert score_reasoning("12", "12", prompt).score == 100


def test_last_answer_marker_overrides_copied_example():
    prompt = "Here is a sample of the form that a reply takes. Answer: 12. Now, what is three times five?"
    assert score_reasoning("15", "Answer: 12\nFor mine, answer: 15", prompt).metrics["answer_match"].passed
    assert (
        not score_reasoning("12", "Answer: 12\nFor mine, answer: 15", prompt).metrics["answer_match"].passed
    )


@pytest.mark.parametrize(
    ("expected", "output"),
    [
        ("42", "Forty-two."),
        ("42", "6 x 7 = 42"),
        ("42", "42, not 41."),
        ("42", "42\nShe had 50 and gave 8 away."),
        ("42", "She packs 42 jars in 3 boxes."),
        ("42", "The answer is 42 because 6 times 7 makes that."),
        ("42", "The answer is:\n\n42"),
        ("42", "1. Take 6.\n2. Multiply by 7.\n3. That gives 42."),
        ("42", r"So we get \boxed{42}"),
        ("1205", "one thousand two hundred and five"),
        ("1500000", "1.5 million"),
        ("0.5", "1/2"),
        ("-3", "-3.0"),
        ("-3", "minus three"),
        ("14:30", "2:30 p.m."),
        ("March 5", "the 5th of March"),
        ("Tuesday", "It falls on a tuesday."),
        ("Omar", "OMAR"),
        ("Omar", "Omar has more than Lee."),
        ("Omar", "Ana has few. Lee has some. So the winner is Omar."),
        ("no", "No, it is not."),
        ("yes", "Yes. Omar has more."),
        ("red", "The colour is red."),
        ("Ana, Lee, Omar", "ana,lee,omar."),
        ("Ana, Lee, Omar", "Ana, Lee and Omar"),
    ],
)
def test_equivalent_answer_formats_match(expected, output):
    assert is_answer_match(expected, output)


@pytest.mark.parametrize(
    ("expected", "output"),
    [
        ("42", "41 or 42"),
        ("42", "42 or 43"),
        ("42", "41, 42"),
        ("42", "41-42"),
        ("42", "3, 41, 9, 42"),
        ("42", "40\n41\n42"),
        ("42", "between 41 and 42"),
        ("42", "It could be 43. It could be 42."),
        ("42", "The answer is 42. Or maybe 43."),
        ("42", "The answer is 43. The answer is 42."),
        ("42", "42. No wait, it is 43."),
        ("42", "It is not 42."),
        ("42", "42 is not the answer."),
        ("42", "more than 42"),
        ("42", "at least 42"),
        ("42", "> 42"),
        ("42", "42 + 3"),
        ("42", "42 thousand"),
        ("42", "minus 42"),
        ("42", "First I got 42, which leaves 40."),
        ("14:30", "2:30 am"),
        ("Omar", "Omar or Lee"),
        ("Omar", "Ana, Lee, Omar"),
        ("Omar", "omar lee ana"),
        ("Omar", "Lee has more than Omar."),
        ("Omar", "Not Omar."),
        ("Omar", "Omari"),
        ("yes", "Yes and no."),
        ("yes", "Yes. No."),
        ("no", "No idea."),
        ("no", "I have no clue"),
        ("true", "Not true"),
        ("red", "green, red"),
        ("red", "It is red or green."),
        ("C++", "C"),
        ("Ana, Lee, Omar", "Lee, Ana, Omar"),
    ],
)
def test_hedged_negated_and_incorrect_answers_do_not_match(expected, output):
    result = score_reasoning(expected, output)
    assert not result.metrics["answer_match"].passed
    assert (result.score, result.decision) == (0, "fail")


def test_extra_reasoning_passes_answer_match_and_fails_answer_only():
    assert score_reasoning("42", "42.").score == 100
    assert score_reasoning("42", "The answer is 42.").decision == "pass"
    result = score_reasoning("42", "Six rows of seven make 6 x 7 = 42, so the answer is 42.")
    assert result.metrics["answer_match"].passed
    assert not result.metrics["answer_only"].passed
    assert (result.score, result.fatal_flags, result.review_flags) == (75, (), ("borderline_score",))


def test_extra_reasoning_is_not_penalized_if_reference_has_it():
    case = build_case(
        "short_reasoning", "Show your steps. What is 6 x 7?", "Six sevens make 42.", answer="42"
    )
    assert score_output(case, "Five sevens are 35, and one more gives 42.").score == 100


@given(
    st.integers(-(10**30), 10**30), st.integers(-(10**30), 10**30), st.sampled_from(["{}", "{:,}", "A: {}.0"])
)
def test_two_integers_match_only_if_equal(expected, other, template):
    assert is_answer_match(str(expected), template.format(expected))
    assert not is_answer_match(str(expected), template.format(expected + 1))
    assert is_answer_match(str(expected), template.format(other)) is (expected == other)
