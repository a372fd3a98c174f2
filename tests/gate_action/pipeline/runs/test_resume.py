from collections import Counter

import pytest

from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.pipeline.runs.conftest import (
    SLOTS,
    assert_provisional,
    assert_usage_error,
    copy_run,
    read_events,
    read_results,
    rewrite_journal,
    run_with_output,
)


def copy_truncated_run(run, count, tmp_path):
    slots = (None, *SLOTS[:count])
    events = [event for event in read_events(run.directory)[:-1] if getattr(event, "slot", None) in slots]
    return rewrite_journal(copy_run(run.directory, tmp_path), events)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("count", [0, 3, 6])
def test_resume_at_any_slot_matches_an_uninterrupted_run(staged, tmp_path, count):
    interrupted = copy_truncated_run(staged.single_run, count, tmp_path)
    before = (interrupted / "journal.jsonl").read_bytes()
    resumed = run_with_output(interrupted, "run", staged.app.path, *staged.options, "--resume")
    assert read_results(resumed) == read_results(staged.single_run)
    assert (interrupted / "journal.jsonl").read_bytes().startswith(before)
    attempt_counts = Counter((event["slot"], event["engine"]) for event in resumed.list_events("dispatched"))
    browser_slots = [event["slot"] for event in resumed.list_events("browser")][:count]
    unobserved_slots = browser_slots[-resumed.list_events("started")[0]["hardware"]["cores"] :]
    assert attempt_counts - Counter(attempt_counts.keys()) == Counter(
        (slot, "browser") for slot in unobserved_slots
    )


def test_resume_does_not_modify_a_finished_run(staged, tmp_path):
    directory = copy_run(staged.single_run.directory, tmp_path)
    before = read_files(directory)
    assert run_with_output(directory, "run", "--resume").code == staged.single_run.code
    assert read_files(directory) == before
    (directory / "journal.jsonl").write_bytes(b"")
    assert_usage_error(run_with_output(directory, "run", "--resume"), "lines were dropped")


def test_interrupted_finalization_resumes_without_new_events(staged, tmp_path):
    directory = copy_run(staged.single_run.directory, tmp_path)
    (directory / "receipt.json").unlink()
    RunDirectory(directory).finalizing_marker.touch()
    assert run_with_output(directory, "run", "--resume").read_json(
        "receipt.json"
    ) == staged.single_run.read_json("receipt.json")


def test_resumed_shard_keeps_its_index_and_slots(staged, tmp_path):
    first = staged.shards[0]
    interrupted = copy_truncated_run(first, 0, tmp_path)
    assert_usage_error(run_with_output(interrupted, "run", "--resume", "--shard", "2/3"), "not shard 2/3")
    resumed = run_with_output(interrupted, "run", "--resume")
    assert_provisional(resumed)
    assert [event["slot"] for event in resumed.list_events("browser")] == [
        event["slot"] for event in first.list_events("browser")
    ]


CHANGES = {
    "app.js has changed": lambda app: app.append("web/app.js", "// later"),
    "extra.js has changed": lambda app: app.write("web/extra.js", ""),
    "model.slm has changed": lambda app: app.use_model(seed=1),
    "the module has changed": lambda app: (app.path / "runtime.wasm").write_bytes(b"\0asm\1\0\0\0"),
    "eval-gate.toml has changed": lambda app: app.append("eval-gate.toml", '[ui]\noutput = "#other"'),
    "eval-policy.toml differs": lambda app: app.append("eval-policy.toml", "[thresholds]\noverall = 1"),
    "policy that is not in": lambda app: (app.path / "eval-policy.toml").unlink(),
}


@pytest.mark.parametrize("message", CHANGES)
def test_resume_refuses_a_changed_project(staged, app, tmp_path, message):
    interrupted = copy_truncated_run(staged.single_run, 3, tmp_path)
    before = read_files(interrupted)
    CHANGES[message](app)
    assert_usage_error(run_with_output(interrupted, "run", app.path, "--resume"), message)
    assert read_files(interrupted) == before


def test_resume_refuses_other_options_and_a_changed_snapshot(staged, tmp_path):
    interrupted = copy_truncated_run(staged.single_run, 3, tmp_path)
    assert_usage_error(run_with_output(interrupted, "run", "--resume", "--nonce", "luckier"), "--nonce")
    (interrupted / "site/app.js").write_text("")
    assert_usage_error(run_with_output(interrupted, "run", "--resume"), "modified after sealing", "app.js")


def test_resume_restarts_an_unsealed_run(staged, tmp_path):
    directory = RunDirectory.create(tmp_path / "run")
    directory.site.mkdir()
    with directory.lock():
        assert_usage_error(
            run_with_output(directory.path, "run", staged.app.path, "--resume"), "another eval-gate"
        )
    resumed = run_with_output(directory.path, "run", staged.app.path, *staged.options, "--resume")
    assert read_results(resumed) == read_results(staged.single_run)


def test_resume_does_not_clear_a_non_run_directory(staged, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("kept")
    assert_usage_error(
        run_with_output(tmp_path / "mine", "run", staged.app.path, "--resume"), "no run-manifest.json"
    )
    assert (tmp_path / "mine/notes.txt").exists()
    assert_usage_error(
        run_with_output(tmp_path / "typo", "run", staged.app.path, "--resume"), "no run to resume"
    )
