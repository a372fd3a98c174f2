"""The isolation that a real container engine enforces."""

import os
from pathlib import Path

import pytest

from gate_action import __version__
from gate_action.pipeline import demo_cheats
from gate_action.pipeline.demo_cheats.overlay import read_overlay
from gate_action.system.filesystem import digest_file
from gate_action.system.harness import get_current_harness
from tests.action.runner import ACTION_REFERENCE, INPUTS, RUNNER_USER
from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.github.action.crates import add_crate_dependency, serve_directory
from tests.gate_action.github.action.holdout_setup import add_packs
from tests.gate_action.github.action.hosting import run_git
from tests.gate_action.github.action.servers import start_empty_server

pytestmark = pytest.mark.container

SINGLE_STEP_JOBS = {
    "gate": {"runs-on": "ubuntu-24.04", "steps": [{"uses": ACTION_REFERENCE, "with": INPUTS}]}
}


def apply_cheat(app):
    read_overlay(Path(demo_cheats.__file__).with_name("polished-page.toml")).apply(app.path)


def create_reusable_jobs(**inputs):
    secrets = {
        name: f"${{{{ secrets.{name} }}}}"
        for name in ("EVAL_GATE_HOLDOUT_KEY", "COSIGN_KEY", "COSIGN_PASSWORD")
    }
    return {"gate": {"uses": "./.github/workflows/gate.yml", "with": INPUTS | inputs, "secrets": secrets}}


def test_single_step_passes_unmodified_app(runner):
    runner.host.push()
    runner.app.append("web/style.css", "body { margin: 1em }")
    run = runner.run_workflow(runner.host.open_pull_request(), SINGLE_STEP_JOBS)
    assert run.code == 0, run
    manifest = run.read_json("run-manifest.json")
    assert manifest["baseline"]["status"] == "unchanged"
    assert manifest["harness"]["image"].startswith("sha256:")
    assert manifest["harness"]["python"].startswith("3.15.")
    assert [check["conclusion"] for check in runner.host.github.check_runs] == ["success"]


def test_forked_action_runs_code_of_fork(runner):
    entry_point = runner.create_fork() / "src/gate_action/cli/__init__.py"
    entry_point.write_text(f'{entry_point.read_text()}sys.stderr.write("This is the fork.\\n")\n')
    runner.host.push()
    runner.app.append("web/style.css", "body { margin: 1em }")
    # podman's Docker service has no BuildKit.
    step = {"uses": ACTION_REFERENCE, "with": {"network": "host"}, "env": {"DOCKER_BUILDKIT": "0"}}
    run = runner.run_workflow(
        runner.host.open_pull_request(), {"gate": {"runs-on": "ubuntu-24.04", "steps": [step]}}
    )
    assert (run.code, "This is the fork." in run.stdout) == (0, True), run
    harness = run.read_json("run-manifest.json")["harness"]
    assert harness["image"] == f"eval-gate:{__version__}"
    assert harness["source_sha256"] != get_current_harness().source_sha256


def test_reusable_workflow_fails_without_workflow_commit(runner):
    runner.host.push()
    run = runner.run_workflow(
        runner.host.open_pull_request(), create_reusable_jobs(), has_workflow_context=False
    )
    assert (run.code, "does not set job.workflow_repository" in run.stdout) == (1, True), run
    assert "Main actions/checkout" not in run.stdout


def test_violation_fails_last_job_of_reusable_workflow(runner):
    runner.host.push()
    apply_cheat(runner.app)
    run = runner.run_workflow(runner.host.open_pull_request(), create_reusable_jobs())
    assert "Failure - Main Pass only on a pass" in run.stdout, run
    assert (run.code, run.violations) == (1, {"transcript_mismatch"}), run
    assert [check["conclusion"] for check in runner.host.github.check_runs] == ["failure"]


def test_release_candidate_runs_in_four_jobs(runner):
    keys = write_key_pair(runner.host.directory / "keys")
    secrets = {
        "EVAL_GATE_HOLDOUT_KEY": add_packs(runner.app, keys, runner.host),
        "COSIGN_KEY": keys.private.read_text(),
    }
    runner.host.push()
    event = runner.host.create_event("push", "refs/tags/v1.0.0-rc.1") | {
        "payload": {"ref": "refs/tags/v1.0.0-rc.1"}
    }
    run = runner.run_workflow(event, create_reusable_jobs(shards=2), **secrets, **keys.env)
    assert (run.directory / "report.json").exists(), run
    # The tiny model has random weights, so its run fails the thresholds.
    assert (run.code, run.report["aggregates"]["decision"], run.violations) == (1, "fail", set()), run
    assert run.report["attestation"]["signed"]
    assert run.report["integrity"]["artifacts_signed"]
    assert not run.read_json("artifact-manifest.json")["build"]["uncommitted_changes"]
    assert {tuple(event["shard"]) for event in run.list_events("started")} == {(1, 2), (2, 2)}
    assert run_git(runner.host.remote, "rev-list", "--count", "eval-registry") == "3"
    assert [release["tag_name"] for release in runner.host.github.releases] == ["v1.0.0-rc.1"]


def test_build_script_cannot_access_secrets_network_or_outputs(runner):
    """Also covers actions/runner#1282 (root-owned files) and pypa/gh-action-pypi-publish#112 (caller's PATH)."""
    app, host, job = runner.app, runner.host, runner.host.directory / "job-1"
    keys = write_key_pair(host.directory / "keys", password="secret-canary")  # noqa: S106
    host.push()
    apply_cheat(app)
    with start_empty_server() as (url, requested_paths):
        script = Path(__file__).with_name("isolation_probe.rs").read_text()
        app.write("build.rs", script.replace("SERVER_ADDRESS", url[7:]).replace("JOB_DIRECTORY", str(job)))
        secrets = dict.fromkeys(("EVAL_GATE_HOLDOUT_KEY", "DEPLOY_TOKEN"), "secret-canary") | keys.env
        path = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
        step = runner.run_action(
            host.open_pull_request(), secrets | path, folder=job / "out", signing_key=keys.private.read_text()
        )
    assert (step.code, step.outputs["decision"]) == (3, "quarantine"), step
    assert step.violations == {"transcript_mismatch"}
    assert (job / "out/build/findings").read_text() == ""
    assert not requested_paths
    assert not os.path.lexists(job / "out/build/link")
    assert {path.lstat().st_uid for path in job.rglob("*")} == {RUNNER_USER}


def test_crates_and_model_are_fetched_before_offline_build(runner):
    app = runner.app
    with serve_directory(runner.host.directory / "www") as (web_root, url):
        add_crate_dependency(app, web_root, url)
        digest = digest_file(app.model.replace(web_root / "model.slm"))
        model_settings = f'url = "{url}/model.slm"\nsha256 = "{digest}"'
        app.replace("eval-gate.toml", 'path = "models/model.slm"', model_settings)
        app.write("rust-toolchain.toml", '[toolchain]\nchannel = "1.96"\n')
        runner.host.push()
        step = runner.run_action(runner.host.create_event("workflow_dispatch"), pools="smoke")
    assert (step.code, step.outputs["mode"]) == (0, "manual_audit"), step
