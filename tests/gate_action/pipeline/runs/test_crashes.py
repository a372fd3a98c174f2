"""Resuming after a killed gate process, a killed browser or a partial write."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.gate_action.pipeline.runs.conftest import assert_provisional, read_results, run_with_output
from tests.support import EVAL_GATE, Run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the gate's children in /proc")


@contextmanager
def start_run(output_directory, *arguments):
    command = [*EVAL_GATE, "run", *map(str, arguments), "--out", output_directory]
    with subprocess.Popen(
        command, cwd=output_directory.parent, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for_exit(process, output_directory):
    stdout, stderr = process.communicate(timeout=300)
    return Run(process.returncode, stdout, stderr, output_directory)


def read_journal(output_directory):
    return (
        (output_directory / "journal.jsonl").read_bytes()
        if (output_directory / "journal.jsonl").exists()
        else b""
    )


def wait_until(process, condition):
    while process.poll() is None and not condition():
        time.sleep(0.002)


def kill_browser(process):
    with suppress(OSError):  # The process may already have exited.
        for listing in Path(f"/proc/{process.pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                if b"--user-data-dir" in Path(f"/proc/{child}/cmdline").read_bytes():
                    os.killpg(int(child), signal.SIGKILL)


def limit_writes(process, size):
    """Set RLIMIT_FSIZE, so that the kernel truncates the write that crosses `size`, as on a full disk."""
    with suppress(ProcessLookupError):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))


def inject_failure(failure_kind, process, output_directory, size, rng):
    if failure_kind == "stage":
        name = rng.choice(
            ["", "site", "artifact-manifest.json", "probe.json", "run-manifest.json", "report.json"]
        )
        wait_until(process, (output_directory / name).exists)
    elif failure_kind in ("write", "disk"):
        wait_until(process, lambda: read_journal(output_directory))
        limit_writes(process, size)
    if failure_kind in ("gate", "browser", "write"):
        wait_until(process, lambda: len(read_journal(output_directory)) >= size)
    if failure_kind == "browser":
        kill_browser(process)
    elif failure_kind != "disk":
        process.kill()


FAST_CASES = [("gate", 0), ("browser", 0), ("write", 0), ("disk", 0)]
SLOW_CASES = [
    pytest.param(failure_kind, seed, marks=pytest.mark.slow)
    for failure_kind, count in {"gate": 14, "browser": 12, "write": 12, "stage": 12, "disk": 3}.items()
    for seed in range(1, count + 1)
]


@pytest.mark.parametrize(("failure_kind", "seed"), [*FAST_CASES, *SLOW_CASES])
def test_crashed_run_resumes_to_the_same_result(staged, tmp_path, failure_kind, seed):
    rng, output_directory = random.Random(f"{failure_kind} {seed}"), tmp_path / "run"
    size = rng.randrange(1, len(read_journal(staged.single_run.directory)) - 200)
    arguments = (staged.app.path, *staged.options)
    with start_run(output_directory, *arguments) as process:
        inject_failure(failure_kind, process, output_directory, size, rng)
        crashed = wait_for_exit(process, output_directory)
    if failure_kind == "disk":
        assert (crashed.code, "the disk is full" in crashed.stderr) == (5, True), crashed
        assert not (output_directory / "receipt.json").exists()
    finished_lines = read_journal(output_directory).rpartition(b"\n")[0]
    resumed = run_with_output(output_directory, "run", *arguments, "--resume")
    assert read_results(resumed) == read_results(staged.single_run), resumed
    assert read_journal(output_directory).startswith(finished_lines)
    for engine in ("wasmtime", "witness"):
        assert set(Counter(event["slot"] for event in resumed.list_events(engine)).values()) == {1}
    # Only the slots whose final observation was lost are repeated in the browser.
    attempt_counts = Counter(event["slot"] for event in resumed.list_events("browser"))
    assert (
        attempt_counts.total() - len(attempt_counts) <= resumed.list_events("started")[0]["hardware"]["cores"]
    )


def test_browser_crash_leaves_the_case_unknown_instead_of_empty(app, tmp_path):
    app.write_policy("[limits]\nretries = 0\ncase-seconds = 200\npatience-seconds = 200\n")
    app.replace("web/app.js", "  try {", '  if (prompt === "Second") for (;;);\n  try {')
    output_directory, cases = (
        tmp_path / "run",
        app.write_custom_cases("First", "Second", "Third", "Fourth", max_tokens=8),
    )
    with start_run(output_directory, app.path, *cases) as process:
        wait_until(process, lambda: b'"slot":"c2","engine":"browser"' in read_journal(output_directory))
        kill_browser(process)
        run = wait_for_exit(process, output_directory)
    assert_provisional(run, {"c2"})
    assert "c2: browser_crash" in run.read_json("report.provisional.json")["attestation"]["notes"]
    assert [(event["slot"], event["failure"]) for event in run.list_events("failed")] == [("c2", "crash")]
