import shutil
from dataclasses import replace

import pytest

from gate_action.formats.eval_report import Report
from gate_action.formats.replay_policy import ReplayPolicy
from gate_action.pipeline.replay_comparison import compare_replay, compute_distance
from gate_action.storage.plan_files import load_plan
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.pipeline.runs.conftest import (
    SLOTS,
    assert_usage_error,
    copy_run,
    create_modified_harness,
    remove_report,
    require_success,
    run_with_output,
)
from tests.support import run_gate


@pytest.fixture
def original(staged):
    directory = RunDirectory(staged.single_run.directory)
    return load_plan(directory), read_record(Report, directory.report)


def update_cases(report, count, **changes):
    changed = (case.model_copy(update=changes) for case in report.cases[:count])
    return report.model_copy(update={"cases": (*changed, *report.cases[count:])})


def make_statistical(plan):
    manifest = plan.manifest.model_copy(update={"reproducibility_class": "EXACT_REQUEST_STATISTICAL_OUTPUT"})
    return replace(plan, manifest=manifest)


def test_replay_needs_no_project_and_its_journal_cannot_be_resumed(staged, tmp_path):
    directory = copy_run(staged.merged.directory, tmp_path)
    replay = run_gate("replay", directory, cwd=tmp_path)
    replay.directory = directory / "replays/chrome-1"
    result = replay.read_json("replay.json")
    assert (replay.code, result["is_shadow"], result["comparison"]["compared"]) == (0, False, len(SLOTS)), (
        replay
    )
    assert result["roots"] == result["original_roots"] == staged.merged.read_json("receipt.json")["roots"]
    assert (directory / "journal.jsonl").read_bytes() == (
        staged.merged.directory / "journal.jsonl"
    ).read_bytes()

    remove_report(directory)
    shutil.copy(replay.directory / "journal.jsonl", directory)
    assert_usage_error(
        run_with_output(directory, "run", "--resume"), "breaks the hash chain from run-manifest.json"
    )


def test_shadow_replay_reports_changed_requests(staged, tmp_path):
    newer = create_modified_harness(
        tmp_path,
        "gate_action/formats/profile.py",
        "clamp_limit(case.max_tokens)",
        "clamp_limit(case.max_tokens - 5)",
    )
    replay = run_with_output(tmp_path / "replay", "replay", staged.single_run.directory, env=newer)
    differences = replay.read_json("replay.json")["comparison"]["differences"]
    assert (replay.code, [case["case_id"] for case in differences]) == (1, SLOTS), replay
    assert {"request", "output_hash"} <= set(differences[0]["fields"])


def test_replay_rejects_a_missing_or_foreign_report(staged, tmp_path):
    assert_usage_error(
        run_with_output(tmp_path / "replay", "replay", staged.shards[0].directory), "no verdict"
    )
    directory = copy_run(staged.single_run.directory, tmp_path)
    shutil.copy(staged.merged.directory / "report.json", directory)
    assert_usage_error(
        run_with_output(tmp_path / "replay", "replay", directory), "does not match run-manifest.json"
    )


@pytest.mark.parametrize("change", [{"output_hash": "0" * 64}, {"score": 99.5}, {"fatal_flags": ("new",)}])
def test_exact_replay_fails_on_any_difference(original, change):
    plan, report = original
    assert compare_replay(plan, report, report).matches
    comparison = compare_replay(plan, report, update_cases(report, 1, **change))
    assert not comparison.matches
    assert [(case.case_id, case.fields) for case in comparison.differences] == [("c1", tuple(change))]


def test_statistical_replay_is_limited_by_max_distance(original):
    plan, report = make_statistical(original[0]), update_cases(original[1], 6, score=50)
    assert compare_replay(plan, report, update_cases(report, 6, score=51, output_hash="0" * 64)).matches
    assert not compare_replay(plan, report, update_cases(report, 6, score=47)).matches
    uncertain = compare_replay(plan, report, update_cases(report, 1, score=59))
    assert (uncertain.distance.mean, uncertain.matches) == (1.5, False)


def test_statistical_replay_fails_on_a_new_violation(original):
    plan, report = original
    integrity = report.integrity.model_copy(update={"critical_failures": ("remote_request",)})
    assert not compare_replay(
        make_statistical(plan), report, report.model_copy(update={"integrity": integrity})
    ).matches


def test_distance_uses_the_normal_confidence_interval():
    distance = compute_distance([1, 2, 3, 4], ReplayPolicy())
    assert (distance.low, distance.high) == pytest.approx((1.2348, 3.7652), abs=1e-4)


def test_policy_sets_the_sealed_reproducibility_class(staged, tmp_path):
    (tmp_path / "eval-policy.toml").write_text("[replay]\nexact = false\nmax-distance = 5\n")
    manifest = load_plan(
        RunDirectory(require_success(run_with_output(tmp_path / "plan", "plan", staged.build)))
    ).manifest
    assert manifest.reproducibility_class == "EXACT_REQUEST_STATISTICAL_OUTPUT"
    assert manifest.policy.replay.max_distance == 5
