"""Publishes an outcome to GitHub. It modifies no evidence, and a failure here never improves a verdict."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from gate_action.formats.decisions import Decision
from gate_action.github.action import runner_files
from gate_action.github.action.outcome import RunOutcome, get_build_commit
from gate_action.github.action.run_assets import store_candidate, store_packet
from gate_action.github.api.attestations import upload_attestations
from gate_action.github.api.checks import CheckRunRequest, post_check
from gate_action.github.api.job_context import JobContext
from gate_action.github.api.releases import publish_draft
from gate_action.github.api.rest_client import GitHubClient
from gate_action.github.api.retries import AccessDeniedError, NotFoundError
from gate_action.github.api.tags import Tag
from gate_action.reporting.summary import truncate_summary
from gate_action.reporting.writer import PAGE_NAME
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.system.console import print_message
from gate_core.errors import Exit, GateError, UsageError
from gate_core.escaping import escape_markdown

_PUBLISH_ERRORS = (GateError, OSError)


@dataclass
class Publisher:
    outcome: RunOutcome
    job: JobContext
    tag: Tag | None
    check_name: str | None = None
    note: str = ""
    should_attest: bool = True
    should_keep_draft: bool = False
    _release_url: str = field(default="", init=False)
    _storage_error: str | None = field(default=None, init=False)

    def publish_outcome(self) -> Exit:
        self._store_run()
        with self._warn_on_failure("the step summary"):
            runner_files.add_summary(self._summary)
        with self._warn_on_failure("the step's outputs"):
            runner_files.set_outputs(self._outputs)
        with self._warn_on_failure("the check run"):
            self._post_check()
        if self.should_attest and self.outcome.report and self._exit_code is Exit.PASS:
            with self._warn_on_failure("the attestations"), suppress(AccessDeniedError):
                upload_attestations(GitHubClient.from_environment(), AttestationPaths(self.outcome.directory))
        return self._exit_code

    @property
    def _exit_code(self) -> Exit:
        decision = self.outcome.decision
        if self._storage_error and decision is Decision.PASS:
            return Exit.INCOMPLETE
        return Exit.from_decision(decision)

    def _store_run(self) -> None:
        outcome = self.outcome
        if not outcome.is_packet and not outcome.is_candidate:
            return
        if outcome.is_candidate and not self.tag:
            print_message(
                "warning: the candidate is not stored, because the ref is not a tag vX.Y.Z-rc.N; pass --tag"
            )
            return
        try:
            self._release_url = self._upload_run()
        except _PUBLISH_ERRORS as error:
            is_denied = isinstance(error, AccessDeniedError | NotFoundError)
            remedy = "Give the job a token with `contents: write`" if is_denied else "Fix the cause"
            self._storage_error = (
                f"{error}. {remedy}, then republish this directory: a new run is a new attempt"
            )
            print_message(f"error: {outcome.directory.path} is not stored: {self._storage_error}")
        else:
            print_message(f"Stored in {self._release_url}")

    def _upload_run(self) -> str:
        outcome, tag = self.outcome, self.tag
        assert outcome.report
        if not tag or tag.is_candidate != outcome.is_candidate:
            raise UsageError(
                "tag_invalid", f"a candidate requires a tag vX.Y.Z-rc.N and a packet vX.Y.Z, got {tag}"
            )
        client = GitHubClient.from_environment()
        if outcome.is_candidate:
            return store_candidate(client, tag, outcome.directory, outcome.report).html_url
        text = truncate_summary(outcome.markdown.encode()).decode()
        release = store_packet(client, tag, outcome.directory, outcome.report, text)
        if release.is_gate_draft and not self.should_keep_draft:
            release = publish_draft(client, release)
        return release.html_url

    def _post_check(self) -> None:
        outcome, job = self.outcome, self.job
        if not job.commit:
            print_message("Skipped the check run: GITHUB_SHA names no commit, so this is not a GitHub job.")
            return
        commit = job.get_commit_to_check(get_build_commit(outcome.report) if outcome.report else None)
        if not commit:
            raise UsageError(
                "event_malformed",
                "the file in GITHUB_EVENT_PATH does not name the pull request's head commit",
            )
        check = CheckRunRequest(
            name=self.check_name or job.check_name,
            commit=commit,
            external_id=f"eval-gate/{job.external_id or commit}",
            url=job.url,
            has_passed=self._exit_code is Exit.PASS,
            title=f"{outcome.title}, but not stored" if self._storage_error else outcome.title,
            summary=self._summary.decode(),
        )
        try:
            post_check(GitHubClient.from_environment(), check)
        except AccessDeniedError:
            print_message("Skipped the check run: the job status reports the verdict.")
        else:
            print_message(f"Posted the check {check.name} on {commit[:12]}")

    @property
    def _summary(self) -> bytes:
        heading, _, body = self.outcome.markdown.partition("\n")
        sections = [heading, self.note, body.lstrip("\n")]
        if self._storage_error:
            sections.insert(0, f"## ❌ eval-gate: not stored\n\n{escape_markdown(self._storage_error)}")
        return truncate_summary("\n\n".join(filter(None, sections)).encode())

    @property
    def _outputs(self) -> dict[str, str]:
        report, path = self.outcome.report, self.outcome.directory.path
        return {
            "decision": self.outcome.decision or "incomplete",
            "exit-code": str(self._exit_code.value),
            "run-id": report.run.run_id if report else "",
            "score": str(report.aggregates.overall_weighted_score) if report else "",
            "signed": "true" if report and report.attestation.signed else "false",
            "report-sha256": report.attestation.report_sha256 if report else "",
            "run-folder": str(path),
            "report": str(path / PAGE_NAME) if (path / PAGE_NAME).exists() else "",
            "release-url": self._release_url,
        }

    @contextmanager
    def _warn_on_failure(self, target: str) -> Iterator[None]:
        try:
            yield
        except _PUBLISH_ERRORS as error:
            print_message(f"warning: could not publish {target}: {error}")
