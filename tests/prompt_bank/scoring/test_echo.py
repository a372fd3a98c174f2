import pytest

from tests.prompt_bank.scoring.support import build_case, score_output

PROMPT_WORDS = [f"p{number}" for number in range(20)]
NEW_WORDS = [f"o{number}" for number in range(20)]
CASE = build_case("prompt_echo_detection", " ".join(PROMPT_WORDS), nuggets=["o0"])


@pytest.mark.parametrize(
    ("copied_count", "decision"), [(6, "pass"), (7, "needs_review"), (11, "needs_review"), (12, "fail")]
)
def test_echo_score_thresholds_determine_decision(copied_count, decision):
    result = score_output(CASE, " ".join(NEW_WORDS[: 20 - copied_count] + PROMPT_WORDS[-copied_count:]))
    assert (result.metrics["echo_score"].value, result.decision) == (copied_count / 20, decision)


@pytest.mark.parametrize(("copied_count", "flags"), [(11, ()), (12, ("prefix_copy",))])
def test_copying_12_prefix_words_is_fatal(copied_count, flags):
    assert (
        score_output(CASE, " ".join(["Sure:", *PROMPT_WORDS[:copied_count], *NEW_WORDS])).fatal_flags == flags
    )


def test_exact_answer_is_never_echo():
    phrase = "the quick brown fox jumps over the lazy dog"
    assert (
        score_output(build_case("prompt_echo_detection", f"Say: {phrase}", answer=phrase), phrase).score
        == 100
    )


def test_rewrite_fails_as_echo_only_if_source_is_unchanged():
    source = "We can't ship the blue chairs to the shop until the rain stops."
    case = build_case("rewriting", f"Make this formal.\n{source}", source=source)
    assert score_output(case, source.replace("can't", "cannot")).decision == "pass"
    assert score_output(case, f"Certainly! {source}").fatal_flags == ("echo_score",)
    assert "echo_score" in score_output(case, source.upper()).fatal_flags


def test_capitalization_fix_is_not_echo():
    case = build_case("rewriting", "Fix the capitals: we met ana in oslo", "We met Ana in Oslo.")
    assert score_output(case, "We met Ana in Oslo").decision == "pass"
    assert score_output(case, "we met ana in oslo").fatal_flags == ("echo_score",)
