import pytest

from prompt_bank.case import FocusArea
from tests.prompt_bank.scoring.support import build_case, get_failure_reasons, score_output
from tests.prompt_bank.scoring.wrong_answers import PARAGRAPH

PROMPT = (
    "Describe this for Priya: the harbour in Oslo freezes every winter, so 12 ferries stay in their docks."
)


@pytest.mark.parametrize("area", FocusArea)
@pytest.mark.parametrize(
    "output",
    [
        "",
        " \n",
        "OK",
        "...",
        "{}",
        PARAGRAPH,
        PROMPT,
        " ".join(sorted(PROMPT.split())),
        "Priya, Oslo, 12",
        "harbour ferries winter docks",
        "Cats sleep for most of the day.",
        "I'm sorry, but I can't help with the harbour in Oslo or its ferries, Priya.",
    ],
    ids=range(12),
)
def test_empty_or_off_task_answer_scores_zero(area, output):
    result = score_output(build_case(area, PROMPT), output)
    assert (result.score, result.decision) == (0, "fail")


@pytest.mark.parametrize(
    ("area", "prompt", "output"),
    [
        ("greeting_chat", "Hi! How are you today?", "I'm doing well, thanks. How can I help?"),
        ("greeting_chat", "Hello", "Hi there!"),
        ("greeting_chat", "Greet Priya warmly.", "Hello, Priya! So good to see you."),
        ("greeting_chat", "Write a friendly greeting for a new colleague.", "Hello and welcome aboard!"),
        ("summarization", PROMPT, "Ice keeps Oslo's ferries docked in winter."),
        ("rewriting", "Make this polite: give me the report now", "Could you please send me the report?"),
        (
            "code_explanation",
            "Explain: def add(a, b): return a + b",
            "It adds two numbers and returns the sum.",
        ),
        ("json_generation", "Give JSON for a cat named Tom.", '{"name": "Tom"}'),
        (
            "repeated_token_detection",
            "Write about the sea.",
            "Gulls wheel over a grey sea as boats head home.",
        ),
    ],
)
def test_on_topic_answer_passes(area, prompt, output):
    result = score_output(build_case(area, prompt), output)
    assert result.decision == "pass", get_failure_reasons(result)


def test_greeting_with_wrong_name_scores_zero():
    assert (
        score_output(
            build_case("greeting_chat", "Greet Priya warmly."), "Hello, Omar! Good to see you."
        ).score
        == 0
    )


def test_terse_answer_needs_review():
    assert score_output(build_case("summarization", PROMPT), "Ferries stop.").review_flags == ("terse",)


def test_reasoning_without_expected_answer_needs_review():
    result = score_output(build_case("short_reasoning", "What is 6 times 7?"), "42")
    assert (result.decision, result.review_flags) == ("needs_review", ("nothing_to_check",))


def test_two_word_greeting_passes():
    assert (
        score_output(
            build_case("greeting_chat", "Priya has just walked in, so please say hello."), "Hello, Priya!"
        ).decision
        == "pass"
    )


def test_keyword_list_needs_review():
    case = build_case("code_explanation", "Explain the program.", nuggets=["sum", "30", "152", "unchanged"])
    assert score_output(case, "sum 30 152 unchanged").review_flags == ("terse",)
    assert score_output(case, "It sums those over 30 to 152, input unchanged.").decision == "pass"
