"""The decision of a run, and the disposition of a slot."""

from enum import StrEnum


class Decision(StrEnum):
    PASS = "pass"  # noqa: S105
    FAIL = "fail"
    QUARANTINE = "quarantine"
    NEEDS_REVIEW = "needs_review"


class Disposition(StrEnum):
    """The terminal state of a slot. Every slot has exactly one."""

    SCORED = "scored"
    REJECTED = "rejected"
    """The page rejected the prompt, or it exceeded the model's context."""
    TIMEOUT = "timeout"
    INVALID = "invalid"
    """A trap, an error code or a violation."""
    ABSTAINED = "abstained"
    """The weights check was inconclusive."""
    UNKNOWN = "unknown"
    EXCLUDED_BY_PLAN = "excluded_by_plan"
    """A mutated case, which is executed and checked but excluded from scores."""
