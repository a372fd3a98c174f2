import pytest

from gate_action.formats.policy import Policy
from gate_action.judge.quality_claim import describe_pass


def describe_pass_with_policy(mode="release_candidate", pools=("sealed",), **policy):
    resolved = Policy.model_validate({"version": "1", **policy}).model_dump(mode="json")
    return describe_pass(90, resolved, mode, pools)


@pytest.mark.parametrize(
    "options",
    [{}, {"thresholds": {"overall": 90}}, {"mode": "pr", "thresholds": {"enforce_on_pull_requests": True}}],
)
def test_default_or_stricter_thresholds_claim_quality(options):
    assert (
        describe_pass_with_policy(**options)
        == "score 90.0 of 100, threshold profile assistant_quality_default"
    )


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "pr"},
        {"pools": ()},
        {"threshold_profile": "measured_90_no_quality_claim"},
        {"thresholds": {"overall": 0}},
        {"thresholds": {"json_valid_rate": 0.5}},
        {"thresholds": {"max_malformed": 1}},
    ],
)
def test_weaker_or_unenforced_thresholds_make_no_claim(options):
    assert describe_pass_with_policy(**options).endswith(", no quality claim")
