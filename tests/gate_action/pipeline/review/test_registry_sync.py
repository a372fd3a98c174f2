"""Reviews in the registry, and the receipt transitions that they allow."""

from datetime import UTC, datetime

import pytest

from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.formats.review_statements import Review, SignedReview
from gate_action.pipeline.review.registry_sync import iter_recorded_reviews, send_reviews
from gate_action.registry.repository import open_registry
from tests.gate_action.registry.records import accept_receipt, build_receipt, build_sealing, record_events
from tests.support import raises_code


@pytest.fixture
def registry(tmp_path):
    registry = open_registry(RegistryPolicy(), tmp_path)
    record_events(registry, build_sealing("a"))
    registry.attach_document("a", "review", b"not a review\n\xff")
    return registry


def test_reviews_exceeding_one_document_round_trip(registry):
    digests = dict.fromkeys(("manifest_sha256", "output_sha256"), "0" * 64)
    statements = (
        Review(
            reviewer="ada", at=datetime.now(UTC), slot=str(n), decision="accept", notes="é\n" * 999, **digests
        )
        for n in range(100)
    )
    reviews = [SignedReview(statement=statement, signature="") for statement in statements]
    send_reviews(registry, "a", reviews)
    assert len(registry.read_state().get_run("a").attachments) == 3
    assert list(iter_recorded_reviews(registry.read_state().get_run("a"))) == reviews


def test_review_can_revoke_a_pass_but_not_a_failure(registry):
    for decision in ("needs_review", "pass", "needs_review", "pass", "fail"):
        accept_receipt(registry, build_receipt("a", decision), reviewed=True)
        assert registry.read_state().get_run("a").outcome == decision
    for decision in ("pass", "needs_review"):
        with raises_code("registry_event_rejected"):
            accept_receipt(registry, build_receipt("a", decision), reviewed=True)
