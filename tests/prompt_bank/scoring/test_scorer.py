import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_bank.case_file import serialize_case
from prompt_bank.scoring import (
    HARD_FAILURE_KINDS,
    ScoringRules,
    flag_paraphrase_gap,
    iter_failure_flags,
    score_answer,
    score_failure,
)
from prompt_bank.scoring.text import Text
from tests.prompt_bank.scoring.correct_answers import CORRECT_ANSWERS, GREETING, RECORD, REWRITE, SUM, SUMMARY
from tests.prompt_bank.scoring.support import RULES, build_case, score_output

CASES = list({case.prompt: case for case, _ in CORRECT_ANSWERS}.values())
WORDS = "Priya March May not the of and or one hundred million twenty first A: answer is pm no minus k"
NUMBERS = "5 5th 0 1e9 1/0 2027-13-45 99:99"
FRAGMENTS = [*WORDS.split(), *NUMBERS.split(), *"-.,:/$%\n \"'(]{`²٣½İß\0…_", chr(0xD800)]
OUTPUTS = st.text() | st.builds(str.join, st.sampled_from(["", " "]), st.lists(st.sampled_from(FRAGMENTS)))


@settings(max_examples=300)
@given(st.sampled_from(CASES), OUTPUTS)
def test_any_output_has_a_consistent_score(case, output):
    result = score_output(case, output)
    assert 0 <= result.score <= 100
    assert result.metrics.keys() == score_failure(case, "timeout", RULES).metrics.keys()
    assert (result.decision == "pass") == (result.score >= 84 and not result.review_flags)
    if result.fatal_flags:
        assert (result.decision, result.score < 84) == ("fail", True)


@given(OUTPUTS.filter(lambda text: text.strip() and "\ud800" not in text and len(text) < 1000), OUTPUTS)
def test_any_text_is_scorable_as_case_content(text, output):
    case = build_case("summarization", text, text, source=text, answer=text, nuggets=[text], protected=[text])
    assert 0 <= score_output(case, output).score <= 100
    assert (
        score_output(case, text.strip().replace("\r\n", "\n").replace("\r", "\n"))
        .metrics["answer_match"]
        .passed
    )


@pytest.mark.parametrize("pass_mark", [10, 50, 84, 100])
def test_hard_failure_scores_below_pass_mark(pass_mark):
    rules = ScoringRules(pass_mark=pass_mark, review_from=5)
    result = score_answer(GREETING, f"{GREETING.reference}\0", rules)
    assert result.fatal_flags == ("encoding",)
    assert 0 < result.score < pass_mark


def test_score_is_weighted_sum_of_components():
    case = build_case(
        "summarization", "Describe it.", tier="easy", nuggets=["red", "tall", "old", "wet", "shy"]
    )
    result = score_output(case, "It is red, tall and old.")
    assert result.score == pytest.approx(100 * (0.20 + 0.25 + 0.45 * 0.6 + 0.10))
    assert (result.decision, result.review_flags) == ("needs_review", ("borderline_score",))


def test_cross_family_case_uses_scored_as_weights():
    output = "Each is 25, and there are 50, so it comes to 1250."
    assert score_output(SUM.model_copy(update={"scored_as": RECORD.focus_area}), output).score == 65


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.focus_area)
def test_case_without_answer_fails_every_metric(case):
    result = score_failure(case, "timeout", RULES)
    assert (result.score, result.decision, result.fatal_flags) == (0, "fail", ("timeout",))
    assert not any(metric.passed for metric in result.metrics.values())
    assert all(names & result.metrics.keys() for names in HARD_FAILURE_KINDS.values())


def test_flags_and_reasons_quote_neither_case_nor_answer():
    for case in (SUMMARY, REWRITE, RECORD, SUM):
        for output in ("Zebulon paid 7731 (", '{"Zebulon": 7731, "Zebulon": 1}', '{"age": "Zebulon 7731"}'):
            result_text = repr(score_output(case, output))
            assert not any(
                secret in result_text for secret in ("Zebulon", "7731", "Priya", "Lena", "1250", "Zoë")
            )


def test_paraphrase_score_gap_flags_both_cases():
    passing, failing = score_output(SUM, "1250"), score_output(SUM, "7")
    first, second = flag_paraphrase_gap(passing, failing, RULES)
    assert (first.decision, second.decision) == ("needs_review", "fail")
    assert first.review_flags == second.review_flags == ("paraphrase_gap",)
    similar = replace(passing, score=90)
    assert flag_paraphrase_gap(passing, similar, RULES) == (passing, similar)


def test_scores_are_independent_of_hash_seed_and_locale(tmp_path):
    answers = tmp_path / "answers.jsonl"
    outputs = [output for _, output in CORRECT_ANSWERS]
    lines = [
        json.dumps(json.loads(serialize_case(case)) | {"output": output})
        for case in CASES
        for output in outputs
    ]
    answers.write_text("\n".join(lines))
    distinct_stdouts = {
        subprocess.run(
            [sys.executable, "-c", "from gate_action.cli import main; main()", "score", answers],
            env=os.environ | {"PYTHONHASHSEED": str(seed), "LC_ALL": locale},
            capture_output=True,
            check=True,
        ).stdout
        for seed, locale in enumerate(["C", "C.UTF-8", "POSIX", "tr_TR.UTF-8", "de_DE.ISO-8859-1"])
    }
    assert [text.count(b"\n") for text in distinct_stdouts] == [len(lines)]


def test_stopping_at_the_first_hard_failure_changes_no_decision():
    outputs = ["", "{}", *(output for _, output in CORRECT_ANSWERS)]
    for case in CASES:
        failed = [score_output(case, output).decision == "fail" for output in outputs]
        assert list(iter_failure_flags(case, outputs, RULES)) == failed
        assert set(failed) == {True, False}


def test_long_run_of_combining_marks_is_normalized_in_chunks():
    """Sorting the whole run, which would put the first mark of each pair last, takes quadratic time."""
    normalized = Text("x" + "\u0301\u0316" * 640).normalized
    assert normalized == "x" + ("\u0316" * 32 + "\u0301" * 32) * 20
