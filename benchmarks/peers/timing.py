"""Times commands, and reads the journal of a run."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from gate_action.storage.run_directory import RunDirectory
from gate_action.system.rust import build_rust_environment
from gate_core.errors import Exit

EVAL_GATE = Path(sys.executable).with_name("eval-gate")
_GATE_VARIABLES = ("EVAL_GATE_", "XDG_CACHE_HOME")


def time_command(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    variables: dict[str, str] | None = None,
    codes: Sequence[int] = (0,),
) -> float:
    """Return the wall seconds of `command`, run without secrets, HTTP proxy or PYTHON* variables."""
    gate_variables = {name: value for name, value in os.environ.items() if name.startswith(_GATE_VARIABLES)}
    environment = build_rust_environment() | gate_variables | (variables or {})
    start_time = time.perf_counter()
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start_time
    if process.returncode not in codes:
        sys.exit(
            f"{command[0]} exited with status {process.returncode}:\n{(process.stdout + process.stderr)[-3000:]}"
        )
    return seconds


def time_gate(*arguments: str | Path) -> float:
    """Time `eval-gate`. The run may fail its thresholds, but must complete without a violation."""
    return time_command([EVAL_GATE, *arguments], codes=(Exit.PASS, Exit.FAIL, Exit.NEEDS_REVIEW))


def read_events(run: Path, kind: str) -> list[dict]:
    with RunDirectory(run).journal.open("rb") as lines:
        return [event for line in lines if (event := json.loads(line)["event"])["kind"] == kind]


def format_load_average() -> str:
    return f"load average {os.getloadavg()[0]:.1f}"
