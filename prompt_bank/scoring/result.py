"""The result of scoring one answer. No field quotes the case or the answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

CaseDecision = Literal["pass", "fail", "needs_review"]


@dataclass(frozen=True, slots=True)
class Metric:
    value: float | bool | None
    threshold: float | None
    passed: bool
    reason: str
    review_flag: str | None = None


@dataclass(frozen=True, slots=True)
class CaseScore:
    metrics: Mapping[str, Metric]
    fatal_flags: tuple[str, ...]
    review_flags: tuple[str, ...]
    score: float
    decision: CaseDecision


def make_pass_metric(reason: str) -> Metric:
    return Metric(value=True, threshold=None, passed=True, reason=reason)


def make_fail_metric(reason: str, review_flag: str | None = None) -> Metric:
    return Metric(value=False, threshold=None, passed=False, reason=reason, review_flag=review_flag)
