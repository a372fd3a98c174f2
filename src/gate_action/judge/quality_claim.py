"""Formats the quality claim of a pass. Reads stored JSON, so it supports runs of any release."""

from collections.abc import Sequence

from gate_action.formats.policy_defaults import V1_DEFAULTS
from gate_core.versioning import Document

NO_QUALITY_CLAIM = "no_quality_claim"
"""A threshold profile with this suffix disclaims quality, whatever its thresholds."""


def describe_pass(score: float, policy: Document, mode: str, deciding_pools: Sequence[str]) -> str:
    profile, thresholds = policy["threshold_profile"], policy["thresholds"]
    is_enforced = deciding_pools and (mode != "pr" or thresholds["enforce_on_pull_requests"])
    is_strict = all(
        thresholds[key] <= default if key.startswith("max_") else thresholds[key] >= default
        for key, default in V1_DEFAULTS["thresholds"].items()
    )
    # Only thresholds that were enforced, and are at least the default ones, support a claim.
    has_claim = is_enforced and is_strict and not profile.endswith(NO_QUALITY_CLAIM)
    return f"score {score:.1f} of 100, threshold profile {profile}{'' if has_claim else ', no quality claim'}"
