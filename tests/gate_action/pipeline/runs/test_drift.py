"""Thirteen ways in which an evaluation can drift from its sealed plan."""

import json
import shutil

from tests.gate_action.pipeline.runs.conftest import (
    PROMPTS,
    assert_provisional,
    assert_usage_error,
    copy_run,
    create_modified_harness,
    read_events,
    read_results,
    remove_report,
    require_success,
    rewrite_journal,
    run_with_output,
)


def read_manifest(directory):
    return json.loads((directory / "run-manifest.json").read_text(encoding="utf-8"))


def assert_quarantined(run, code):
    assert (run.code, code in run.violations) == (3, True), run
    assert not (run.directory / "receipt.json").exists()


def test_changed_cases_prevent_resume(staged, app, tmp_path):
    interrupted = rewrite_journal(copy_run(staged.single_run.directory, tmp_path), [])
    changed = app.write_custom_cases(*PROMPTS[:-1], "An easier case", max_tokens=12)
    assert_usage_error(run_with_output(interrupted, "run", "--resume", *changed), "cases.jsonl", "sealed")
    slots = interrupted / "slots.jsonl"
    slots.write_bytes(slots.read_bytes().replace(b"Hello!", b"Hello?"))
    assert_usage_error(
        run_with_output(interrupted, "run", "--resume"), "slots.jsonl", "does not match its digest"
    )
    assert not (interrupted / "receipt.json").exists()


def test_shards_with_other_labels_are_not_merged(staged, app, tmp_path):
    relabelled = app.write_custom_cases(*PROMPTS, max_tokens=12, expect={"max_words": 3})
    plan = require_success(
        run_with_output(tmp_path / "plan", "plan", staged.build, *staged.options, *relabelled)
    )
    old, new = read_manifest(staged.plan)["dataset"], read_manifest(plan)["dataset"]
    assert old["membership_root"] == new["membership_root"]
    assert old["label_root"] != new["label_root"]
    merged = run_with_output(
        tmp_path / "merged", "merge", "--plan", plan, *(shard.directory for shard in staged.shards)
    )
    assert_usage_error(merged, "another plan")
    assert not merged.directory.exists()


def test_model_replaced_between_jobs_is_quarantined(staged, app, tmp_path):
    app.use_model(seed=1)
    plan = copy_run(staged.plan, tmp_path)
    shutil.copy(app.model, plan / "site/models/model.slm")
    run = run_with_output(tmp_path / "run", "run", "--plan", plan)
    assert_quarantined(run, "artifact_mismatch")
    assert not run.list_events("dispatched")


def test_stale_probe_is_quarantined(staged, app, tmp_path):
    app.replace("web/app.js", "<|im_start|>user", "<|im_start|>human")
    build = require_success(run_with_output(tmp_path / "build", "build", app.path))
    shutil.copy(staged.build / "probe.json", build)
    plan = require_success(run_with_output(tmp_path / "plan", "plan", build, *staged.options))
    assert_quarantined(run_with_output(tmp_path / "run", "run", "--plan", plan), "wrong_generation_path")


def test_case_order_does_not_change_receipt_roots(staged, tmp_path):
    lines = staged.options[1].read_text(encoding="utf-8").splitlines(keepends=True)
    (tmp_path / "reversed.jsonl").write_text("".join(reversed(lines)), encoding="utf-8")
    run = run_with_output(tmp_path / "run", "run", staged.app.path, "--cases", tmp_path / "reversed.jsonl")
    assert list(run.cases) == list(reversed(staged.single_run.cases))
    assert run.read_json("receipt.json")["roots"] == staged.single_run.read_json("receipt.json")["roots"]


def test_page_that_ignores_the_seed_is_quarantined(app):
    app.write_policy('version = "test"\n[decoder]\ntemperature = 1\ntop-k = 40\nseed = 77\n')
    app.replace("web/runtime.js", "topP, seed));", "topP, 5));")
    assert_quarantined(app.run(*app.write_custom_cases("Hello!", max_tokens=12)), "wrong_generation_path")


def test_image_tag_is_mutable_and_changed_digest_is_rejected(staged, tmp_path):
    def plan_with_image(image, name):
        return require_success(
            run_with_output(tmp_path / name, "plan", staged.build, env={"EVAL_GATE_IMAGE": image})
        )

    tagged = read_manifest(plan_with_image("gate:latest", "tagged"))
    assert (tagged["reproducibility_class"], tagged["mutable"]) == ("EXTERNAL_MUTABLE", ["image gate:latest"])
    pinned = plan_with_image(f"gate@sha256:{'a' * 64}", "pinned")
    assert read_manifest(pinned)["reproducibility_class"] == "EXACT"
    run = run_with_output(
        tmp_path / "run", "run", "--plan", pinned, env={"EVAL_GATE_IMAGE": f"gate@sha256:{'b' * 64}"}
    )
    assert_usage_error(run, "another harness", "image")
    assert not run.directory.exists()


def test_shard_locale_does_not_change_results(staged):
    """The second shard ran under another time zone, locale and hash seed."""
    assert staged.shards[1].list_events("browser")
    assert read_results(staged.merged) == read_results(staged.single_run)


def test_missing_shard_makes_merge_provisional(staged, tmp_path):
    first, lost, third = staged.shards
    merged = run_with_output(tmp_path / "merged", "merge", first.directory, third.directory)
    assert_provisional(merged, {event["slot"] for event in lost.list_events("browser")})
    assert "shard 2/3 is missing" in merged.stdout


def test_duplicate_answer_makes_merge_provisional(staged, tmp_path):
    events = read_events(staged.shards[0].directory)
    duplicate = next(event for event in events if event.kind == "browser")
    shard = rewrite_journal(
        copy_run(staged.shards[0].directory, tmp_path), [*events[:-1], duplicate, events[-1]]
    )
    merged = staged.merge_replacing_first_shard(shard, tmp_path)
    assert_provisional(merged)
    assert f"{duplicate.slot} was answered twice" in merged.stdout
    assert len(merged.read_json("report.provisional.json")["cases"]) == len(PROMPTS)


def test_truncated_journal_makes_merge_provisional(staged, tmp_path):
    shard = copy_run(staged.shards[0].directory, tmp_path)
    remove_report(shard)
    journal = (shard / "journal.jsonl").read_bytes()
    (shard / "journal.jsonl").write_bytes(journal[: journal.index(b'"reading"')])
    merged = staged.merge_replacing_first_shard(shard, tmp_path)
    assert_provisional(merged, {event["slot"] for event in staged.shards[0].list_events("browser")})


def test_changed_scorer_rejects_merge_and_resume_but_allows_shadow_replay(staged, tmp_path):
    upgraded = create_modified_harness(
        tmp_path, "prompt_bank/scoring/scorer.py", 'SCORER_VERSION = "', 'SCORER_VERSION = "2.'
    )
    merged = run_with_output(
        tmp_path / "merged", "merge", *(shard.directory for shard in staged.shards), env=upgraded
    )
    assert_usage_error(merged, "another harness")
    interrupted = rewrite_journal(copy_run(staged.single_run.directory, tmp_path), [])
    assert_usage_error(run_with_output(interrupted, "run", "--resume", env=upgraded), "another harness")
    shadow = run_with_output(tmp_path / "shadow", "replay", staged.single_run.directory, env=upgraded)
    assert (shadow.code, shadow.read_json("replay.json")["is_shadow"]) == (0, True), shadow
    assert shadow.read_json("replay.json")["roots"] == staged.single_run.read_json("receipt.json")["roots"]


def test_missing_wasmtime_event_is_provisional_until_resumed(staged, tmp_path):
    events = read_events(staged.shards[0].directory)
    lost = next(event for event in events if event.kind == "wasmtime")
    remaining = [event for event in events if event is not lost]
    merged = staged.merge_replacing_first_shard(
        rewrite_journal(copy_run(staged.shards[0].directory, tmp_path), remaining), tmp_path
    )
    assert_provisional(merged, {lost.slot})
    resumed = run_with_output(merged.directory, "run", "--resume")
    assert read_results(resumed) == read_results(staged.single_run)
    assert len(resumed.list_events("browser")) == len(PROMPTS)
    assert not (resumed.directory / "unknown.jsonl").exists()
