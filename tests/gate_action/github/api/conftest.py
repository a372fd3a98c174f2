"""One real run that tests copy and modify, a loopback GitHub per test, and a mock for retry delays."""

import shutil
from types import SimpleNamespace

import pytest

from gate_action.formats.eval_report import Report
from gate_action.formats.receipt import Receipt
from gate_action.github.api import retries
from gate_action.github.api.rest_client import GitHubClient
from gate_action.storage.record_files import read_record, write_record
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.attestation.loopback import start_loopback_sigstore
from tests.gate_action.github.api.loopback import REPOSITORY, start_loopback_github
from tests.gate_action.github.api.steps import run_step
from tests.support import App

NOW = 1_800_000_000


@pytest.fixture(scope="session")
def keyless_pass(tmp_path_factory, example_wasm):
    directory = tmp_path_factory.mktemp("published")
    (directory / "sigstore").mkdir()
    with start_loopback_sigstore(directory / "sigstore") as sigstore:
        run = App(directory, example_wasm).run("--run-id", "pr-7", env=sigstore.create_job_environment())
    assert run.code == 0, run
    return run.directory


@pytest.fixture
def run(keyless_pass, tmp_path):
    return shutil.copytree(keyless_pass, tmp_path / "run")


def rewrite_report(run, *, decision=None, mode=None, commit=None, run_id=None, signed=None):
    """Rewrite fields of the report and update the receipt. `publish` does not recompute the verdict."""
    directory = RunDirectory(run)
    fields = read_record(Report, directory.report).model_dump()
    for section, name, value in (
        (fields["aggregates"], "decision", decision),
        (fields["run"], "mode", mode),
        (fields["run"], "run_id", run_id),
        (fields["artifacts"]["build"], "git_commit", commit),
        (fields["attestation"], "signed", signed),
    ):
        if value is not None:
            section[name] = value
    fields["attestation"]["report_sha256"] = digest = Report(**fields).sha256
    write_record(directory.report, Report(**fields))
    write_record(
        directory.receipt,
        read_record(Receipt, directory.receipt).model_copy(update={"report_sha256": digest}),
    )


@pytest.fixture
def github():
    with start_loopback_github() as server:
        yield server


@pytest.fixture
def client(github):
    return GitHubClient(github.api_url, REPOSITORY, github.token)


@pytest.fixture(autouse=True)
def retry_delays(monkeypatch):
    delays = []
    monkeypatch.setattr(retries, "time", SimpleNamespace(sleep=delays.append, time=lambda: NOW))
    return delays


@pytest.fixture
def job(github, tmp_path):
    return github.create_job_environment(tmp_path / "job")


@pytest.fixture
def publish_command(run, job, tmp_path):
    return lambda *arguments, env=job: run_step("publish", run, *arguments, cwd=tmp_path, env=env)
