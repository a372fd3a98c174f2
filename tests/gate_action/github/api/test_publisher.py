"""`eval-gate publish` on a pull request."""

import json
import shutil
from pathlib import Path

import pytest

from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.github.api.conftest import rewrite_report
from tests.gate_action.github.api.loopback import HEAD, MERGE
from tests.gate_action.registry.commands import run_command


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_pass_of_merge_commit_posts_success_on_head_commit(github, run, publish_command):
    rewrite_report(run, commit=MERGE)
    result = publish_command()
    [check] = github.check_runs
    assert (result.code, check["name"], check["head_sha"], check["conclusion"]) == (
        0,
        "eval-gate",
        HEAD,
        "success",
    )
    assert (
        result.summary.strip()
        == check["output"]["summary"].strip()
        == (run / "summary.md").read_text().strip()
    )
    report = json.loads((run / "report.json").read_text())
    assert result.outputs == {
        "decision": "pass",
        "exit-code": "0",
        "run-id": "pr-7",
        "score": str(report["aggregates"]["overall_weighted_score"]),
        "signed": "true",
        "report-sha256": report["attestation"]["report_sha256"],
        "run-folder": str(run),
        "report": str(run / "report.html"),
        "release-url": "",
    }
    assert "warning" not in result.stderr
    assert not github.releases


@pytest.mark.parametrize(("decision", "code"), [("fail", 1), ("quarantine", 3), ("needs_review", 4)])
def test_non_pass_posts_failure_and_no_attestation(github, run, publish_command, decision, code):
    rewrite_report(run, decision=decision)
    result = publish_command()
    assert (result.code, result.outputs["decision"]) == (code, decision)
    assert [check["conclusion"] for check in github.check_runs] == ["failure"]
    assert not github.attestations


def edit_decision(run):
    rewrite_report(run, decision="fail")
    report = json.loads((run / "report.json").read_text())
    report["aggregates"]["decision"] = "pass"
    (run / "report.json").write_text(json.dumps(report))


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (shutil.rmtree, "no report"),
        (lambda run: (run / "report.json").unlink(), "no report"),
        (lambda run: (run / "report.json").rename(run / "report.provisional.json"), "incomplete"),
        (lambda run: shutil.copy(run / "report.json", run / "report.provisional.json"), "incomplete"),
        (lambda run: (run / "report.json").write_text('{"aggregates": {"decision": "pass"}}'), "is corrupt"),
        (lambda run: (run / "receipt.json").unlink(), "no receipt"),
        (edit_decision, "was changed"),
    ],
)
def test_missing_or_invalid_report_fails_check(github, run, publish_command, corrupt, cause):
    corrupt(run)
    result = publish_command()
    assert (result.code, result.outputs["decision"], github.check_runs[0]["conclusion"]) == (
        5,
        "incomplete",
        "failure",
    )
    assert cause in result.stdout
    assert cause in result.summary
    assert "✅" not in result.summary


@pytest.mark.parametrize(("decision", "code"), [("pass", 0), ("fail", 1)])
@pytest.mark.parametrize("has_token", [True, False])
def test_fork_gets_verdict_without_warnings(
    github, run, job, publish_command, retry_delays, has_token, decision, code
):
    github.read_only = True
    rewrite_report(run, decision=decision)
    result = publish_command(env=job if has_token else job | {"GITHUB_TOKEN": "", "GH_TOKEN": ""})
    assert (result.code, result.outputs["decision"], retry_delays) == (code, decision, [])
    assert "eval-gate" in result.summary
    assert bool(github.list_requests("checks/create")) == has_token
    for word in ("error", "warning", "permission", "403", "accessible"):
        assert word not in result.stdout.replace(str(run), "") + result.stderr


@pytest.mark.parametrize("text", ["✅" * 30_000, "✅✅✅\n" * 10_000], ids=["one line", "many"])
def test_summary_is_truncated_by_bytes_and_keeps_verdict(github, publish_command, tmp_path, text):
    (tmp_path / "note.md").write_text(text, encoding="utf-8")
    assert publish_command("--note", "note.md").code == 0
    summary = github.check_runs[0]["output"]["summary"]
    assert len(summary.encode()) <= 65_535
    assert summary.startswith("## ✅ eval-gate")
    assert "Truncated" in summary


def test_rerun_creates_no_duplicate_check_or_attestation(github, run, publish_command):
    publish_command()
    publish_command()
    files = AttestationPaths(RunDirectory(run))
    assert github.attestations == [
        json.loads(path.read_text()) for path in (files.provenance, files.eval_result)
    ]
    assert not github.list_requests("checks/update")
    rewrite_report(run, decision="fail")
    publish_command()
    assert [check["conclusion"] for check in github.check_runs] == ["failure"]


def test_check_is_superseded_if_update_is_denied(github, run, publish_command):
    publish_command()
    github.inject_error("checks/update", 403)
    rewrite_report(run, decision="fail")
    publish_command()
    assert [check["conclusion"] for check in github.check_runs] == ["success", "failure"]


@pytest.mark.parametrize("status", [None, 502])
def test_lost_response_creates_no_duplicate(github, publish_command, retry_delays, status):
    github.inject_error("checks/create", status, after_effect=True)
    github.inject_error("repos/create-attestation", status, after_effect=True)
    result = publish_command()
    assert (len(github.check_runs), len(github.attestations), retry_delays) == (1, 2, [1, 1])
    assert "warning" not in result.stderr


@pytest.mark.parametrize(("decision", "code"), [("pass", 0), ("quarantine", 3)])
def test_api_outage_changes_neither_evidence_nor_exit_code(github, run, publish_command, decision, code):
    rewrite_report(run, decision=decision)
    before = read_files(run)
    for operation in ("checks/list-for-ref", "repos/list-attestations"):
        github.inject_error(operation, 500, message=f"::error::{github.token}\n::stop-commands::x", times=9)
    result = publish_command()
    assert (result.code, result.outputs["decision"], read_files(run)) == (code, decision, before)
    assert "warning: could not publish the check run: GitHub returned HTTP 500" in result.stderr
    assert "\n::" not in result.stderr


def test_unwritable_runner_files_only_cause_warnings(github, run, job, tmp_path):
    unwritable = dict.fromkeys(("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"), str(tmp_path))
    result = run_command("publish", run, cwd=tmp_path, env=job | unwritable)
    assert (result.code, result.stderr.count("warning"), len(github.check_runs)) == (0, 2, 1)


def test_attestations_are_optional(github, publish_command):
    assert publish_command("--no-attestations").code == 0
    assert not github.list_requests("repos/create-attestation")
    github.accepts_attestations = False
    assert (publish_command().code, len(github.list_requests("repos/create-attestation"))) == (0, 1)


@pytest.mark.parametrize(
    ("event", "ref", "build_commit", "name", "commit"),
    [
        ("pull_request", "refs/pull/7/merge", HEAD, "eval-gate", HEAD),
        ("pull_request", "refs/pull/7/merge", f"{MERGE}-dirty", "eval-gate", HEAD),
        ("pull_request", "refs/pull/7/merge", "c" * 40, "eval-gate", "c" * 40),
        ("pull_request_target", "refs/heads/main", MERGE, "eval-gate (pull_request_target)", MERGE),
        ("merge_group", "refs/heads/gh-readonly-queue/main/pr-7", MERGE, "eval-gate", MERGE),
        ("schedule", "refs/heads/main", MERGE, "eval-gate (schedule)", MERGE),
        ("push", "refs/tags/v1.2.3-rc.1", MERGE, "eval-gate (v1.2.3-rc.1)", MERGE),
        ("push", "refs/heads/v1.2.3", MERGE, "eval-gate (push)", MERGE),
    ],
)
def test_check_run_targets_evaluated_commit(
    github, run, publish_command, tmp_path, event, ref, build_commit, name, commit
):
    rewrite_report(run, commit=build_commit)
    publish_command(env=github.create_job_environment(tmp_path, event=event, ref=ref))
    assert [(check["name"], check["head_sha"]) for check in github.check_runs] == [(name, commit)]


@pytest.mark.parametrize("event", ["", "[]", '{"pull_request": {"head": {"sha": "../main"}}}'])
def test_malformed_event_posts_no_check_on_merge_commit(github, job, publish_command, event):
    Path(job["GITHUB_EVENT_PATH"]).write_text(event)
    result = publish_command()
    assert (result.code, github.check_runs) == (0, [])
    assert "does not name the pull request's head commit" in result.stderr


def test_unchanged_option_passes_only_without_run_directory(github, run, publish_command):
    assert (publish_command("--unchanged").code, github.check_runs) == (2, [])
    shutil.rmtree(run)
    result = publish_command("--unchanged", "--check-name", "gate")
    assert (result.code, result.outputs["decision"]) == (0, "pass")
    assert [(check["name"], check["conclusion"]) for check in github.check_runs] == [("gate", "success")]
    assert "no inference was run" in result.summary


def test_publish_outside_job_only_returns_verdict(run, tmp_path):
    rewrite_report(run, decision="fail")
    result = run_command("publish", run, cwd=tmp_path, env={"GH_TOKEN": ""})
    assert (result.code, "not a GitHub job" in result.stderr) == (1, True)
