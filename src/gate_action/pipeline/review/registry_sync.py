"""Read and write reviews in the registry, which records only runs with holdouts."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from pydantic import ValidationError

from gate_action.formats.review_statements import SignedReview
from gate_action.formats.slots import Plan
from gate_action.judge.reviews import get_review_rejection_reason
from gate_action.judge.verdict import Verdict
from gate_action.registry.repository import MAX_ATTACHMENT_BYTES, Registry
from gate_action.registry.state import RecordedRun


def iter_recorded_reviews(run: RecordedRun) -> Iterator[SignedReview]:
    """Yield the reviews of `run`. The caller must verify them, since anyone with push access can add one."""
    for attachment in run.attachments:
        for line in attachment.document.splitlines() if attachment.topic == "review" else ():
            with suppress(ValidationError):
                yield SignedReview.model_validate_json(line)


def find_unapplied_rejections(plan: Plan, verdict: Verdict, run: RecordedRun) -> Iterator[str]:
    """Yield a message for each valid rejection in the registry that `verdict` does not include."""
    outcomes = {outcome.slot.id: outcome for outcome in verdict.outcomes}
    for signed in iter_recorded_reviews(run):
        review, outcome = signed.statement, outcomes.get(signed.statement.slot)
        is_unapplied = review.decision == "reject" and outcome and not outcome.is_rejected
        if is_unapplied and not get_review_rejection_reason(plan, outcome, signed):
            yield f"{review.reviewer} has rejected {review.slot}; run `eval-gate review RUN --from-registry`"


def send_reviews(registry: Registry, run_id: str, reviews: Iterable[SignedReview]) -> None:
    """Batch `reviews` into documents of up to `MAX_ATTACHMENT_BYTES`, since each document costs a push."""
    document = b""
    for review in reviews:
        line = review.model_dump_json().encode() + b"\n"
        if len(document + line) > MAX_ATTACHMENT_BYTES:
            registry.attach_document(run_id, "review", document)
            document = b""
        document += line
    if document:
        registry.attach_document(run_id, "review", document)
