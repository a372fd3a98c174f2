"""The judge's result types: `Outcome` for one slot and `Verdict` for the run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal

from gate_action.formats.decisions import Decision, Disposition
from gate_action.formats.events import SessionStarted
from gate_action.formats.review_statements import RegressionAcceptance, Review
from gate_action.formats.slots import Slot
from gate_action.formats.violations import Violation
from gate_action.judge.regression import Comparison
from gate_core.compact import PackedDict
from prompt_bank.scoring import CaseScore


class RunState(StrEnum):
    VERIFIED = "VERIFIED"
    INCOMPLETE = "INCOMPLETE"
    INVALID = "INVALID"


@dataclass(frozen=True, slots=True)
class Note:
    """A report entry that is not a violation."""

    code: str
    severity: Literal["info", "minor", "major"]
    message: str


@dataclass(frozen=True, slots=True)
class ReviewResult:
    """The valid reviews of one case, and the flags that they resolved."""

    reviews: tuple[Review, ...]
    review_flags: tuple[str, ...]
    anomalies: tuple[str, ...]

    @property
    def triggers(self) -> tuple[str, ...]:
        return (*self.review_flags, *self.anomalies)

    @property
    def messages(self) -> tuple[str, ...]:
        """One message per review, without holdout text."""
        return tuple(
            f"{review.reviewer} {review.decision}ed {review.slot} ({', '.join(self.triggers)}){review.public_notes}"
            for review in self.reviews
        )

    @property
    def is_rejected(self) -> bool:
        """Whether any review is a rejection, regardless of the number of acceptances."""
        return any(review.decision == "reject" for review in self.reviews)

    @property
    def is_disputed(self) -> bool:
        """Whether the case is rejected and a reviewer who accepted it has not also rejected it."""
        rejecting = {review.reviewer for review in self.reviews if review.decision == "reject"}
        return bool(rejecting) and any(review.reviewer not in rejecting for review in self.reviews)


@dataclass(frozen=True, slots=True)
class Outcome:
    slot: Slot
    disposition: Disposition
    result: CaseScore | None = None
    """None while the slot is unknown, and after a violation."""
    output: bytes = b""
    failure: str | None = None
    """The flag that identifies why the slot has no answer."""
    detail: str = ""
    """Details of `failure`. Private if the slot is a holdout."""
    anomalies: tuple[str, ...] = ()
    has_passed_weights_check: bool = False
    diagnostics: Mapping[str, int | float | str] = field(default_factory=dict)
    response_sha256: bytes = b""
    trace_sha256: bytes = b""
    review_result: ReviewResult | None = None

    def __post_init__(self) -> None:
        """Pack `result.metrics` and `diagnostics`: they dominate memory use, and a run retains every outcome."""
        if self.result and isinstance(self.result.metrics, dict):
            object.__setattr__(self, "result", replace(self.result, metrics=PackedDict(self.result.metrics)))
        if isinstance(self.diagnostics, dict):
            object.__setattr__(self, "diagnostics", PackedDict(self.diagnostics))

    @property
    def is_rejected(self) -> bool:
        return bool(self.review_result and self.review_result.is_rejected)

    @property
    def fatal_flags(self) -> tuple[str, ...]:
        return self.result.fatal_flags if self.result else ("integrity",)

    @property
    def review_flags(self) -> tuple[str, ...]:
        return (*(self.result.review_flags if self.result else ()), *self.anomalies)

    @property
    def decision(self) -> Literal["pass", "fail", "needs_review", "invalid_due_to_integrity"]:
        if not self.result:
            return "invalid_due_to_integrity"
        return "needs_review" if self.anomalies and self.result.decision == "pass" else self.result.decision


@dataclass(frozen=True)
class Verdict:
    state: RunState
    decision: Decision | None
    """None while the run is incomplete."""
    reasons: tuple[str, ...]
    """The reasons for `decision`. They contain no case text."""
    outcomes: tuple[Outcome, ...]
    violations: tuple[Violation, ...]
    notes: tuple[Note, ...]
    pending_reviews: tuple[str, ...]
    sessions: tuple[SessionStarted, ...]
    finished_at: datetime | None
    service_worker_counts: tuple[int, int]
    comparison: Comparison | None
    acceptances: tuple[RegressionAcceptance, ...] = ()
    """Signed acceptances that keep the regressions in `comparison` from failing the run."""
