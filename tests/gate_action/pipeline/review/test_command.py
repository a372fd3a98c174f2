"""`eval-gate review` on real runs of a module whose token counts are wrong, so every answered case needs a review."""

import json
import shutil
from types import SimpleNamespace

import pytest

from gate_action.formats.events import Screenshot
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.formats.run_markers import POINTER_FILE
from gate_action.pipeline import registry_hooks
from gate_action.pipeline.review.registry_sync import send_reviews
from gate_action.pipeline.review.review_input import ReviewInput
from gate_action.pipeline.review.review_session import judge_finished_run
from gate_action.pipeline.review.review_signer import ReviewSigner
from gate_action.registry.repository import open_registry
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.policies import LENIENT_THRESHOLDS, POLICY
from tests.gate_action.registry.commands import run_command, write_packs
from tests.gate_action.registry.records import create_bare_repository, run_git, transfer_packs
from tests.support import App, Run, run_gate

CANARY = "canary-7f3a"


@pytest.fixture(scope="module")
def candidate(tmp_path_factory, keys):
    """A signed candidate with decision `needs_review`, recorded in the registry of the repository's remote."""
    root = tmp_path_factory.mktemp("blocked")
    app, remote = App(root), create_bare_repository(root / "remote.git")
    app.replace("src/diagnostics.rs", ":{answer_count}", ":-{answer_count}")
    app.write_policy(
        f'{POLICY}{LENIENT_THRESHOLDS}[registry]\nremote = "origin"\n{keys.policy}{keys.ci.as_trusted_signer}'
    )
    run_git(app.path, "init")
    run_git(app.path, "remote", "add", "origin", remote)
    env = keys.env | write_packs(app.path, root / "holdout.key")
    run_git(app.path, "add", ".")
    run_git(app.path, "commit", "-m", "Release")
    run = app.run("--mode", "release_candidate", "--run-id", "rc-1", "--key", keys.ci.private, env=env)
    assert run.code == 4, run
    return SimpleNamespace(app=app, remote=remote, run=run, env=env)


class Checkout:
    """A clone with the downloaded run, which shares only the remote with other checkouts."""

    def __init__(self, path, candidate, remote):
        self.path, self.run = path, path / "run"
        self.env = candidate.env | {"EVAL_GATE_CACHE": str(path / "cache")}
        shutil.copytree(candidate.run.directory, self.run)
        (self.run / POINTER_FILE).write_text('{"policy_folder": "/a/runner/that/is/gone"}')
        shutil.copy(candidate.app.path / "eval-policy.toml", path)
        run_git(path, "init")
        run_git(path, "remote", "add", "origin", remote)

    def run_cli(self, *arguments, **env):
        result = run_command(*arguments, cwd=self.path, env=self.env | env)
        result.directory = self.run
        return result

    def run_review(self, *arguments, **env):
        return self.run_cli("review", "run", *arguments, **env)

    def list_cases(self, *arguments, **env):
        return [json.loads(line) for line in self.run_review("--list", *arguments, **env).stdout.splitlines()]

    def accept_all(self, key):
        accepted = (f"--accept={case['case_id']}" for case in self.list_cases())
        return self.run_review(*accepted, "--notes", CANARY, "--key", key.private)

    def run_signing_job(self, keys):
        return self.run_review(
            "--from-registry", "--policy", "eval-policy.toml", "--key", keys.ci.private, CI="1"
        )

    def promote(self, keys):
        return self.run_cli("promote", "run", "--out", "packet", "--key", keys.ci.private)


@pytest.fixture
def create_checkout(candidate, tmp_path):
    remote = shutil.copytree(candidate.remote, tmp_path / "remote.git")
    transfer_packs(
        *(open_registry(RegistryPolicy(remote=str(path)), path) for path in (candidate.remote, remote))
    )
    return lambda name: Checkout(tmp_path / name, candidate, remote)


def test_local_reviews_unblock_promotion_through_the_registry(create_checkout, candidate, keys):
    local, job = create_checkout("laptop"), create_checkout("job")
    assert job.run_signing_job(keys).code == 4
    assert job.promote(keys).code == 1
    first = local.list_cases()[0]["case_id"]
    partial_result = local.run_review("--accept", first, "--key", keys.bob.private)
    assert (partial_result.code, partial_result.report["aggregates"]["human_review_outcome"]) == (
        4,
        "pending",
    ), partial_result
    assert job.run_signing_job(keys).code == 4
    reviewed = local.accept_all(keys.ada)
    assert (reviewed.code, reviewed.report["attestation"]["signed"]) == (0, False), reviewed

    result = job.run_signing_job(keys)
    assert (result.code, result.report["attestation"]["signed"]) == (0, True), result
    aggregates = result.report["aggregates"]
    assert (aggregates["human_review_required"], aggregates["human_review_outcome"]) == (
        True,
        "accepted_with_notes",
    )
    assert [c["score"] for c in result.report["cases"]] == [c["score"] for c in candidate.run.report["cases"]]
    assert result.read_json("receipt.json")["decision"] == "pass"
    for name in ("report.json", "report.json.sigstore.json", "receipt.json"):
        assert (job.run / "earlier-reports/1" / name).read_bytes() == (
            candidate.run.directory / name
        ).read_bytes()
    promoted = job.promote(keys)
    assert promoted.code == 0, promoted
    for holdout_key in (job.env["EVAL_GATE_HOLDOUT_KEY"], None):
        verified = job.run_cli("verify", "packet", "--key", keys.ci.public, EVAL_GATE_HOLDOUT_KEY=holdout_key)
        assert verified.code == 0, verified

    assert job.list_cases("--all")[-1]["reviews"] == [
        {"reviewer": "ada", "decision": "accept", "notes": CANARY}
    ]
    public = [path.read_bytes() for path in job.run.rglob("*") if path.is_file()]
    public += [
        text.encode() for text in (result.stdout, result.stderr, job.run_review("--all", CI="1").stdout)
    ]
    assert not any(CANARY.encode() in content for content in public)


def test_later_rejection_revokes_the_pass(create_checkout, keys, monkeypatch):
    ada, bob = create_checkout("ada"), create_checkout("bob")
    disputed = bob.list_cases()[-1]["case_id"]
    assert ada.accept_all(keys.ada).code == 0
    assert ada.run_signing_job(keys).code == 0

    # The rejection reaches the registry, and the reviewer's process exits before it records a receipt.
    monkeypatch.chdir(bob.path)
    for name, value in bob.env.items():
        monkeypatch.setenv(name, value)
    directory = RunDirectory(bob.run)
    plan = load_plan(directory)
    outcome = judge_finished_run(plan, get_journal(plan, directory), directory).outcomes[disputed]
    forged, signed = (
        ReviewSigner("bob", key.signer).sign_review(
            plan, outcome, ReviewInput(case_id=disputed, decision="reject")
        )
        for key in (keys.ci, keys.bob)
    )
    send_reviews(registry_hooks.open_run_registry(plan, directory), "rc-1", [forged])
    result = ada.run_signing_job(keys)
    assert (result.code, "ignoring an invalid review" in result.stderr) == (0, True), result
    send_reviews(registry_hooks.open_run_registry(plan, directory), "rc-1", [signed])
    assert f"bob has rejected {disputed}" in ada.promote(keys).stdout

    result = bob.run_signing_job(keys)
    assert (result.code, result.report["aggregates"]["human_review_outcome"]) == (1, "rejected"), result
    assert "no FORMAL receipt" in ada.promote(keys).stdout
    assert "a rejection is final" in ada.run_review("--accept", disputed, "--key", keys.ada.private).stderr


def test_decisions_persist_when_the_registry_push_fails(create_checkout, keys, tmp_path):
    local, hook = create_checkout("laptop"), tmp_path / "remote.git/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    refused = local.accept_all(keys.ada)
    assert (refused.code, "--from-registry" in refused.stderr) == (5, True), refused
    hook.unlink()
    assert local.run_review("--from-registry").code == 0
    assert create_checkout("job").run_signing_job(keys).code == 0


def test_signing_job_rejects_an_unsigned_or_modified_journal(create_checkout, keys, monkeypatch):
    job = create_checkout("job")
    (job.path / "other.toml").write_text('version = "2"')
    assert "another policy" in job.run_review("--from-registry", "--policy", "other.toml").stderr
    assert "not trusted" in job.run_review("--from-registry", "--key", keys.ada.private).stderr
    monkeypatch.setenv("EVAL_GATE_HOLDOUT_KEY", job.env["EVAL_GATE_HOLDOUT_KEY"])
    directory = RunDirectory(job.run)
    journal = get_journal(load_plan(directory), directory)
    with journal.open_for_append():
        list(journal.read())
        journal.append(Screenshot(png_base64=""))
    assert "does not match the signed digest" in job.run_signing_job(keys).stderr
    (job.run / "attestations/eval-result.sigstore.json").unlink()
    assert "never signed" in job.run_signing_job(keys).stderr


def test_holdouts_need_the_key_and_are_not_printed_in_ci(create_checkout, keys):
    local = create_checkout("laptop")
    sealed = next(case for case in local.list_cases() if case["holdout_pool"] == "sealed")
    assert sealed["prompt"]
    ci_cases = local.list_cases(CI="true")
    assert {case["holdout_pool"] for case in ci_cases if "prompt" not in case} == {"shadow", "sealed"}
    assert {case["holdout_pool"] for case in ci_cases if "prompt" in case} == {"smoke", "public_dev"}
    interactive = local.run_review("--key", keys.ada.private, CI="true")
    assert (interactive.code, "never printed" in interactive.stderr) == (2, True), interactive
    assert "EVAL_GATE_HOLDOUT_KEY" in local.run_review("--list", EVAL_GATE_HOLDOUT_KEY=None).stderr


@pytest.fixture(scope="module")
def public_run(candidate, keys, tmp_path_factory):
    plan = candidate.run.read_json("artifact-manifest.json")
    app = App(tmp_path_factory.mktemp("public"), candidate.run.directory / "site" / plan["app"]["wasm"])
    app.write_policy(f'version = "1"\n{LENIENT_THRESHOLDS}{keys.policy}')
    cases = app.write_custom_cases(
        "Hi", "Hello", "Hey", reference="Hi\x1b[2J\n::error::##[x]", notes="Must greet"
    )
    run = app.run(*cases)
    assert run.code == 4, run
    return run.directory


@pytest.fixture
def run(public_run, tmp_path):
    return shutil.copytree(public_run, tmp_path / "run")


def test_interactive_prompt_handles_every_input(run, keys):
    def send_input(text):
        result = run_gate("review", run, "--key", keys.ada.private, env=keys.env, stdin=text)
        return Run(result.code, result.stdout, result.stderr, run)

    result = send_input("\nwhat\nA\nskip\nn\n\nReads well\n")
    assert result.code == 4, result
    for fragment in ("[1/3] c1", "  | Hello", "Must greet", "telemetry_shape: integrity", "on_task: "):
        assert fragment in result.stdout
    assert not any(raw in result.stdout for raw in ("\x1b", "\n::", "##["))
    assert [bool(case["review_flags"]) for case in result.report["cases"]] == [False, True, False]
    assert "ada accepted c3 (telemetry_shape): Reads well" in result.report["attestation"]["notes"]
    assert "Reads well" in (run / "junit.xml").read_text()
    assert send_input("q\n").code == 4
    result = send_input("r\n")
    assert (result.code, result.cases["c2"]["decision"]) == (1, "fail"), result
    assert sorted(path.name for path in (run / "earlier-reports").iterdir()) == ["1", "2"]
    assert len(result.list_events("review")) == 3
    assert len(result.list_events("started")) == 1


def test_run_reviewed_from_a_decisions_file_signs_and_verifies(run, keys):
    def run_cli(*arguments):
        return run_command(*arguments, cwd=run.parent, env=keys.env)

    listed = run_cli("review", run, "--list").stdout
    assert "##[" not in listed
    assert json.loads(listed.splitlines()[0])["reference"].endswith("##[x]")
    lines = (json.dumps({"case_id": f"c{number}", "decision": "accept"}) for number in (1, 2, 3))
    (run.parent / "decisions.jsonl").write_text("\n".join(lines))
    assert run_cli("review", run, "--decisions", "decisions.jsonl", "--key", keys.bob.private).code == 0
    assert json.loads((run / "report.json").read_text())["aggregates"]["human_review_outcome"] == "accepted"
    assert run_cli("sign", run, "--key", keys.ci.private).code == 0
    assert run_cli("verify", run, "--key", keys.ci.public).code == 0


@pytest.mark.parametrize(
    ("arguments", "key", "message"),
    [
        ("--accept c1", None, "pass --key"),
        ("--accept c1", "ci", "not the key of a reviewer"),
        ("--accept c1 --accept c22", "ada", "did you mean `c2`"),
        ("--accept c1 --reject c1", "ada", "both accepted and rejected"),
        ("--list --accept c1", None, "pass only one of"),
        ("--notes fine", None, "--notes requires"),
        ("--from-registry", None, "only a run with holdouts"),
    ],
)
def test_invalid_arguments_leave_the_journal_unchanged(run, keys, arguments, key, message):
    before = (run / "journal.jsonl").read_bytes()
    key = ("--key", getattr(keys, key).private) if key else ()
    result = run_command("review", run, *arguments.split(), *key, cwd=run, env=keys.env)
    assert (result.code, message in result.stderr) == (2, True), result
    assert (run / "journal.jsonl").read_bytes() == before


def test_review_of_a_quarantined_run_is_rejected(app, keys):
    app.write_policy(f'version = "1"\n{keys.policy}')
    app.append("web/app.js", 'try { new Worker("app.js"); } catch {}')
    run = app.run(*app.write_custom_cases("Hi"))
    assert run.code == 3, run
    result = run_command(
        "review", run.directory, "--accept", "c1", "--key", keys.ada.private, cwd=app.path, env=keys.env
    )
    assert (result.code, "a review cannot clear a violation" in result.stderr) == (2, True), result
