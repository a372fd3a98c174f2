"""Run-level thresholds, tested on the public bank's reference answers with selected outcomes replaced."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.decisions import Disposition
from gate_action.formats.modes import Mode
from gate_action.formats.policy import Policy, Thresholds
from gate_action.formats.profile import Profile
from gate_action.formats.slots import Slot
from gate_action.judge.decision import compute_decision
from gate_action.judge.thresholds import iter_missed_thresholds
from gate_action.judge.verdict import Outcome
from prompt_bank.case import FocusArea, Pool
from prompt_bank.public_bank import build_smoke_cases
from prompt_bank.scoring import score_failure
from tests.gate_action.judge.outcomes import PERFECT, RULES, build_outcome


def build_failed_outcome(case, flag="timeout"):
    return Outcome(
        Slot.from_case(case, 0, Profile(), None),
        Disposition.TIMEOUT,
        score_failure(case, flag, RULES),
        failure=flag,
    )


def replace_outcomes(area, build_replacement, count=1):
    selected = [outcome for outcome in PERFECT if outcome.slot.focus_area is area][:count]
    return [build_replacement(outcome.slot.case) if outcome in selected else outcome for outcome in PERFECT]


def describe_missed_thresholds(outcomes, pool=Pool.SHADOW):
    return " | ".join(iter_missed_thresholds(pool, outcomes, Thresholds()))


def get_decision(mode, outcomes, policy=None):
    manifest = SimpleNamespace(
        mode=mode, policy=policy or Policy(), dataset=SimpleNamespace(deciding_pools=(Pool.PUBLIC_DEV,))
    )
    return compute_decision(manifest, outcomes, None)[0]


def test_reference_answers_meet_every_threshold():
    assert describe_missed_thresholds(PERFECT, Pool.SEALED) == ""


def test_failing_focus_area_is_reported_despite_passing_overall_score():
    description = describe_missed_thresholds(
        replace_outcomes(FocusArea.JSON_GENERATION, lambda case: build_outcome(case, "No."), count=99)
    )
    assert "overall" not in description
    assert "on json_generation" in description
    assert "JSON is valid in" in description


def test_reasoning_threshold_allows_one_incorrect_answer_but_not_three():
    def build_incorrect_outcome(case):
        return build_outcome(case, "987654")

    assert (
        describe_missed_thresholds(
            replace_outcomes(FocusArea.SHORT_REASONING, build_incorrect_outcome, count=1)
        )
        == ""
    )
    assert "reasoning is right" in describe_missed_thresholds(
        replace_outcomes(FocusArea.SHORT_REASONING, build_incorrect_outcome, count=3)
    )


def test_single_repetition_fails_only_sealed_pool():
    outcomes = replace_outcomes(
        FocusArea.REPEATED_TOKEN_DETECTION, lambda case: build_outcome(case, "alpha " * 30)
    )
    assert "echo or repeat" in describe_missed_thresholds(outcomes, Pool.SEALED)
    assert "echo or repeat" not in describe_missed_thresholds(outcomes, Pool.SHADOW)


@pytest.mark.parametrize(
    ("area", "rule"),
    [
        (FocusArea.SUMMARIZATION, "contradict their source"),
        (FocusArea.REWRITING, "protected facts are kept"),
        (FocusArea.JSON_GENERATION, "JSON is valid"),
        (FocusArea.MALFORMED_OUTPUT_DETECTION, "are malformed"),
    ],
)
def test_failed_case_misses_its_family_threshold(area, rule):
    assert rule in describe_missed_thresholds(replace_outcomes(area, build_failed_outcome))


@given(
    st.sets(st.integers(0, len(PERFECT) - 1), min_size=1, max_size=12),
    st.sampled_from(["", "OK", "{", "a " * 50]),
)
def test_failed_case_misses_at_least_as_many_thresholds_as_invalid_output(indices, invalid_output):
    def count_missed_thresholds(build_replacement):
        outcomes = [
            build_replacement(outcome.slot.case) if index in indices else outcome
            for index, outcome in enumerate(PERFECT)
        ]
        return len(list(iter_missed_thresholds(Pool.SEALED, outcomes, Thresholds())))

    assert count_missed_thresholds(build_failed_outcome) >= count_missed_thresholds(
        lambda case: build_outcome(case, invalid_output)
    )


def test_pull_request_enforces_thresholds_only_if_policy_enables_it():
    outcomes = replace_outcomes(FocusArea.GREETING_CHAT, build_failed_outcome, count=99)
    strict = Policy(version="1", thresholds=Thresholds(enforce_on_pull_requests=True))
    assert [get_decision(Mode.PR, outcomes), get_decision(Mode.PR, outcomes, strict)] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("flag", "expected"), [("cut_character", "pass"), ("trap", "fail"), ("timeout", "fail")]
)
def test_smoke_case_failure_fails_run_except_for_truncated_utf8(flag, expected):
    first, *rest = build_smoke_cases()
    assert (
        get_decision(Mode.PR, [build_failed_outcome(first, flag), *map(build_outcome, rest), *PERFECT])
        == expected
    )


def test_run_without_any_answer_fails():
    assert (
        get_decision(Mode.PR, [build_failed_outcome(case, "cut_character") for case in build_smoke_cases()])
        == "fail"
    )


def test_case_needing_review_blocks_only_release_candidate():
    review_outcome = replace(PERFECT[0], result=replace(PERFECT[0].result, decision="needs_review"))
    outcomes = [review_outcome, *PERFECT[1:]]
    assert [get_decision(mode, outcomes) for mode in (Mode.NIGHTLY, Mode.RELEASE_CANDIDATE)] == [
        "pass",
        "needs_review",
    ]


def test_anomaly_requires_review_unless_run_fails():
    anomalous_outcome = replace(PERFECT[0], anomalies=("telemetry_shape",))
    assert get_decision(Mode.PR, [anomalous_outcome]) == "needs_review"
    assert (
        get_decision(
            Mode.NIGHTLY,
            [anomalous_outcome, *replace_outcomes(FocusArea.REWRITING, build_failed_outcome)[1:]],
        )
        == "fail"
    )
