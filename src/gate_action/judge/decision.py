"""Computes the decision for a run that has no violation and an outcome for every slot."""

from collections.abc import Iterator, Sequence

from gate_action.formats.baseline import BaselineStatus
from gate_action.formats.decisions import Decision
from gate_action.formats.manifest import RunManifest
from gate_action.formats.modes import Mode
from gate_action.formats.review_statements import RegressionAcceptance
from gate_action.judge.pending_slot import CUT_CHARACTER
from gate_action.judge.quality_claim import describe_pass
from gate_action.judge.regression import (
    Comparison,
    PairedValue,
    compare_pairs,
    get_family_id,
    score_base_answer,
)
from gate_action.judge.reviews import is_pending_review
from gate_action.judge.thresholds import (
    compute_mean_score,
    get_result,
    iter_missed_thresholds,
    select_scored_outcomes,
)
from gate_action.judge.verdict import Outcome
from gate_action.judge.weights_check_rules import WEIGHTS_UNCHECKED
from prompt_bank.case import Pool


def has_quality_claim(manifest: RunManifest) -> bool:
    return manifest.mode is not Mode.PR or manifest.policy.thresholds.enforce_on_pull_requests


def describe_score(manifest: RunManifest, outcomes: Sequence[Outcome]) -> str:
    score = round(compute_mean_score(select_scored_outcomes(outcomes, manifest.dataset.deciding_pools)), 2)
    return describe_pass(score, manifest.policy.model_dump(), manifest.mode, manifest.dataset.deciding_pools)


def compute_decision(
    manifest: RunManifest,
    outcomes: Sequence[Outcome],
    comparison: Comparison | None,
    acceptances: Sequence[RegressionAcceptance] = (),
) -> tuple[Decision, tuple[str, ...], tuple[str, ...]]:
    """Return the decision, its reasons, and the IDs of the slots with a pending review."""
    pending_slots = tuple(outcome.slot.id for outcome in outcomes if is_pending_review(manifest, outcome))
    regressions = tuple(comparison.list_regressions()) if comparison else ()
    if failures := (*_iter_failures(manifest, outcomes), *(() if acceptances else regressions)):
        return Decision.FAIL, failures, ()
    if pending_slots:
        return Decision.NEEDS_REVIEW, (f"{len(pending_slots)} cases are pending review",), pending_slots
    pools = " and ".join(manifest.dataset.deciding_pools)
    reason = "integrity holds and the smoke cases completed; this makes no claim on quality"
    if has_quality_claim(manifest) and pools:
        reason = f"integrity holds, and {pools} met the policy: {describe_score(manifest, outcomes)}"
    reviewers = " and ".join(dict.fromkeys(acceptance.reviewer for acceptance in acceptances))
    comparison_reasons = [f"{regression}; accepted by {reviewers}" for regression in regressions]
    if comparison and not regressions:
        comparison_reasons = ["no regression against the baseline"]
    return Decision.PASS, (reason, *comparison_reasons), ()


def compare_with_baseline(manifest: RunManifest, outcomes: Sequence[Outcome]) -> Comparison | None:
    baseline = manifest.baseline
    if not baseline or baseline.status is not BaselineStatus.COMPARED:
        return None
    scores = [
        PairedValue(
            o.slot.id,
            get_family_id(case),
            case.focus_area,
            score_base_answer(case, answer, manifest.policy.scoring),
            get_result(o).score,
        )
        for o in select_scored_outcomes(outcomes, [Pool.PUBLIC_DEV])
        if (answer := baseline.answers.get(o.slot.id)) and (case := o.slot.case)
    ]
    bits = [
        PairedValue(
            "", likelihood.family, likelihood.focus_area, likelihood.base, likelihood.head, likelihood.bytes
        )
        for likelihood in baseline.likelihoods
    ]
    return compare_pairs(scores, bits, manifest.policy.regression)


def _iter_failures(manifest: RunManifest, outcomes: Sequence[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        if outcome.slot.pool is Pool.SMOKE and outcome.failure not in (None, CUT_CHARACTER):
            yield f"{outcome.slot.id} did not complete: {outcome.failure}"
        if outcome.review_result and outcome.review_result.anomalies and outcome.is_rejected:
            yield f"a reviewer rejected {outcome.slot.id} for {', '.join(outcome.review_result.anomalies)}"
        elif outcome.review_result and WEIGHTS_UNCHECKED in outcome.review_result.anomalies:
            yield f"the weights check could not run on {outcome.slot.id}; a review cannot replace it"
    if all(outcome.failure for outcome in outcomes):
        yield "no case was answered, so no integrity check ran on an output"
    if has_quality_claim(manifest):
        for pool in manifest.dataset.deciding_pools:
            yield from iter_missed_thresholds(
                pool, select_scored_outcomes(outcomes, [pool]), manifest.policy.thresholds
            )
