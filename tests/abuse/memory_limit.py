"""Runs the gate under a memory limit and checks that it exits without an internal error."""

import subprocess
import tempfile
import time
from contextlib import suppress

import psutil

from tests.support import EVAL_GATE, Run

GIB = 1 << 30


def run_with_memory_limit(app, *arguments, memory_limit=2 * GIB):
    """Run `app`, asserting that the process tree uses under `memory_limit` bytes. pytest sets the timeout."""
    run_directory = app.path.parent / "run"
    browser_arguments = ("--browser", app.browser) if app.browser else ()
    command = [*EVAL_GATE, "run", app.path, "--out", run_directory, *browser_arguments, *arguments]
    processes = set()
    with tempfile.TemporaryFile("w+") as stderr_file:
        gate = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr_file)
        try:
            while gate.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    processes |= {gate, *gate.children(recursive=True)}
                memory_usage = {process: _get_private_memory(process) for process in processes}
                assert sum(memory_usage.values()) < memory_limit, max(memory_usage, key=memory_usage.get)
                time.sleep(0.2)
        finally:
            if gate.poll() is None:
                gate.terminate()
        stderr_file.seek(0)
        run = Run(gate.returncode, "", stderr_file.read(), run_directory)
    while any(map(_get_private_memory, processes)):
        time.sleep(0.1)
    assert "Traceback" not in run.stderr, run
    assert "internal error" not in run.stderr, run
    return run


def _get_private_memory(process):
    """Return the unshared resident memory of `process` in bytes, or 0 if it has exited."""
    with suppress(psutil.NoSuchProcess):
        memory = process.memory_info()
        return memory.rss - getattr(memory, "shared", 0) if process.is_running() else 0
    return 0
