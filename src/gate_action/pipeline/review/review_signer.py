"""Sign reviews and regression acceptances with the key of a reviewer listed in the policy."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from gate_action.attestation.bundles import Bundle
from gate_action.attestation.cosign_keys import KeySigner
from gate_action.formats.review_statements import (
    RegressionAcceptance,
    Review,
    SignedAcceptance,
    SignedReview,
    Statement,
)
from gate_action.formats.slots import Plan
from gate_action.formats.trust_policy import Trust
from gate_action.judge.reviews import compute_output_digest
from gate_action.judge.verdict import Outcome
from gate_action.pipeline.review.review_input import ReviewInput
from gate_core.errors import UsageError


@dataclass(frozen=True)
class ReviewSigner:
    name: str
    signer: KeySigner

    @classmethod
    def from_key(cls, key: Path | None, trust: Trust) -> Self:
        if not trust.reviewers:
            raise UsageError(
                "reviewer_not_listed",
                "the run's policy lists no reviewer; add one under [[trust.reviewers]], and run again",
            )
        names = ", ".join(reviewer.name for reviewer in trust.reviewers)
        if not key:
            raise UsageError(
                "signing_key_missing", f"a review must be signed; pass --key with the cosign key of {names}"
            )
        signer = KeySigner.load(key)
        for reviewer in trust.reviewers:
            if reviewer.key == signer.public_key:
                return cls(reviewer.name, signer)
        raise UsageError(
            "reviewer_not_listed", f"{key} is not the key of a reviewer; the run's policy lists {names}"
        )

    def sign_review(self, plan: Plan, outcome: Outcome, review_input: ReviewInput) -> SignedReview:
        # Encrypt the notes of public cases too, since any note may quote a holdout.
        ciphertext = (
            plan.run_keys.encrypt(review_input.notes.encode()) if plan.run_keys and review_input.notes else ""
        )
        review = Review(
            reviewer=self.name,
            at=datetime.now(UTC),
            manifest_sha256=plan.manifest_sha256,
            slot=outcome.slot.id,
            output_sha256=compute_output_digest(plan, outcome),
            decision="reject" if review_input.is_rejection else "accept",
            notes="" if ciphertext else review_input.notes,
            encrypted_notes=ciphertext,
        )
        return SignedReview(statement=review, signature=self.sign_statement(review))

    def sign_acceptance(
        self, head: str, base: str, regressions: tuple[str, ...], notes: str
    ) -> SignedAcceptance:
        acceptance = RegressionAcceptance(
            reviewer=self.name,
            at=datetime.now(UTC),
            head_sha256=head,
            base_sha256=base,
            regressions=regressions,
            notes=notes,
        )
        return SignedAcceptance(statement=acceptance, signature=self.sign_statement(acceptance))

    def sign_statement(self, statement: Statement) -> str:
        signed = Bundle.parse(self.signer.sign_blob(statement.sha256)).message_signature
        assert signed
        return base64.b64encode(signed.signature).decode()
