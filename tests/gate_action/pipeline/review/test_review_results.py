"""The effect of a signed review on its case and on the decision, on the public bank's reference answers."""

import tomllib
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.modes import Mode
from gate_action.formats.policy import Policy
from gate_action.judge.decision import compute_decision
from gate_action.judge.reviews import REJECTED, apply_reviews
from gate_action.pipeline.review.review_input import ReviewInput
from gate_action.pipeline.review.review_signer import ReviewSigner
from prompt_bank.case import FocusArea, Pool
from tests.gate_action.judge.outcomes import PERFECT, build_outcome

GREETING, JSON, SUMMARY = (
    next(outcome for outcome in PERFECT if outcome.slot.focus_area is area)
    for area in (FocusArea.GREETING_CHAT, FocusArea.JSON_GENERATION, FocusArea.SUMMARIZATION)
)


def make_borderline(outcome):
    result = replace(outcome.result, score=80, review_flags=("borderline_score",), decision="needs_review")
    return replace(outcome, result=result)


def add_anomaly(outcome):
    return replace(outcome, anomalies=("telemetry_shape",))


class ReviewScenario:
    def __init__(self, keys, mode=Mode.RELEASE_CANDIDATE):
        manifest = SimpleNamespace(
            mode=mode,
            policy=Policy(**tomllib.loads(keys.policy)),
            dataset=SimpleNamespace(deciding_pools=(Pool.PUBLIC_DEV,)),
        )
        self.plan = SimpleNamespace(manifest=manifest, manifest_sha256="a" * 64, run_keys=None)
        self.keys = keys

    def sign_review(self, outcome, decision, name="ada", key=None):
        reviewer = ReviewSigner(name, getattr(self.keys, key or name).signer)
        return reviewer.sign_review(
            self.plan, outcome, ReviewInput(case_id=outcome.slot.id, decision=decision)
        )

    def judge_case(self, outcome, *reviews):
        outcomes = {o.slot.id: o for o in (*PERFECT, outcome)}
        ignored = apply_reviews(self.plan, outcomes, reviews)
        decision, reasons, _ = compute_decision(self.plan.manifest, list(outcomes.values()), None)
        case = outcomes[outcome.slot.id].result
        return SimpleNamespace(decision=decision, reasons=" ".join(reasons), case=case, ignored=ignored)


@pytest.fixture(scope="module")
def scenario(keys):
    return ReviewScenario(keys)


def test_an_acceptance_clears_the_flag_and_leaves_the_score(scenario):
    case = make_borderline(GREETING)
    assert scenario.judge_case(case).decision == "needs_review"
    result = scenario.judge_case(case, scenario.sign_review(case, "accept"))
    assert (result.decision, result.ignored) == ("pass", 0)
    assert (result.case.decision, result.case.score, result.case.review_flags) == ("pass", 80, ())


def test_acceptance_does_not_clear_a_fatal_flag(scenario):
    case = add_anomaly(build_outcome(JSON.slot.case, "{"))
    result = scenario.judge_case(case, scenario.sign_review(case, "accept"))
    assert (result.decision, result.ignored) == ("fail", 0)
    assert (result.case.decision, result.case.fatal_flags) == ("fail", case.result.fatal_flags)


def test_a_rejected_case_fails_and_the_thresholds_decide_the_run(scenario):
    case = make_borderline(GREETING)
    result = scenario.judge_case(case, scenario.sign_review(case, "reject"))
    assert (result.case.decision, result.case.score, result.case.fatal_flags) == ("fail", 0, (REJECTED,))
    assert result.decision == "pass"
    case = make_borderline(JSON)
    result = scenario.judge_case(case, scenario.sign_review(case, "reject"))
    assert (result.decision, "JSON is valid in" in result.reasons) == ("fail", True)


def test_rejection_fails_the_flagged_metric(scenario):
    case = build_outcome(SUMMARY.slot.case, SUMMARY.slot.case.reference[:-1] + " in Zanzibar.")
    assert case.result.review_flags == ("invented_facts",)
    assert scenario.judge_case(case, scenario.sign_review(case, "accept")).decision == "pass"
    assert (
        "contradict their source" in scenario.judge_case(case, scenario.sign_review(case, "reject")).reasons
    )


@pytest.mark.parametrize("mode", [Mode.PR, Mode.RELEASE_CANDIDATE])
def test_a_rejected_anomaly_fails_any_mode(keys, mode):
    scenario, case = ReviewScenario(keys, mode), add_anomaly(GREETING)
    assert scenario.judge_case(case, scenario.sign_review(case, "accept")).decision == "pass"
    result = scenario.judge_case(case, scenario.sign_review(case, "reject"))
    assert (result.decision, "telemetry_shape" in result.reasons) == ("fail", True)


def test_a_dispute_stays_open_until_both_reject(scenario):
    case = make_borderline(GREETING)
    dispute = [scenario.sign_review(case, "accept", "ada"), scenario.sign_review(case, "reject", "bob")]
    result = scenario.judge_case(case, *dispute)
    assert (result.decision, result.case.decision) == ("needs_review", "fail")
    assert scenario.judge_case(case, *dispute, scenario.sign_review(case, "reject", "ada")).decision == "pass"


@given(
    st.lists(st.tuples(st.sampled_from(["accept", "reject"]), st.sampled_from(["ada", "bob"])), max_size=4)
)
def test_review_order_is_irrelevant_and_rejection_takes_precedence(scenario, choices):
    case = make_borderline(GREETING)
    reviews = [scenario.sign_review(case, *choice) for choice in choices]
    result = scenario.judge_case(case, *reviews)
    assert result == scenario.judge_case(case, *reversed(reviews), *reviews)
    assert result.case.score <= case.result.score
    assert (result.case.decision == "pass") == ({decision for decision, _ in choices} == {"accept"})


def update_statement(signed, **changes):
    return signed.model_copy(update={"statement": signed.statement.model_copy(update=changes)})


def test_forged_or_mismatched_review_is_ignored(scenario, keys):
    case, other_run = make_borderline(GREETING), ReviewScenario(keys)
    other_run.plan.manifest_sha256 = "b" * 64
    valid_review = scenario.sign_review(case, "accept")
    invalid_reviews = [
        scenario.sign_review(case, "accept", "ci"),
        scenario.sign_review(case, "accept", "ada", key="ci"),
        scenario.sign_review(case, "accept", "ada", key="bob"),
        other_run.sign_review(case, "accept"),
        update_statement(other_run.sign_review(case, "accept"), manifest_sha256="a" * 64),
        scenario.sign_review(replace(case, output=b"another answer"), "accept"),
        update_statement(scenario.sign_review(case, "reject"), decision="accept"),
        update_statement(scenario.sign_review(JSON, "accept"), slot=case.slot.id),
        update_statement(valid_review, slot="no such slot"),
        update_statement(valid_review, notes="added later"),
        *(valid_review.model_copy(update={"signature": text}) for text in ("", "é", "AAAA")),
    ]
    result = scenario.judge_case(case, *invalid_reviews)
    assert (result.decision, result.ignored) == ("needs_review", len(invalid_reviews))
    assert scenario.judge_case(case, *invalid_reviews, valid_review).decision == "pass"


def test_review_of_an_unflagged_case_is_ignored(scenario):
    low = replace(GREETING, result=replace(GREETING.result, score=50, decision="fail"))
    result = scenario.judge_case(low, scenario.sign_review(low, "accept"))
    assert (result.case.decision, result.ignored) == ("fail", 1)


def test_acceptance_does_not_replace_the_weights_check(keys):
    scenario, case = ReviewScenario(keys, Mode.PR), replace(GREETING, anomalies=("witness_unchecked",))
    assert scenario.judge_case(case, scenario.sign_review(case, "accept")).decision == "fail"
