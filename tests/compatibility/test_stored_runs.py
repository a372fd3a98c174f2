"""The runs of release 0.1.0, through the commands that users call."""

import json
import os
import shutil
import subprocess
from unittest import mock

import pytest

from gate_action.attestation.stored_run import check_evidence
from gate_action.pipeline.baseline_run import read_baseline_run
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.stored_report import read_report
from gate_core.errors import UnsupportedFormatError
from tests.compatibility.stored_runs import (
    HOLDOUT_ENVIRONMENT,
    PUBLIC_KEY,
    RUNS,
    V1,
    get_run_directory,
    get_verification_error,
    judge_stored_run,
    load_stored_policy,
)
from tests.gate_action.registry.commands import run_command
from tests.support import raises_code, run_gate


@pytest.fixture(autouse=True)
def _holdout_key():
    with mock.patch.dict(os.environ, HOLDOUT_ENVIRONMENT):
        yield


@pytest.fixture
def copy_run(tmp_path):
    return lambda name: RunDirectory(shutil.copytree(get_run_directory(name).path, tmp_path / name))


def replace_bytes(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


@pytest.mark.parametrize("name", RUNS)
def test_stored_run_authenticates_and_opens(name):
    policy, decision = RUNS[name]
    error = get_verification_error(get_run_directory(name), policy=load_stored_policy(policy))
    assert (error and error.code) == (None if decision == "pass" else "decision_not_pass"), error
    assert read_report(get_run_directory(name)).aggregates.decision == decision
    assert judge_stored_run(name)[2].decision == decision


@pytest.mark.parametrize(
    "path", ["runs/incomplete", "runs/incomplete-merge", "sharded/shard-1", "sharded/shard-2"]
)
def test_unfinished_run_opens(path):
    directory = RunDirectory(V1 / path)
    assert next(get_journal(load_plan(directory), directory).read()).kind == "started"


def test_other_policy_is_refused():
    error = get_verification_error(get_run_directory("pass"), policy=load_stored_policy("strict"))
    assert error.code == "policy_mismatch"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.json", b'"decision": "fail"', b'"decision": "pass"'),
        ("run-manifest.json", b'"overall": 84.0', b'"overall": 0.0'),
        ("run-manifest.json", b'"scorer_version": "1"', b'"scorer_version": "0"'),
        ("run-manifest.json", b"evaluationRunManifest.v1", b"evaluationRunManifest.v9"),
        ("slots.jsonl", b"Maya", b"Mara"),
        ("journal.jsonl", b'"gap":0.0', b'"gap":1.0'),
        ("receipt.json", b'"decision": "fail"', b'"decision": "pass"'),
        ("site/app.js", b"const", b"  var"),
    ],
)
def test_edited_run_is_refused(copy_run, name, old, new):
    run = copy_run("fail")
    replace_bytes(run.path / name, old, new)
    error = get_verification_error(run)
    assert error.code in ("digest_mismatch", "site_mismatch")


def test_verify_names_the_release_that_can_recompute_an_older_run(tmp_path):
    result = run_command(
        "verify", get_run_directory("promoted").path, "--key", PUBLIC_KEY, "--promoted", cwd=tmp_path
    )
    *_, unchecked, verdict = result.stdout.splitlines()
    assert result.code == 0, result
    assert unchecked.endswith("eval-gate 0.1.0 can recompute its verdict")
    assert verdict.startswith("VERIFIED IN PART: run holdout is authentic")


def test_older_run_is_listed_and_reported_but_not_promoted(tmp_path):
    listing = run_command("review", get_run_directory("needs-review").path, "--list", cwd=tmp_path)
    assert (listing.code, len(listing.stdout.splitlines())) == (0, 2), listing
    assert (
        run_command("report", get_run_directory("holdout").path, "--private", "r.html", cwd=tmp_path).code
        == 0
    )
    assert "can differ from report.json" in (tmp_path / "r.html").read_text()
    policy = shutil.copy(V1 / "policies" / "release.toml", tmp_path)
    promotion = run_command("promote", get_run_directory("holdout").path, "--policy", policy, cwd=tmp_path)
    assert (promotion.code, "eval-gate 0.1.0 can recompute" in promotion.stdout) == (1, True), promotion


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("run-manifest.json", b"evaluationRunManifest.v"),
        ("run-manifest.json", b"journal.v"),
        ("report.json", b"tinyrustlm-eval-report-v"),
        ("receipt.json", b"evaluationRunReceipt.v"),
    ],
)
def test_newer_format_is_unsupported_and_not_damaged(copy_run, name, tag):
    run = copy_run("pass")
    replace_bytes(run.path / name, tag + b"1", tag + b"99")
    with raises_code("format_too_new") as raised:
        check_evidence(run)
    assert raised.type is UnsupportedFormatError


def test_stored_pass_is_a_baseline_that_is_compared(tmp_path):
    subprocess.run(["git", "clone", "--quiet", V1 / "project.bundle", tmp_path / "app"], check=True)
    options = ("--policy", V1 / "policies" / "pr.toml", "--out", tmp_path / "run")
    run = run_gate(
        "run", tmp_path / "app", *options, "--baseline", get_run_directory("regression-baseline").path
    )
    baseline = json.loads((tmp_path / "run" / "run-manifest.json").read_text())["baseline"]
    assert (baseline["status"], len(baseline["answers"])) == ("compared", 12)
    assert (run.code, "worse than the baseline" in run.stdout) == (1, True), run


def test_baseline_keeps_answers_that_a_newer_check_rejects(monkeypatch):
    monkeypatch.setattr("gate_action.judge.generation_checks.is_output_rendered", lambda *_: False)
    assert judge_stored_run("pass")[2].decision == "quarantine"
    assert len(read_baseline_run(get_run_directory("pass").path).outcomes) == 12


def test_only_a_quarantine_that_the_evidence_shows_gives_no_baseline(copy_run):
    assert read_baseline_run(get_run_directory("quarantine").path).outcomes == ()
    run = copy_run("pass")
    shutil.copy(get_run_directory("quarantine").report, run.report)
    with raises_code("baseline_unreadable"):
        read_baseline_run(run.path)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("run-manifest.json", b"evaluationRunManifest.v1", b"evaluationRunManifest.v9"),
        ("slots.jsonl", b"Maya", b"Mara"),
        ("journal.jsonl", b'"gap":0.0', b'"gap":1.0'),
    ],
)
def test_unreadable_baseline_is_incomplete(copy_run, name, old, new):
    run = copy_run("pass")
    replace_bytes(run.path / name, old, new)
    with raises_code("baseline_unreadable") as raised:
        read_baseline_run(run.path)
    assert raised.value.exit_code == 5


def test_unfinished_baseline_is_incomplete():
    with raises_code("baseline_incomplete") as raised:
        read_baseline_run(get_run_directory("incomplete").path)
    assert raised.value.exit_code == 5
