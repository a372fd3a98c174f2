"""`replay.json`: how a replay compares with its run."""

from typing import Literal

from gate_action.formats.digests import Sha256
from gate_action.formats.environment import BrowserName, Hardware
from gate_action.formats.manifest import Harness, ReproducibilityClass
from gate_action.formats.receipt import RootDigests
from gate_action.formats.violations import Code
from gate_core.records import Record


class CaseDifference(Record):
    """Lists field names without values, so it is safe to publish for a holdout."""

    case_id: str
    fields: tuple[str, ...]


class ScoreDistance(Record):
    """The mean absolute change of a case's score, with its normal confidence interval."""

    mean: float
    low: float
    high: float
    confidence: float
    limit: float


class ReplayComparison(Record):
    matches: bool
    reasons: tuple[str, ...]
    compared: int
    different: int
    differences: tuple[CaseDifference, ...]
    """A truncated list; `different` is the total count."""
    distance: ScoreDistance | None
    """None for an exact run, in which any difference counts."""


class ReplayRecord(Record):
    format: Literal["evaluationRunReplay.v1"] = "evaluationRunReplay.v1"
    run_id: str
    manifest_sha256: Sha256
    report_sha256: Sha256
    reproducibility_class: ReproducibilityClass
    browser: BrowserName
    browser_version: str
    hardware: Hardware
    harness: Harness
    is_shadow: bool
    """The replay harness differs from the one that sealed the run."""
    journal_head: Sha256
    violations: tuple[Code, ...]
    original_roots: RootDigests | None
    roots: RootDigests | None
    comparison: ReplayComparison
