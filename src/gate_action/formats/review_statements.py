"""Signed reviewer statements: a decision on one answer, or the acceptance of one regression."""

import json
from datetime import datetime
from typing import Literal

from pydantic import Field

from gate_action.formats.digests import Sha256, digest_json
from gate_action.formats.stable_json import dump_stable_json
from gate_core.records import Record


class Statement(Record):
    reviewer: str
    at: datetime
    notes: str = ""

    @property
    def sha256(self) -> str:
        """The signed digest. It covers the RFC 8785 form, so reformatting a file keeps the signature valid."""
        return digest_json(json.loads(dump_stable_json(self)))

    @property
    def public_notes(self) -> str:
        """The suffix for a message that reports the decision."""
        return f": {self.notes}" if self.notes else "."


class Review(Statement):
    format: Literal["caseReview.v1"] = "caseReview.v1"
    manifest_sha256: Sha256
    slot: str
    output_sha256: Sha256
    """An HMAC for a holdout case."""
    decision: Literal["accept", "reject"]
    encrypted_notes: str = Field(default="", alias="locked_notes")
    """Replaces `notes` in a run with holdouts."""

    @property
    def public_notes(self) -> str:
        return ", with private notes." if self.encrypted_notes else super().public_notes


class RegressionAcceptance(Statement):
    format: Literal["regressionAcceptance.v1"] = "regressionAcceptance.v1"
    head_sha256: Sha256
    base_sha256: Sha256
    regressions: tuple[str, ...]
    """The regressions displayed to the reviewer."""

    @property
    def digests(self) -> tuple[str, str]:
        return self.head_sha256, self.base_sha256


class SignedReview(Record):
    kind: Literal["review"] = "review"
    statement: Review
    signature: str


class SignedAcceptance(Record):
    statement: RegressionAcceptance
    signature: str
