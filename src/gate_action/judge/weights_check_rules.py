"""Checks the logit gap of a weights check against the policy's tolerances."""

from collections.abc import Iterator

from gate_action.formats.policy import WeightsCheckPolicy
from gate_action.formats.violations import Code, Violation
from native_crosscheck.decoding import WeightsCheckResult

WEIGHTS_UNCHECKED = "witness_unchecked"
SLIGHT_DIVERGENCE = "slight_departure_from_weights"
TELEMETRY_SHAPE = "telemetry_shape"


def is_within_tolerance(result: WeightsCheckResult | None, policy: WeightsCheckPolicy) -> bool:
    return result is not None and not result.unchecked and result.logit_gap <= policy.logit_tolerance


def check_logit_gap(result: WeightsCheckResult, policy: WeightsCheckPolicy) -> Iterator[Violation]:
    if result.unchecked or result.logit_gap < policy.logit_violation_threshold:
        return
    divergence = result.divergence
    location = f"token {divergence.position + 1} of the answer" if divergence else "the answer"
    yield Violation(
        Code.NOT_FROM_WEIGHTS,
        f"{location} is {result.logit_gap:.3g} logits from the token that the weights select",
        expected=divergence.expected if divergence else None,
        actual=divergence.actual if divergence else None,
    )


def find_weights_anomalies(result: WeightsCheckResult | None, policy: WeightsCheckPolicy) -> Iterator[str]:
    if result and not is_within_tolerance(result, policy):
        yield WEIGHTS_UNCHECKED if result.unchecked else SLIGHT_DIVERGENCE
