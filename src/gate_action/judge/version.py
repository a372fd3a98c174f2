"""Compares a run's judge and scorer versions with those of this release."""

from collections.abc import Mapping
from typing import Any

from gate_core.errors import UnsupportedFormatError
from prompt_bank.scoring import SCORER_VERSION

JUDGE_VERSION = "2"
"""Raise it with any change to the report or the receipt that the same evidence gives."""


def describe_version_mismatch(harness: Mapping[str, Any]) -> str | None:
    """Return None if this release has the judge and the scorer of a manifest's `harness`."""
    judge_version, scorer_version = harness["judge_version"], harness["scorer_version"]
    if (judge_version, scorer_version) == (JUDGE_VERSION, SCORER_VERSION):
        return None
    return (
        f"the run has judge {judge_version} and scorer {scorer_version}, and this release has judge "
        f"{JUDGE_VERSION} and scorer {SCORER_VERSION}; eval-gate {harness['version']} can recompute its verdict"
    )


def require_same_versions(harness: Mapping[str, Any]) -> None:
    if mismatch := describe_version_mismatch(harness):
        raise UnsupportedFormatError("judge_version_mismatch", mismatch)
