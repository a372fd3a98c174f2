"""Checks a run's files for consistency: digests, the journal's hash chain, and one result per slot.

It uses no pydantic model, judge, scorer or holdout key, so it works on a run of any release.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gate_action.attestation.report_comparison import require_equal_values
from gate_action.formats.digests import compute_root_digest, digest_bytes
from gate_action.formats.migrations import SLOTS_FORMAT
from gate_action.formats.receipt import RECEIPT_FORMAT, compute_results_root
from gate_action.storage.journal import Journal
from gate_action.storage.record_files import read_document
from gate_action.storage.run_directory import RunDirectory, require_regular_run_files
from gate_action.storage.stored_plan import StoredPlan
from gate_action.storage.stored_report import StoredReport
from gate_core.errors import CorruptDataError, UsageError, VerificationError
from gate_core.versioning import Document, reject_malformed_data


@dataclass(frozen=True)
class StoredRun:
    directory: RunDirectory
    plan: StoredPlan
    report: StoredReport
    receipt: Document | None

    @property
    def description(self) -> str:
        """The checks that `check_evidence` performed."""
        checks = "the manifests, the slots and the journal's chain"
        return f"{checks}, and the receipt" if self.receipt else checks


@contextmanager
def convert_data_errors(directory: RunDirectory) -> Iterator[None]:
    """Re-raise corrupt-data errors as `VerificationError`. `UnsupportedFormatError` propagates."""
    try:
        with reject_malformed_data(str(directory.path)):
            yield
    except (CorruptDataError, UsageError) as error:
        raise VerificationError(error.code, error.message) from None


def require_report(directory: RunDirectory) -> None:
    require_regular_run_files(directory)
    if not directory.report.is_file():
        raise VerificationError("report_missing", "report.json is missing: the run has no verdict")


def check_evidence(directory: RunDirectory, report: StoredReport | None = None) -> StoredRun:
    """Pass `report` if it is already loaded, to avoid parsing it twice."""
    with convert_data_errors(directory):
        report = report or StoredReport.read(directory)
        plan, receipt = StoredPlan.read(directory), None
        if directory.receipt.exists():
            receipt = RECEIPT_FORMAT.migrate(read_document(directory.receipt), str(directory.receipt))
        run = StoredRun(directory, plan, report, receipt)
        _check_identity(run)
        journal = Journal(directory.journal, plan.manifest_sha256)
        _check_receipt(run, _read_slot_digests(run), journal.read_head())
    return run


def _check_identity(run: StoredRun) -> None:
    manifest, report = run.plan.manifest, run.report.document
    run_id = report["run"]["run_id"]
    if (run_id, report["run"]["started_at_utc"]) != (manifest["run_id"], manifest["sealed_at"]):
        raise VerificationError(
            "report_run_mismatch",
            f"report.json belongs to another run, {run_id}: "
            f"expected run_id {manifest['run_id']!r:.80} and started_at_utc {manifest['sealed_at']!r:.40}, "
            f"got started_at_utc {report['run']['started_at_utc']!r:.40}",
        )
    if (policy_sha256 := digest_bytes(run.plan.policy_json)) != manifest["policy_sha256"]:
        raise VerificationError(
            "policy_digest_mismatch",
            "the policy in run-manifest.json does not match its policy_sha256: "
            f"expected {manifest['policy_sha256']!r:.80}, computed {policy_sha256!r}",
        )
    digests = [report["artifacts"][name]["sha256"] for name in ("wasm_module", "js_bundle", "model_slm")]
    require_equal_values(
        "report.json",
        {"mode": report["run"]["mode"], "artifacts": digests},
        {"mode": manifest["mode"], "artifacts": list(run.plan.result_subjects.values())},
    )


def _read_slot_digests(run: StoredRun) -> list[tuple[str, str]]:
    """Return the id and the prompt digest of each slot."""
    manifest, source = run.plan.manifest, str(run.directory.slots)
    version = SLOTS_FORMAT.read_version(manifest["harness"], source)
    with run.directory.slots.open("rb") as lines, reject_malformed_data(source):
        slots = (SLOTS_FORMAT.apply_migrations(json.loads(line), version, source) for line in lines)
        digests = [(slot["id"], slot["prompt_sha256"]) for slot in slots]
    dataset = manifest["dataset"]
    if (
        len(dict(digests)) != dataset["slot_count"]
        or compute_root_digest(digests) != dataset["membership_root"]
    ):
        raise VerificationError(
            "slot_list_mismatch",
            "slots.jsonl does not match slot_count and membership_root: "
            f"expected {dataset['slot_count']!r:.20} slots with root {dataset['membership_root']!r:.80}, "
            f"got {len(dict(digests))} with root {compute_root_digest(digests)!r}",
        )
    return digests


def _check_receipt(run: StoredRun, slot_digests: list[tuple[str, str]], journal_head: str) -> None:
    manifest, report, receipt = run.plan.manifest, run.report.document, run.receipt
    decision = report["aggregates"]["decision"]
    if (decision == "quarantine") != bool(report["integrity"]["critical_failures"]):
        raise VerificationError(
            "decision_inconsistent",
            f"decision {decision} in report.json contradicts critical_failures, "
            f"which has {len(report['integrity']['critical_failures'])} entries",
        )
    if decision == "quarantine":
        if receipt:
            raise VerificationError(
                "receipt_unexpected", "receipt.json exists, but a quarantined run has none"
            )
        return
    if not receipt:
        raise VerificationError("receipt_missing", "receipt.json is missing")
    roots = {
        "membership": manifest["dataset"]["membership_root"],
        "results": compute_results_root(run.report.raw_document["cases"]),
    }
    expected = {
        "run_id": manifest["run_id"],
        "manifest_sha256": run.plan.manifest_sha256,
        "journal_head": journal_head,
        "report_sha256": report["attestation"]["report_sha256"],
        "decision": decision,
        "expected": len(slot_digests),
        "roots": receipt["roots"] | roots,
    }
    require_equal_values("receipt.json", receipt, receipt | expected)
    dispositions = receipt["dispositions"]
    if sum(dispositions.values()) != len(slot_digests) or dispositions.get("unknown"):
        raise VerificationError(
            "slots_not_conserved",
            "receipt.json must count one known disposition per slot: "
            f"dispositions sum to {sum(dispositions.values())} with {dispositions.get('unknown', 0)} unknown, "
            f"expected {len(slot_digests)} with 0 unknown",
        )
    if [(case["case_id"], case["prompt_hash"]) for case in report["cases"]] != slot_digests:
        raise VerificationError(
            "case_list_mismatch",
            "the cases in report.json differ from slots.jsonl "
            f"in case_id, prompt_hash or order ({len(report['cases'])} cases, {len(slot_digests)} slots)",
        )
