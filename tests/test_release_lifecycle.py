"""The release lifecycle through the CLI: pull request, release candidate, release, nightly and second attempt."""

import base64
import io
import json
import shutil
import tarfile

import pytest

from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.attestation.loopback import start_loopback_sigstore
from tests.gate_action.github.api.loopback import REPOSITORY, start_loopback_github
from tests.gate_action.github.api.steps import run_step
from tests.gate_action.policies import LENIENT_THRESHOLDS, POLICY
from tests.gate_action.registry.commands import write_packs
from tests.gate_action.registry.records import create_bare_repository, run_git
from tests.support import App, run_gate


class Project:
    """The example in git, with private packs, a signing key and a registry on a branch of its remote."""

    def __init__(self, root, github):
        self.root, self.github = root, github
        self.app, self.keys = App(root), write_key_pair(root / "keys")
        self.run_git_command("init", "--initial-branch", "main")
        self.run_git_command("remote", "add", "origin", create_bare_repository(root / "origin.git"))
        self.signers = self.keys.as_trusted_signer
        self.write_policy(LENIENT_THRESHOLDS)
        self.secrets = self.keys.env | write_packs(self.app.path, root / "holdout.key")
        self.commit("Add the gate")

    def run_git_command(self, *arguments):
        return run_git(self.app.path, *arguments)

    def commit(self, message):
        self.run_git_command("add", "--force", ".")
        self.run_git_command("commit", "--message", message)
        return self.run_git_command("rev-parse", "HEAD")

    def write_policy(self, rules):
        registry = '[registry]\nremote = "origin"\n'
        self.app.write_policy(f"{POLICY}[cases]\npull-request = 2\n{rules}{registry}{self.signers}")

    def create_job(self, event, ref, *, secrets=True, **options):
        """Return a function that runs a step in a job triggered by `event` on `ref`."""
        env = self.github.create_job_environment(
            self.root / "job", event=event, ref=ref, sha=self.run_git_command("rev-parse", "HEAD"), **options
        )
        env |= self.secrets if secrets else {}
        return lambda *arguments: run_step(*arguments, cwd=self.app.path, env=env, execute=run_gate)

    def run_and_publish(self, job, mode, name, *arguments):
        """Run and publish, then delete the run directory, as an ephemeral runner does."""
        output_directory = self.root / name
        run = job(
            "run",
            "--mode",
            mode,
            "--run-id",
            name,
            "--out",
            output_directory,
            "--key",
            self.keys.private,
            *arguments,
        )
        published = job("publish", output_directory)
        assert published.code == run.code, (run, published)
        published.provenance = json.loads(
            (output_directory / "attestations/provenance.sigstore.json").read_text()
        )
        shutil.rmtree(output_directory)
        return published

    def run_candidate(self, tag):
        return self.run_and_publish(self.create_job("push", f"refs/tags/{tag}"), "release_candidate", tag)

    def run_release(self, tag):
        return self.create_job("push", f"refs/tags/{tag}")(
            "release", "--key", self.keys.private, "--out", self.root / tag
        )

    def assert_release_rejected(self, tag):
        refused = self.run_release(tag)
        assert (refused.code, self.github.check_runs[-1]["conclusion"]) == (1, "failure"), refused
        assert "not promoted" in refused.summary
        assert not (self.root / tag).exists()
        assert tag not in [release["tag_name"] for release in self.github.releases]
        return refused.stdout


@pytest.fixture
def project(tmp_path):
    with start_loopback_github() as github:
        github.immutable_releases = True
        yield Project(tmp_path, github)


def corrupt_model(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        model = tar.getmember("site/models/model.slm")
    changed = bytearray(archive)
    changed[model.offset_data + model.size - 1] ^= 1
    return bytes(changed)


def check_pull_request(project):
    project.run_git_command("switch", "--create", "topic")
    project.app.use_model(seed=1)
    head = project.commit("Train a new model")
    project.run_git_command("switch", "main")
    project.run_git_command("merge", "--no-ff", "--no-edit", "topic")
    merge = project.run_git_command("rev-parse", "HEAD")
    event = {"payload": {"pull_request": {"head": {"sha": head}}}}

    result = project.run_and_publish(
        project.create_job("pull_request", "refs/pull/1/merge", **event), "pr", "pr-1"
    )
    [check] = project.github.check_runs
    assert (result.code, check["head_sha"], check["conclusion"]) == (0, head, "success"), result
    statement = base64.b64decode(result.provenance["dsseEnvelope"]["payload"]).decode()
    assert (merge in statement, head in statement) == (True, False)

    project.github.read_only = True
    fork = project.create_job("pull_request", "refs/pull/2/merge", secrets=False, **event)
    assert fork("run", "--mode", "release_candidate", "--out", project.root / "fork").code == 2
    assert fork("publish", project.root / "fork").outputs["decision"] == "incomplete"
    project.github.read_only = False


def check_first_release(project):
    github = project.github
    assert project.run_candidate("v1.0.0-rc.1").code == 0
    [asset] = github.releases[0]["assets"]
    stored = github.contents[asset["id"]]
    github.set_asset_content(asset, corrupt_model(stored))
    assert "model.slm was changed" in project.assert_release_rejected("v1.0.0")
    github.set_asset_content(asset, stored)

    released = project.run_release("v1.0.0")
    assert (released.code, github.check_runs[-1]["conclusion"]) == (0, "success"), released
    assert (github.releases[-1]["tag_name"], github.releases[-1]["immutable"]) == ("v1.0.0", True)
    assert (project.root / "v1.0.0/site/models/model.slm").read_bytes() == project.app.model.read_bytes()
    assert not github.list_requests("repos/create-attestation"), "GitHub takes no statement that a key signed"


def check_nightly_baseline(project):
    job, baseline = project.create_job("schedule", "refs/heads/main"), project.root / "baseline"
    assert job("fetch", "--out", baseline).code == 0
    verified = job("verify", baseline, "--key", project.keys.public)
    assert (verified.code, "the verification summary" in verified.stdout) == (0, True), verified
    result = project.run_and_publish(job, "nightly", "nightly-1", "--baseline", baseline)
    assert (result.code, project.github.check_runs[-1]["name"]) == (0, "eval-gate (schedule)"), result
    assert "baseline" in result.summary


def check_second_attempt(project):
    """Make the module fail a smoke case with one sampling seed, then retry with another seed."""
    start = "let mut generation = Generation::new"
    condition = "self.sampler.seed != 13 || prompt.contains('&')"
    project.app.replace("src/runtime.rs", start, f"require({condition}, Error::MissingTensor)?;\n{start}")
    project.write_policy(LENIENT_THRESHOLDS + "[decoder]\nseed = 13\n")
    project.commit("Change the runtime")
    assert project.run_candidate("v1.1.0-rc.1").code == 1
    assert "v1.1.0-rc.1 ended as fail" in project.assert_release_rejected("v1.1.0")

    project.write_policy(LENIENT_THRESHOLDS)
    project.commit("Try another seed")
    assert project.run_candidate("v1.1.0-rc.2").code == 0
    assert "not the first attempt: run v1.1.0-rc.1 (fail)" in project.assert_release_rejected("v1.1.0")


def test_lifecycle_promotes_only_an_unmodified_first_attempt(project):
    check_pull_request(project)
    check_first_release(project)
    check_nightly_baseline(project)
    check_second_attempt(project)


def test_keyless_release_promotes_the_first_attempt_and_is_idempotent(project, tmp_path):
    workflow, github = ".github/workflows/gate.yml", project.github
    project.signers = (
        f'[[trust.signers]]\nrepository = "{REPOSITORY}"\nworkflow = "{workflow}"\nref = "refs/tags/v*"\n'
    )
    project.write_policy(LENIENT_THRESHOLDS)
    commit = project.commit("Sign without a key")
    (tmp_path / "sigstore").mkdir()
    with start_loopback_sigstore(tmp_path / "sigstore") as sigstore:

        def create_tag_job(tag):
            project.secrets |= sigstore.create_job_environment(
                REPOSITORY, workflow, f"refs/tags/{tag}", sha=commit
            )
            return project.create_job("push", f"refs/tags/{tag}")

        for tag in ("v1.0.0-rc.1", "v1.0.0-rc.2"):
            job = create_tag_job(tag)
            run = job("run", "--mode", "release_candidate", "--run-id", tag, "--out", tmp_path / tag)
            assert (run.code, job("publish", tmp_path / tag).code) == (0, 0), run
        job = create_tag_job("v1.0.0")
        for attempt in ("first", "second"):
            result = job("release", "--trusted-root", sigstore.trusted_root, "--out", tmp_path / attempt)
            assert (result.code, result.outputs["run-id"]) == (0, "v1.0.0-rc.1"), result
    assert "v1.0.0-rc.2" in result.summary
    assert [len(release["assets"]) for release in github.releases] == [1, 1, 3]
    assert len(github.check_runs) == 3
    statements = [base64.b64decode(bundle["dsseEnvelope"]["payload"]) for bundle in github.attestations]
    assert sum(b"verification_summary" in statement for statement in statements) == 1
