"""Write a verdict's report, views and receipt to the run directory."""

from gate_action.formats.slots import Plan
from gate_action.judge.receipt_builder import issue_receipt
from gate_action.judge.verdict import Verdict
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.journal import Journal
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult, build_run_report
from gate_action.system.filesystem import write_chunks
lazy from gate_action.reporting.writer import write_views


def finalize_run(plan: Plan, verdict: Verdict, journal: Journal, directory: RunDirectory) -> RunResult:
    """Write the unsigned report and the receipt. Signing changes only `attestation`, so the receipt stays valid."""
    result = RunResult(directory, plan, verdict, build_run_report(plan, verdict, directory))
    AttestationPaths(directory).remove_report_signatures()
    write_report(result)
    if receipt := issue_receipt(plan, verdict, result.report, journal.head):
        write_record(directory.receipt, receipt)
    else:
        directory.receipt.unlink(missing_ok=True)
    return result


def write_report(result: RunResult) -> None:
    directory = result.directory
    current, stale = directory.report, directory.provisional_report
    if not result.verdict.decision:
        current, stale = stale, current
    write_chunks(current, result.report.iter_chunks())
    stale.unlink(missing_ok=True)
    write_views(result)
