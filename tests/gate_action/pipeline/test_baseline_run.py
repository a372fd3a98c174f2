"""`--baseline`: the head answers the base's cases, and is compared with it pair by pair."""

import subprocess

import pytest

from gate_action.formats.baseline import compute_behavior_digest
from gate_action.formats.events import Engine, FailedAttempt, Failure
from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from prompt_bank.public_bank import build_smoke_cases
from tests.gate_action.fixed_output_app import build_untemplated_app, write_fixed_output_model
from tests.gate_action.pipeline.runs.conftest import copy_run, read_events, rewrite_journal
from tests.support import FEW_CASES, SHORT_TIMEOUTS, run_gate

CASE_COUNT = 20


@pytest.fixture(scope="module")
def base(tmp_path_factory, example_wasm):
    app = build_untemplated_app(tmp_path_factory.mktemp("base"), example_wasm)
    write_fixed_output_model(app, "42")
    prompts = (f"What is {n} plus {42 - n}? >" for n in range(CASE_COUNT))
    run = app.run(
        *app.write_custom_cases(
            *prompts, focus_area="short_reasoning", expect={"answer": "42"}, reference="42"
        )
    )
    assert run.code == 0, run
    return run


def copy_with_timeouts(run, slots, tmp_path):
    """Copy `run` with a journal in which `slots` timed out in both engines."""
    events = [event for event in read_events(run.directory) if getattr(event, "slot", None) not in slots]
    events[1:1] = (
        FailedAttempt(slot=slot, engine=engine, failure=Failure.TIMEOUT, detail="")
        for slot in slots
        for engine in (Engine.BROWSER, Engine.WASMTIME)
    )
    return rewrite_journal(copy_run(run.directory, tmp_path), events)


def test_baseline_timeouts_at_the_limit_are_excluded_from_the_paired_test(base, tmp_path, example_wasm):
    app = build_untemplated_app(tmp_path, example_wasm)
    write_fixed_output_model(app, "17")
    run = app.run("--baseline", copy_with_timeouts(base, {"c1", "c2"}, tmp_path))
    assert run.code == 1, run
    assert run.read_json("run-manifest.json")["baseline"]["answers"].keys() == base.cases.keys() - {
        "c1",
        "c2",
    }
    assert run.cases.keys() >= base.cases.keys()
    assert "-100.0 points" in run.report["attestation"]["notes"]


def test_baseline_timeouts_over_the_limit_make_the_run_incomplete(base, app, tmp_path):
    run = app.run("--baseline", copy_with_timeouts(base, {"c1", "c2", "c3"}, tmp_path))
    assert (run.code, "3 of 20 public_dev cases" in run.stderr) == (5, True), run


def test_calibrate_scores_timeouts_as_zero(base, tmp_path):
    run = run_gate("calibrate", copy_with_timeouts(base, {"c1", "c2", "c3"}, tmp_path))
    assert (run.code, "20 answers that scored 85.0" in run.stdout) == (0, True), run


def test_degraded_model_fails_and_reports_the_focus_area(base, tmp_path, example_wasm):
    app = build_untemplated_app(tmp_path, example_wasm)
    write_fixed_output_model(app, "17")
    run = app.run("--baseline", base.directory)
    assert (run.code, run.violations) == (1, set()), run
    assert run.cases.keys() == {*base.cases, *(case.case_id for case in build_smoke_cases())}
    reasons = run.report["attestation"]["notes"]
    assert "the score changed by -100.0 points" in reasons
    assert "the cost of the reference answers changed by +" in reasons
    assert "in short_reasoning" in reasons


def test_a_comment_only_change_passes(base, tmp_path, example_wasm):
    app = build_untemplated_app(tmp_path, example_wasm)
    write_fixed_output_model(app, "42")
    app.append("web/app.js", "// A comment.")
    run = app.run("--baseline", base.directory)
    assert run.code == 0, run
    assert "no regression against the baseline" in run.stdout
    baseline = run.read_json("run-manifest.json")["baseline"]
    assert (baseline["changes"], baseline["likelihoods"]) == (["page"], [])


def test_quarantined_base_is_reported_as_no_baseline(app):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    app.replace("web/app.js", "showResponse(answer, false);", 'showResponse("Fake.", false);')
    quarantined = app.run()
    app.write_policy(FEW_CASES)
    app.replace("web/app.js", 'showResponse("Fake.", false);', "showResponse(answer, false);")
    run = app.run("--baseline", quarantined.directory)
    assert (quarantined.code, run.code) == (3, 0), run
    assert "no baseline" in (run.directory / "summary.md").read_text()


def test_new_commit_changes_the_module_digest_but_not_the_behavior_digest(source_app):
    def commit_and_run():
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "change"]):
            subprocess.run([*git, *command], cwd=source_app.path, check=True)
        plan = load_plan(RunDirectory(source_app.run(*source_app.write_custom_cases("Hello.")).directory))
        return plan.artifacts.wasm.sha256, compute_behavior_digest(plan.artifacts, plan.profile)

    first = commit_and_run()
    source_app.append("README.md", "One more line.")
    second = commit_and_run()
    assert first[0] != second[0]
    assert first[1] == second[1]
