import pytest

from gate_action.formats.policy import WeightsCheckPolicy
from gate_action.judge.weights_check_rules import check_logit_gap, find_weights_anomalies
from native_crosscheck.decoding import Divergence, WeightsCheckResult

POLICY = WeightsCheckPolicy()


def make_result(**overrides):
    fields = {"gap": 0, "prompt_tokens": 3, "generated_tokens": 10, "pairing": "adjacent"}
    return WeightsCheckResult(**fields | overrides, prompt_ids_sha256="sha256:" + "0" * 64)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (make_result(), []),
        (make_result(gap=POLICY.logit_tolerance), []),
        (make_result(gap=POLICY.logit_tolerance * 2), ["slight_departure_from_weights"]),
        (make_result(gap=9, generated_tokens=0, unchecked="no result"), ["witness_unchecked"]),
    ],
)
def test_inconclusive_weights_check_reports_anomaly_not_violation(result, expected):
    assert list(find_weights_anomalies(result, POLICY)) == expected
    assert not list(check_logit_gap(result, POLICY))


def test_logit_gap_at_threshold_reports_position_and_expected_token():
    divergence = Divergence(position=2, actual="7", expected="1")
    result = make_result(gap=POLICY.logit_violation_threshold, departure=divergence)
    (violation,) = check_logit_gap(result, POLICY)
    assert (violation.code, violation.expected, violation.actual) == ("not_from_weights", "1", "7")
    assert violation.evidence.startswith("token 3 ")
