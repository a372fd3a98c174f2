"""The publishable outcome of a run directory. Only a complete, unmodified report yields `pass`."""

from collections.abc import Iterable
from dataclasses import dataclass

from gate_action.formats.decisions import Decision
from gate_action.formats.eval_report import Report
from gate_action.formats.modes import Mode
from gate_action.formats.receipt import Receipt
from gate_action.formats.release_attempts import ATTEMPTS_FILE, AttemptHistory
from gate_action.github.api.job_context import COMMIT_PATTERN
from gate_action.reporting.summary import MAX_BYTES
from gate_action.reporting.writer import SUMMARY_NAME
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import RunDirectory, require_regular_run_files
from gate_action.storage.stored_report import read_report
from gate_core.errors import CorruptDataError, GateError, UsageError
from gate_core.escaping import escape_markdown, format_code_span


@dataclass(frozen=True)
class RunOutcome:
    directory: RunDirectory
    decision: Decision | None
    title: str
    markdown: str
    """Its first line is a heading with the verdict."""
    report: Report | None = None
    is_packet: bool = False
    cause: str = ""
    """Why there is no verdict."""

    @property
    def is_candidate(self) -> bool:
        return (
            not self.is_packet and self.report is not None and self.report.run.mode is Mode.RELEASE_CANDIDATE
        )


def get_build_commit(report: Report) -> str | None:
    commit = report.artifacts.build.git_commit.removesuffix("-dirty")
    return commit if COMMIT_PATTERN.fullmatch(commit) and commit.strip("0") else None


def read_outcome(directory: RunDirectory) -> RunOutcome:
    if directory.provisional_report.exists():
        return build_incomplete_outcome(
            directory, "The run is incomplete or a single shard; resume or merge it."
        )
    if not directory.report.exists():
        return build_incomplete_outcome(directory, "The run wrote no report; see the log of its step.")
    try:
        report = _read_report(directory)
        if report.aggregates.decision is Decision.PASS and (directory.path / ATTEMPTS_FILE).exists():
            return _build_promoted_outcome(directory, report)
    except GateError as error:
        return build_incomplete_outcome(directory, str(error))
    decision = report.aggregates.decision
    title = f"{decision}, mode {report.run.mode}".replace("_", " ").capitalize()
    return RunOutcome(
        directory, decision, title, _read_summary(directory) or f"## eval-gate: {title}\n", report
    )


def build_incomplete_outcome(directory: RunDirectory, cause: str) -> RunOutcome:
    markdown = f"## ⏸️ eval-gate: no verdict\n\n{escape_markdown(cause)}\n"
    return RunOutcome(directory, None, "No verdict", markdown, cause=cause)


def build_unchanged_outcome(directory: RunDirectory) -> RunOutcome:
    if directory.path.exists():
        raise UsageError(
            "option_conflict", f"--unchanged requires that {directory.path} does not exist; omit it"
        )
    title = "No evaluated file changed, so no inference was run"
    return RunOutcome(directory, Decision.PASS, title, f"## ✅ eval-gate: {title.lower()}\n")


def build_not_promoted_outcome(directory: RunDirectory, causes: Iterable[str]) -> RunOutcome:
    lines = "".join(f"- {escape_markdown(cause)}\n" for cause in causes)
    return RunOutcome(directory, Decision.FAIL, "Not promoted", f"## ❌ eval-gate: not promoted\n\n{lines}")


def _read_report(directory: RunDirectory) -> Report:
    require_regular_run_files(directory)
    report = read_report(directory)
    # The receipt is deleted when the registry rejects a result.
    if report.aggregates.decision is Decision.PASS and (
        not directory.receipt.exists()
        or read_record(Receipt, directory.receipt).report_sha256 != report.attestation.report_sha256
    ):
        raise CorruptDataError(
            "receipt_missing",
            "the report has no receipt, so the run was not accepted; resume or merge it again"
            f" (expected {directory.receipt.name} with report_sha256 {report.attestation.report_sha256!r:.70})",
        )
    return report


def _read_summary(directory: RunDirectory) -> str:
    if not (path := directory.path / SUMMARY_NAME).is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(MAX_BYTES + 1)


def _build_promoted_outcome(directory: RunDirectory, report: Report) -> RunOutcome:
    history = read_record(AttemptHistory, directory.path / ATTEMPTS_FILE)
    run_id, version = format_code_span(report.run.run_id), format_code_span(report.policy.policy_version)
    lines = [
        "## ✅ eval-gate: promoted\n",
        (
            f"Run {run_id} passed with a score of {report.aggregates.overall_weighted_score:.1f} "
            f"under policy {version}. The packet contains the evaluated files.\n"
        ),
        "### Recorded attempts\n",
        *(
            f"- {format_code_span(attempt.run_id)} (`{attempt.mode}`): {format_code_span(attempt.outcome)}"
            for attempt in history.attempts
        ),
        *(f"- **Not checked:** {format_code_span(gap.describe())}" for gap in history.history_gaps),
    ]
    return RunOutcome(directory, Decision.PASS, "Promoted", "\n".join(lines) + "\n", report, is_packet=True)
