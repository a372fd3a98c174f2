"""Recomputes the verdict of a stored run, and compares its report and receipt with the result."""

from dataclasses import dataclass

from pydantic import ValidationError

from gate_action import __version__
from gate_action.attestation.report_comparison import compare_reports, require_equal_values
from gate_action.attestation.stored_run import StoredRun, check_evidence, convert_data_errors
from gate_action.formats.eval_report import Report
from gate_action.formats.policy import Policy
from gate_action.formats.receipt import Receipt
from gate_action.formats.slots import Plan
from gate_action.judge.receipt_builder import issue_receipt
from gate_action.judge.verdict import Verdict
from gate_action.judge.version import require_same_versions
from gate_action.storage.holdouts import load_run_keys
from gate_action.storage.judging import load_judge
from gate_action.storage.plan_files import get_journal, load_plan, read_run_manifest
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import build_run_report
from gate_action.system.harness import get_current_harness
from gate_core.errors import VerificationError
from gate_core.versioning import Document


@dataclass(frozen=True)
class Audit:
    plan: Plan
    report: Report
    verdict: Verdict
    recomputed_report: Report
    """`verdict` and `recomputed_report` match `report` in full only if `is_complete`."""
    receipt: Receipt | None
    is_complete: bool
    passed_checks: tuple[str, ...]
    skipped_checks: tuple[str, ...]


def require_policy(manifest: Document, policy: Policy) -> None:
    """Raise unless `manifest` seals `policy`, which another release may have resolved with its own defaults."""
    try:
        sealed_policy = Policy.model_validate(manifest["policy"])
    except ValidationError:
        sealed_policy = None
    is_other_release = manifest["harness"]["version"] != __version__
    candidates = [policy, *(policy.resolve_with_released_defaults() if is_other_release else ())]
    if not sealed_policy or all(sealed_policy.sha256 != candidate.sha256 for candidate in candidates):
        raise VerificationError(
            "policy_mismatch",
            f"the run was judged by another policy (version {manifest['policy']['version']}) than the given one",
        )


def audit_run(directory: RunDirectory) -> Audit:
    return recompute_verdict(check_evidence(directory))


def recompute_verdict(run: StoredRun) -> Audit:
    """Raise `UnsupportedFormatError` unless this release has the run's judge and scorer."""
    directory = run.directory
    with convert_data_errors(directory):
        require_same_versions(run.plan.manifest["harness"])
        seeds = read_run_manifest(directory).seeds
    load_run_keys(seeds)  # A wrong holdout key is a UsageError, not a verification failure.
    with convert_data_errors(directory):
        plan, report = load_plan(directory), run.report.parse()
        journal = get_journal(plan, directory)
        verdict = load_judge(plan, directory, journal).compute_verdict()
        receipt = read_record(Receipt, directory.receipt) if run.receipt else None
        recomputed = build_run_report(plan, verdict, directory)
    is_complete = bool(plan.run_keys or not seeds.wrapped_run_keys)
    if is_complete and not verdict.decision:
        raise VerificationError("verdict_missing", f"the evidence yields no verdict: {verdict.reasons[0]}")
    try:
        if is_complete:
            expected_receipt = issue_receipt(plan, verdict, report, journal.head)
            require_equal_values("receipt.json", _dump_receipt(receipt), _dump_receipt(expected_receipt))
        compare_reports(report, recomputed, has_holdout_key=is_complete)
    except VerificationError as error:
        raise error.with_message(error.message + _describe_library_changes(plan)) from None
    case_count = len(recomputed.cases)
    passed, skipped = f"the verdict, recomputed from the evidence of {case_count} cases", []
    if not is_complete:
        passed = f"the evidence of {case_count} of {len(plan.slots)} cases agrees with the report"
        holdout_count = sum(slot.pool.is_holdout for slot in plan.slots.values())
        skipped = [
            f"{holdout_count} holdout cases and the decision; set EVAL_GATE_HOLDOUT_KEY to recompute them"
        ]
    return Audit(plan, report, verdict, recomputed, receipt, is_complete, (passed,), tuple(skipped))


def _dump_receipt(receipt: Receipt | None) -> Document:
    """Omit zero counts, so that a disposition added by a later release compares equal."""
    if not receipt:
        return {}
    return receipt.model_dump() | {
        "dispositions": {name: count for name, count in receipt.dispositions.items() if count}
    }


def _describe_library_changes(plan: Plan) -> str:
    current, stored = (
        {"python": harness.python} | harness.dependency_lock
        for harness in (get_current_harness(), plan.manifest.harness)
    )
    changed = [f"{name} {version}" for name, version in stored.items() if current.get(name) != version]
    return f" (the run used other library versions: {', '.join(changed):.200})" if changed else ""
