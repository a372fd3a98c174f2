"""A run directory with its plan, verdict and report."""

from dataclasses import dataclass

from gate_action.formats.eval_report import Report
from gate_action.formats.slots import Plan
from gate_action.judge.report_builder import build_report
from gate_action.judge.verdict import Verdict
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory


@dataclass(frozen=True)
class RunResult:
    directory: RunDirectory
    plan: Plan
    verdict: Verdict
    report: Report


def build_run_report(plan: Plan, verdict: Verdict, directory: RunDirectory) -> Report:
    """Build the report, including the provenance digest if the plan is signed."""
    signed_plan = AttestationPaths(directory).read_signed_plan()
    return build_report(plan, verdict, signed_plan.provenance_sha256 if signed_plan else None)
