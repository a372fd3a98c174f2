"""First use: `init`, `doctor`, a first verdict, and `calibrate`."""

import tomllib

import pytest

from gate_action.pipeline.onboarding.scaffolding import WORKFLOW_PATH
from gate_action.storage.user_files import load_config, load_policy
from tests.apps import fakes
from tests.apps.notebook import copy_notebook
from tests.examples.models import build_smoke_model
from tests.support import App, run_gate
from tinyrustlm_example.modeltools.slm_writer import write_slm


def test_init_doctor_run_and_calibrate_succeed_without_a_config(tmp_path):
    project = copy_notebook(tmp_path / "notebook")
    (project / "eval-gate.toml").unlink()
    for command in (["init", "--action", "fork/gate@v1"], ["doctor"], ["run", "--out", "first"]):
        run = run_gate(*command, cwd=project)
        assert run.code == 0, run
    assert "uses: fork/gate@v1" in (project / WORKFLOW_PATH).read_text()

    (project / "eval-policy.toml").write_text(run_gate("calibrate", "first", cwd=project).stdout)
    policy = load_policy(project / "eval-policy.toml")
    assert (policy.version, policy.threshold_profile) == ("1+measured", "measured_0_no_quality_claim")
    assert policy.thresholds.overall == 0
    assert policy.thresholds.max_contradictions > 0


@pytest.mark.parametrize("create_app", [App, fakes.create_early_app], ids=["example", "TinyRustLM's layout"])
def test_init_discovers_the_reference_config(tmp_path, create_app):
    app = create_app(tmp_path)
    expected = load_config(app.path)
    (app.path / "eval-gate.toml").unlink()
    assert run_gate("init", app.path).code == 0
    actual = load_config(app.path)
    assert (actual.app, actual.model, actual.ui) == (expected.app, expected.model, expected.ui)
    assert (actual.build.manifest_path, actual.build.package) == ("Cargo.toml", "tinyrustlm-runtime")


def test_init_keeps_existing_files_and_writes_the_workflow_at_the_repository_root(tmp_path):
    (tmp_path / ".git").mkdir()
    app = App(tmp_path)
    before = {name: (app.path / name).read_bytes() for name in ("eval-gate.toml", "eval-policy.toml")}
    run = run_gate("init", "--action", "fork/gate@v1", cwd=app.path)
    assert run.stdout.count("kept") == 2, run
    assert before == {name: (app.path / name).read_bytes() for name in before}
    assert 'path: "app"' in (tmp_path / WORKFLOW_PATH).read_text()
    assert tomllib.loads(before["eval-policy.toml"].decode())["version"] == "test"


def test_init_without_a_crate_fails_and_writes_nothing(tmp_path):
    run = run_gate("init", cwd=tmp_path)
    assert (run.code, "cdylib" in run.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_doctor_reports_context_overflows_and_missing_prerequisites(source_app):
    assert "0 of 10 smoke and 0 of 80 public cases exceed it" in run_gate("doctor", source_app.path).stdout
    write_slm(source_app.model, build_smoke_model(context=16))
    (source_app.path / "Cargo.lock").unlink()
    run = run_gate("doctor", source_app.path, env={"EVAL_GATE_CHROME": "no-such-browser"})
    assert run.code == 2
    for fragment in (
        "10 of 10 smoke and 80 of 80 public cases exceed it",
        "cargo generate-lockfile",
        "EVAL_GATE_CHROME",
    ):
        assert fragment in run.stdout, run
