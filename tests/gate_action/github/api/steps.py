"""Runs a command as one step of a job."""

from pathlib import Path

from tests.gate_action.github.api.loopback import read_outputs
from tests.gate_action.registry.commands import run_command


def run_step(*arguments, cwd, env, execute=run_command):
    """Add the step's `summary` and `outputs` to the result, and assert that no output contains the token."""
    summary, output = Path(env["GITHUB_STEP_SUMMARY"]), Path(env["GITHUB_OUTPUT"])
    for path in (summary, output):
        path.write_bytes(b"")
    result = execute(*arguments, cwd=cwd, env=env)
    result.summary, result.outputs = summary.read_text(encoding="utf-8"), read_outputs(output)
    for part in env["GITHUB_TOKEN"].split():
        assert part not in f"{result.stdout}{result.stderr}{result.summary}{result.outputs}"
    return result
