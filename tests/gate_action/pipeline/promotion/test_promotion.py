"""`eval-gate promote` on a real release candidate."""

import json
import shutil
from functools import partial
from types import SimpleNamespace
from unittest import mock

import pytest

from gate_action.attestation.audit import audit_run
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.formats.run_markers import POINTER_FILE
from gate_action.github.action.outcome import read_outcome
from gate_action.pipeline import registry_hooks
from gate_action.pipeline.promotion import promotion
from gate_action.pipeline.promotion.conditions import find_run_rejection_reasons
from gate_action.registry.repository import open_registry
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.policies import LENIENT_THRESHOLDS, POLICY
from tests.gate_action.registry.commands import run_command, write_packs
from tests.gate_action.registry.records import build_quarantine, record_events, run_git, transfer_packs
from tests.support import App, raises_code


@pytest.fixture(scope="module")
def candidate(tmp_path_factory):
    """A signed, passed release candidate that cargo built."""
    root = tmp_path_factory.mktemp("candidate")
    app, keys = App(root), write_key_pair(root / "keys")
    app.write_policy(POLICY + LENIENT_THRESHOLDS)
    for step in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        run_git(app.path, *step)
    app.write("web/untracked.txt", "not part of the commit")
    env = keys.env | write_packs(app.path, root / "holdout.key")
    run = app.run("--mode", "release_candidate", "--run-id", "rc-1", "--key", keys.private, env=env)
    assert run.code == 0, run
    return SimpleNamespace(
        app=app, keys=keys, env=env, run=run, commit=run_git(app.path, "rev-parse", "HEAD")
    )


@pytest.fixture
def workspace(candidate, tmp_path):
    """A mutable copy of the run, the policy, the packs and the registry."""
    shutil.copy(candidate.app.path / "eval-policy.toml", tmp_path)
    for name in ("eval-packs", "eval-registry"):
        shutil.copytree(candidate.app.path / name, tmp_path / name)
    shutil.copytree(candidate.run.directory, tmp_path / "run")

    def run_cli(*arguments, env=candidate.env):
        return run_command(*arguments, cwd=tmp_path, env=env)

    def promote(*arguments, key=candidate.keys.private, run="run", **options):
        return run_cli(
            "promote", run, "--out", "packet", *(("--key", key) if key else ()), *arguments, **options
        )

    def assert_rejected(*arguments, **options):
        result = promote(*arguments, **options)
        assert result.code == 1, result
        assert not (tmp_path / "packet").exists()
        assert "promotion" not in (tmp_path / "eval-registry" / "entries.jsonl").read_text()
        return result.stdout

    registry = open_registry(RegistryPolicy(), tmp_path)
    transfer_packs(open_registry(RegistryPolicy(), candidate.app.path), registry)
    return SimpleNamespace(
        run_cli=run_cli, promote=promote, assert_rejected=assert_rejected, registry=registry
    )


def test_packet_contains_the_evaluated_files_and_verifies(workspace, candidate, tmp_path):
    (tmp_path / "run" / "report.private.html").write_text("a sealed prompt")
    (tmp_path / "run" / "attestations" / "unchecked.sigstore.json").write_text("{}")
    assert workspace.run_cli("bank", "rotate").code == 0
    result = workspace.promote("--commit", candidate.commit.upper())
    assert result.code == 0, result
    packet = tmp_path / "packet"
    assert (packet / "site/models/model.slm").read_bytes() == candidate.app.model.read_bytes()
    assert not [*packet.rglob("report.private.html"), *packet.rglob("unchecked.*")]
    assert not (packet / "site/untracked.txt").exists()
    attempts = json.loads((packet / "tries.json").read_text())["tries"]
    assert [(attempt["run_id"], attempt["outcome"]) for attempt in attempts] == [("rc-1", "pass")]
    unreleased = workspace.run_cli("verify", tmp_path / "run", "--key", candidate.keys.public, "--promoted")
    assert (unreleased.code, "was not promoted" in unreleased.stdout) == (1, True), unreleased
    verified = workspace.run_cli("verify", packet, "--key", candidate.keys.public, "--promoted")
    assert (verified.code, "checked: the verification summary" in verified.stdout) == (0, True), verified
    assert "without its history" not in result.stdout
    assert "pass, promoted" in workspace.run_cli("registry", "list").stdout

    assert "never overwritten" in workspace.promote().stderr
    shutil.rmtree(packet)
    entry_count = len(workspace.registry.read_state().entries)
    repeated = workspace.promote(key=candidate.keys.public)
    assert (repeated.code, "no verification summary" in repeated.stderr) == (0, True), repeated
    assert len(workspace.registry.read_state().entries) == entry_count


def test_promotion_requires_the_holdout_key(workspace, candidate):
    assert "set EVAL_GATE_HOLDOUT_KEY" in workspace.assert_rejected(env=candidate.keys.env)


def test_changed_or_unsigned_files_are_refused(workspace, tmp_path):
    with (tmp_path / "run/site/models/model.slm").open("ab") as model:
        model.write(b"\0")
    assert "model.slm was changed" in workspace.assert_rejected()
    (tmp_path / "run" / "report.json.sigstore.json").unlink()
    assert "not signed" in workspace.assert_rejected(key=None)


def test_trust_policy_and_commit_come_from_the_caller(workspace, candidate, tmp_path):
    untrusted_keys = write_key_pair(tmp_path / "stranger")
    assert "no trusted signer" in workspace.promote(key=None).stderr
    assert "not trusted" in workspace.assert_rejected(key=untrusted_keys.public)
    assert f"built from commit {candidate.commit}" in workspace.assert_rejected("--commit", "0" * 40)
    for invalid_commit in ("", "main", candidate.commit[:7]):
        assert "full commit id" in workspace.promote("--commit", invalid_commit).stderr
    (tmp_path / "eval-policy.toml").write_text(POLICY)
    assert "another policy" in workspace.assert_rejected()
    (tmp_path / "eval-policy.toml").write_text(POLICY + LENIENT_THRESHOLDS + untrusted_keys.as_trusted_signer)
    assert "not trusted" in workspace.assert_rejected(key=candidate.keys.public)


def test_registry_comes_from_the_callers_policy(workspace, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    policy = shutil.copy(tmp_path / "eval-policy.toml", tmp_path / "elsewhere")
    assert "is a different registry" in workspace.assert_rejected("--policy", policy)


def test_copied_registry_promotes_only_with_a_recorded_history_gap(workspace, candidate, tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(tmp_path, copy)
    run_cli = partial(run_command, cwd=copy, env=candidate.env)
    promote = partial(run_cli, "promote", "run", "--out", "packet", "--key", candidate.keys.private)
    # The copy cannot see this entry.
    record_events(workspace.registry, build_quarantine("rc-1"))
    refused = promote()
    assert (refused.code, "the registry is a copy" in refused.stdout) == (1, True), refused

    assert run_cli("bank", "register", "--reason", "Restored from a backup").code == 0
    promoted = promote()
    assert (promoted.code, promoted.stdout.count("Restored from a backup")) == (0, 2), promoted
    gaps = json.loads((copy / "packet/tries.json").read_text())["history_gaps"]
    assert {gap["pool"]: gap["reason"] for gap in gaps} == dict.fromkeys(
        ("shadow", "sealed"), "Restored from a backup"
    )
    assert "Restored from a backup" in read_outcome(RunDirectory(copy / "packet")).markdown


def test_a_quarantine_during_the_promotion_stops_it(workspace, monkeypatch):
    copy_run = promotion.copy_run

    def copy_while_quarantined(*directories):
        record_events(workspace.registry, build_quarantine("rc-1"))
        copy_run(*directories)

    monkeypatch.setattr(promotion, "copy_run", copy_while_quarantined)
    assert "later quarantined" in workspace.assert_rejected()


def test_second_attempt_is_rejected_even_if_the_first_is_erased(workspace, candidate, tmp_path):
    key = ("--key", candidate.keys.private)
    assert workspace.run_cli("bank", "rotate", "--pool", "sealed").code == 0
    # Reuse the first run's directory as the build, to avoid recompiling.
    for run_id in ("abandoned", "retried"):
        sealed = workspace.run_cli(
            "plan", "run", "--mode", "release_candidate", "--run-id", run_id, "--out", run_id, *key
        )
        assert sealed.code == 0, sealed
    second = workspace.run_cli("run", "--plan", "retried", "--out", "second", *key)
    assert second.code == 0, second
    [message] = workspace.assert_rejected(run="second").splitlines()
    assert "not the first attempt: run abandoned (unfinished)" in message

    events = [entry.event for entry in workspace.registry.read_state().entries]
    remaining = [event for event in events if getattr(event, "run_id", None) != "abandoned"]
    record_events(open_registry(RegistryPolicy(), tmp_path / "forged"), *remaining)
    policy = shutil.copy(tmp_path / "eval-policy.toml", tmp_path / "forged")
    assert "was rewritten" in workspace.assert_rejected("--policy", policy, run="second")


def test_a_result_that_the_registry_refuses_has_no_receipt(workspace, candidate, tmp_path):
    directory = RunDirectory(tmp_path / "run")
    (directory.path / POINTER_FILE).write_text(json.dumps({"policy_folder": str(tmp_path)}))
    with mock.patch.dict("os.environ", candidate.env):
        actual = audit_run(directory)
    result = RunResult(directory, actual.plan, actual.verdict, actual.report)
    head = workspace.registry.read_state().head
    registry_hooks.record_outcome(result)
    assert directory.receipt.exists()
    assert workspace.registry.read_state().head == head

    registry_hooks.record_replay(
        actual.plan,
        directory,
        browser="firefox",
        matched=False,
        violations=["remote_request"],
        document=b"{}",
    )
    assert [actual.document for actual in workspace.registry.read_state().get_run("rc-1").attachments] == [
        b"{}"
    ]
    assert "later quarantined" in workspace.assert_rejected()
    with raises_code("registry_event_rejected") as raised:
        registry_hooks.record_outcome(result)
    assert "was quarantined" in raised.value.message
    assert not directory.receipt.exists()


def test_promotion_requires_candidate_mode_cargo_build_and_clean_commit(candidate):
    with mock.patch.dict("os.environ", candidate.env):
        audit = audit_run(RunDirectory(candidate.run.directory))
    assert list(find_run_rejection_reasons(audit, candidate.commit)) == []
    manifest = audit.plan.manifest.model_copy(update={"mode": "nightly"})
    build = audit.plan.artifacts.build.model_copy(update={"uncommitted_changes": True})
    other = SimpleNamespace(
        is_complete=True,
        plan=SimpleNamespace(manifest=manifest, artifacts=SimpleNamespace(build=build)),
        report=SimpleNamespace(artifacts=SimpleNamespace(build=SimpleNamespace(cargo_locked=False))),
    )
    pairs = zip(
        ("nightly", "prebuilt", "uncommitted"),
        find_run_rejection_reasons(other, candidate.commit),
        strict=True,
    )
    assert all(fragment in message for fragment, message in pairs)
