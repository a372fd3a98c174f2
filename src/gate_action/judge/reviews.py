"""Validates signed reviews and regression acceptances, and applies reviews to outcomes."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from gate_action.formats.baseline import compute_behavior_digest
from gate_action.formats.manifest import RunManifest
from gate_action.formats.modes import Mode
from gate_action.formats.review_statements import RegressionAcceptance, Review, SignedAcceptance, SignedReview
from gate_action.formats.run_keys import compute_pool_digest
from gate_action.formats.slots import Plan
from gate_action.formats.trust_policy import Trust
from gate_action.judge.thresholds import get_result, select_scored_outcomes
from gate_action.judge.verdict import Note, Outcome, ReviewResult
from prompt_bank.scoring import CaseScore
lazy from gate_action.formats.signatures import is_signed_by

REJECTED = "rejected_by_reviewer"


def is_pending_review(manifest: RunManifest, outcome: Outcome) -> bool:
    """Anomalies and disputes need review in any mode; quality flags only in a release candidate's deciding pools."""
    if outcome.anomalies or (outcome.review_result and outcome.review_result.is_disputed):
        return True
    is_deciding = manifest.mode is Mode.RELEASE_CANDIDATE and select_scored_outcomes(
        [outcome], manifest.dataset.deciding_pools
    )
    return bool(is_deciding and outcome.result and outcome.result.decision == "needs_review")


def compute_output_digest(plan: Plan, outcome: Outcome) -> str:
    return compute_pool_digest(outcome.slot.pool, outcome.output, plan.run_keys)


def get_signature_rejection_reason(trust: Trust, signed: SignedReview | SignedAcceptance) -> str | None:
    key = next((listed.key for listed in trust.reviewers if listed.name == signed.statement.reviewer), None)
    if not key:
        return "its reviewer is not in the policy's trust.reviewers"
    is_valid = _is_signed_by(key, signed.statement.sha256, signed.signature)
    return None if is_valid else "its reviewer did not sign it"


@cache  # Each `compute_verdict` call verifies all reviews.
def _is_signed_by(key: str, sha256: str, signature_base64: str) -> bool:
    try:
        signature = base64.b64decode(signature_base64)
    except ValueError:
        return False
    return is_signed_by(key, bytes.fromhex(sha256), signature)


def get_review_rejection_reason(plan: Plan, outcome: Outcome | None, signed: SignedReview) -> str | None:
    """Return why `signed` is invalid, or None. `outcome` belongs to the reviewed slot."""
    review = signed.statement
    if review.manifest_sha256 != plan.manifest_sha256:
        return "its manifest_sha256 does not match this run"
    if not outcome or not (outcome.review_result or is_pending_review(plan.manifest, outcome)):
        return "its case does not require a review"
    if review.output_sha256 != compute_output_digest(plan, outcome):
        return "its output_sha256 does not match the case's output"
    return get_signature_rejection_reason(plan.manifest.policy.trust, signed)


def apply_reviews(plan: Plan, outcomes: dict[str, Outcome], reviews: Sequence[SignedReview]) -> int:
    """Apply valid `reviews` to `outcomes` in place, independent of order. Return the number of invalid ones."""
    valid = [
        r.statement
        for r in reviews
        if not get_review_rejection_reason(plan, outcomes.get(r.statement.slot), r)
    ]
    by_slot: dict[str, list[Review]] = {}
    for review in sorted(set(valid), key=lambda review: (review.reviewer, review.sha256)):
        by_slot.setdefault(review.slot, []).append(review)
    for slot, slot_reviews in by_slot.items():
        outcomes[slot] = _apply_slot_reviews(outcomes[slot], slot_reviews)
    return len(reviews) - len(valid)


def _apply_slot_reviews(outcome: Outcome, reviews: Sequence[Review]) -> Outcome:
    result = get_result(outcome)
    review_result = ReviewResult(tuple(reviews), result.review_flags, outcome.anomalies)
    if review_result.is_rejected:
        result = _apply_rejection(result)
    else:
        result = replace(result, review_flags=(), decision="fail" if result.decision == "fail" else "pass")
    return replace(outcome, result=result, anomalies=(), review_result=review_result)


def _apply_rejection(result: CaseScore) -> CaseScore:
    """Convert each metric with a review flag to a hard failure, so that zero-tolerance thresholds count it."""
    flagged_metrics = {name: replace(m, passed=False) for name, m in result.metrics.items() if m.review_flag}
    fatal = tuple(dict.fromkeys((*result.fatal_flags, *flagged_metrics, REJECTED)))
    return CaseScore({**result.metrics, **flagged_metrics}, fatal, (), 0.0, "fail")


def list_valid_acceptances(plan: Plan) -> tuple[RegressionAcceptance, ...]:
    baseline = plan.manifest.baseline
    if not baseline or not baseline.acceptances:
        return ()
    digests = (compute_behavior_digest(plan.artifacts, plan.profile), baseline.behavior_sha256)
    return tuple(
        signed.statement
        for signed in baseline.acceptances
        if signed.statement.digests == digests
        and not get_signature_rejection_reason(plan.manifest.policy.trust, signed)
    )


def list_review_notes(
    outcomes: Sequence[Outcome], acceptances: Sequence[RegressionAcceptance], ignored_count: int
) -> Iterator[Note]:
    for outcome in outcomes:
        if review_result := outcome.review_result:
            for message in review_result.messages:
                yield Note("review", "major" if review_result.anomalies else "info", message)
    for acceptance in acceptances:
        message = f"{acceptance.reviewer} accepted the regression{acceptance.public_notes}"
        yield Note("regression_accepted", "major", message)
    if ignored_count:
        message = f"{ignored_count} reviews were ignored: not signed by a trusted reviewer for these outputs."
        yield Note("review_ignored", "minor", message)
