"""A signal or an error deletes no user file, and the printed command resumes the work."""

import signal
import subprocess
import sys

import pytest

from gate_action.storage.run_directory import RUN_MARKER, RunDirectory
from tests.gate_action.pipeline.runs.conftest import (
    assert_usage_error,
    copy_run,
    read_results,
    run_with_output,
)
from tests.support import Run, raises_code

# The audit hook sends the signal at a fixed point: when the gate first opens a file with this suffix.
SIGNALLING_GATE = """
import os, runpy, signal, sys
number, suffixes = int(sys.argv.pop(1)), [sys.argv.pop(1)]
signal.signal(signal.SIGHUP, getattr(signal, sys.argv.pop(1)))
def send_signal(event, arguments):
    if event == "open" and suffixes and str(arguments[0]).endswith(suffixes[0]):
        suffixes.clear()
        os.kill(os.getpid(), number)
sys.addaudithook(send_signal)
runpy.run_module("gate_action", run_name="__main__", alter_sys=True)
"""


def run_with_signal(cwd, signal_number, suffix, *arguments, sighup_handler="SIG_DFL"):
    command = [
        sys.executable,
        "-c",
        SIGNALLING_GATE,
        str(int(signal_number)),
        suffix,
        sighup_handler,
        *arguments,
    ]
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    return Run(process.returncode, process.stdout, process.stderr)


def run_printed_command(interrupted, cwd, output_directory):
    assert interrupted.code == 130, interrupted
    heading, command = interrupted.stderr.splitlines()[-2:]
    assert heading.startswith("Interrupted"), interrupted
    process = subprocess.run(["sh", "-c", command], cwd=cwd, capture_output=True, text=True, check=False)
    return Run(process.returncode, process.stdout, process.stderr, output_directory)


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_sigterm_while_resume_probes_keeps_the_directory_and_user_files(staged, tmp_path):
    run = RunDirectory.create(tmp_path / "it's a $run")
    run.site.mkdir()
    (run.site / "stale.js").touch()
    (run.path / "notes.txt").write_text("kept")
    arguments = ("run", staged.app.path, *staged.options, "--out", run.path, "--resume")
    interrupted = run_with_signal(tmp_path, signal.SIGTERM, ".artifact-manifest.json.partial", *arguments)
    assert list_names(run.path) == [RUN_MARKER, "notes.txt"]
    assert read_results(run_printed_command(interrupted, tmp_path, run.path)) == read_results(
        staged.single_run
    )
    assert (run.path / "notes.txt").read_text() == "kept"


@pytest.mark.parametrize(
    ("signal_number", "suffix", "is_sealed"),
    [(signal.SIGHUP, ".artifact-manifest.json.partial", False), (signal.SIGINT, "journal.jsonl", True)],
)
def test_printed_command_resumes_a_run_in_the_default_directory(
    staged, tmp_path, signal_number, suffix, is_sealed
):
    interrupted = run_with_signal(tmp_path, signal_number, suffix, "run", staged.app.path, *staged.options)
    run = RunDirectory(tmp_path / "eval-gate-out/six")
    assert (run.path.is_dir(), run.is_sealed) == (True, is_sealed)
    assert interrupted.stderr.endswith(" --out eval-gate-out/six --resume\n")
    assert read_results(run_printed_command(interrupted, tmp_path, run.path)) == read_results(
        staged.single_run
    )


@pytest.mark.parametrize("suffix", ["cases.jsonl", "site/app.js"])
def test_printed_command_has_resume_only_if_the_directory_exists(staged, tmp_path, suffix):
    arguments = ("run", staged.app.path, *staged.options, "--out", "run")
    interrupted = run_with_signal(tmp_path, signal.SIGINT, suffix, *arguments)
    assert interrupted.code == 130, interrupted
    assert (tmp_path / "run").exists() == ("--resume" in interrupted.stderr) == (suffix == "site/app.js")


def test_printed_command_resumes_a_shard(staged, tmp_path):
    arguments = ("run", "--plan", staged.plan, "--shard", "1/3")
    interrupted = run_with_signal(tmp_path, signal.SIGTERM, ".shard.json.partial", *arguments)
    resumed = run_printed_command(interrupted, tmp_path, tmp_path / "eval-gate-out/six-shard-1-of-3")
    assert resumed.read_json("shard.json") == staged.shards[0].read_json("shard.json")


@pytest.mark.parametrize("suffix", [".run-manifest.json.partial", ".report.json.partial"])
def test_printed_command_finishes_a_merge(staged, tmp_path, suffix):
    merged = tmp_path / "merged"
    merged.mkdir()
    shards = [shard.directory for shard in staged.shards]
    interrupted = run_with_signal(tmp_path, signal.SIGTERM, suffix, "merge", *shards, "--out", merged)
    assert merged.is_dir()
    assert read_results(run_printed_command(interrupted, tmp_path, merged)) == read_results(staged.single_run)


def test_printed_command_repeats_a_replay_in_a_new_directory(staged, tmp_path):
    arguments = ("replay", staged.single_run.directory, "--out", "again")
    interrupted = run_with_signal(tmp_path, signal.SIGINT, "again/journal.jsonl", *arguments)
    repeated = run_printed_command(interrupted, tmp_path, tmp_path / "again-2")
    assert repeated.read_json("replay.json")["comparison"]["matches"], repeated
    assert (tmp_path / "again/journal.jsonl").exists()


def test_sighup_stays_ignored_under_nohup(staged, tmp_path):
    arguments = ("merge", *(shard.directory for shard in staged.shards), "--out", "merged")
    run = run_with_signal(tmp_path, signal.SIGHUP, "journal.jsonl", *arguments, sighup_handler="SIG_IGN")
    assert run.code == staged.single_run.code, run


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("error", [ValueError, OSError, KeyboardInterrupt])
def test_failure_before_sealing_keeps_an_existing_directory_and_allows_a_retry(tmp_path, exists, error):
    path = tmp_path / "run"
    if exists:
        path.mkdir()
    with pytest.raises(error), RunDirectory.open_new(path) as run:  # noqa: PT012
        run.site.mkdir()
        run.probe.touch()
        raise error
    assert path.exists() == (exists or error is not ValueError)
    assert list_names(RunDirectory.create(path).path) == [RUN_MARKER]


@pytest.mark.parametrize("exists", [False, True])
def test_discard_keeps_only_a_directory_that_existed(tmp_path, exists):
    if exists:
        (tmp_path / "packet").mkdir()
    packet = RunDirectory.create(tmp_path / "packet")
    packet.report.touch()
    packet.discard()
    assert [path.name for path in tmp_path.rglob("*")] == (["packet"] if exists else [])


def test_resume_with_bad_input_changes_nothing(tmp_path):
    run = RunDirectory.create(tmp_path / "run")
    run.probe.touch()
    assert_usage_error(run_with_output(run.path, "run", tmp_path / "typo", "--resume"), "eval-gate.toml")
    assert list_names(run.path) == [RUN_MARKER, "probe.json"]


@pytest.mark.parametrize("name", ["summary.md", "journal.jsonl"])
def test_restart_refuses_to_overwrite_a_file(tmp_path, name):
    run = RunDirectory.create(tmp_path / "run")
    (run.path / name).write_text("kept")
    with raises_code("output_exists"), RunDirectory.open_new(run.path, restart=True):
        pass
    assert (run.path / name).read_text() == "kept"


def test_restart_does_not_follow_a_symlink(tmp_path):
    run = RunDirectory.create(tmp_path / "run")
    run.site.symlink_to(tmp_path)
    with RunDirectory.open_new(run.path, restart=True):
        assert list_names(run.path) == [RUN_MARKER]


def test_resume_does_not_replace_a_finished_build(staged, tmp_path):
    build = copy_run(staged.build, tmp_path)
    assert_usage_error(run_with_output(build, "run", staged.app.path, "--resume"), "run-manifest.json")
    assert list_names(build) == list_names(staged.build)
