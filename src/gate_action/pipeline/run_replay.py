"""Replay a sealed plan. A replay's journal is never valid as the journal of the original run."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from gate_action.attestation.plan_signatures import check_plan_signatures
from gate_action.execution.engines import open_engines
from gate_action.formats.digests import digest_bytes
from gate_action.formats.environment import BrowserName
from gate_action.formats.eval_report import Report
from gate_action.formats.receipt import Receipt
from gate_action.formats.replay_result import ReplayRecord
from gate_action.formats.slots import Plan
from gate_action.judge.judge import Judge
from gate_action.judge.receipt_builder import issue_receipt
from gate_action.judge.report_builder import build_report
from gate_action.judge.verdict import Verdict
from gate_action.pipeline import registry_hooks
from gate_action.pipeline.replay_comparison import compare_replay
from gate_action.pipeline.session import require_sealed_site, run_session, validate_artifacts
from gate_action.storage.journal import Journal
from gate_action.storage.plan_files import load_plan
from gate_action.storage.record_files import read_record, write_record
from gate_action.storage.run_directory import RunDirectory, require_regular_run_files
from gate_action.storage.stored_report import read_report
from gate_action.system.browsers import find_browser
from gate_action.system.hardware import get_current_hardware
from gate_action.system.harness import describe_harness_change, get_current_harness
from gate_action.system.progress import Progress
from gate_core.errors import CorruptDataError, UsageError

REPLAY_FILE_NAME = "replay.json"


@dataclass(frozen=True)
class ReplayOutcome:
    path: Path
    verdict: Verdict
    record: ReplayRecord | None
    """None if the replay is incomplete."""


async def replay_run(
    directory: RunDirectory, browser: BrowserName | None, output_path: Path | None, progress: Progress
) -> ReplayOutcome:
    sealed_plan = load_plan(directory)
    sealed_plan.require_run_keys()
    original_report, receipt = _read_original_results(sealed_plan, directory)
    require_sealed_site(sealed_plan, directory)
    browser = browser or sealed_plan.manifest.execution.browser
    find_browser(browser)
    target = RunDirectory.create(output_path or _get_next_replay_directory(directory, browser))
    plan = _derive_replay_plan(sealed_plan, browser)
    judge, journal = Judge(plan), Journal(target.journal, plan.manifest_sha256, plan.run_keys)
    with journal.open_for_append():
        async with open_engines(directory.site, plan.manifest.policy, browser) as engines:
            findings = check_plan_signatures(sealed_plan, directory, None)
            initial_events = findings or await validate_artifacts(judge, engines)
            await run_session(judge, journal, engines, progress, findings=initial_events)
    verdict = judge.compute_verdict()
    if not verdict.decision:
        return ReplayOutcome(target.path, verdict, None)
    replay_report = build_report(plan, verdict)
    replay_receipt = issue_receipt(plan, verdict, replay_report, journal.head)
    result = ReplayRecord(
        run_id=sealed_plan.manifest.run_id,
        manifest_sha256=sealed_plan.manifest_sha256,
        report_sha256=original_report.attestation.report_sha256,
        reproducibility_class=sealed_plan.manifest.reproducibility_class,
        browser=browser,
        browser_version=replay_report.environment.browser_version,
        hardware=get_current_hardware(),
        harness=get_current_harness(),
        is_shadow=bool(describe_harness_change(sealed_plan.manifest.harness)),
        journal_head=journal.head,
        violations=replay_report.integrity.critical_failures,
        original_roots=receipt and receipt.roots,
        roots=replay_receipt and replay_receipt.roots,
        comparison=compare_replay(sealed_plan, original_report, replay_report),
    )
    write_record(target.path / REPLAY_FILE_NAME, result)
    registry_hooks.record_replay(
        sealed_plan,
        directory,
        browser=browser,
        matched=result.comparison.matches,
        violations=result.violations,
        document=result.model_dump_json().encode(),
    )
    return ReplayOutcome(target.path, verdict, result)


def _read_original_results(plan: Plan, directory: RunDirectory) -> tuple[Report, Receipt | None]:
    """Read the stored report and receipt; recomputing them would hide a change in the scorer."""
    if not directory.report.exists():
        raise UsageError(
            "verdict_missing",
            f"{directory.path} has no verdict to compare with; finish it with --resume or `merge`",
        )
    require_regular_run_files(directory)
    report = read_report(directory)
    receipt = read_record(Receipt, directory.receipt) if directory.receipt.exists() else None
    case_ids = [case.case_id for case in report.cases]
    has_every_case = report.integrity.critical_failures or case_ids == list(plan.slots)
    is_bound = not receipt or (
        (receipt.manifest_sha256, receipt.report_sha256)
        == (plan.manifest_sha256, report.attestation.report_sha256)
    )
    if not (has_every_case and is_bound):
        raise CorruptDataError(
            "report_run_mismatch", f"{directory.report} does not match run-manifest.json; restore both"
        )
    return report, receipt


def _derive_replay_plan(plan: Plan, browser: BrowserName) -> Plan:
    """Return `plan` with another digest, so that `merge` and `--resume` reject the replay's journal."""
    execution = plan.manifest.execution.model_copy(update={"browser": browser})
    manifest = plan.manifest.model_copy(update={"execution": execution})
    digest = digest_bytes(f"replay of {plan.manifest_sha256}".encode())
    return replace(plan, manifest=manifest, manifest_sha256=digest)


def _get_next_replay_directory(directory: RunDirectory, browser: BrowserName) -> Path:
    return next(
        path for number in count(1) if not (path := directory.replays / f"{browser}-{number}").exists()
    )
