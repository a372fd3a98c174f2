"""Runs the real cosign and gh, in an empty network namespace if the system supports one."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support import Run


def find_tool(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; `make test` installs it"
    return path


@cache
def _get_unshare_prefix():
    for prefix in (["unshare", "-n"], ["unshare", "-rn"]):
        if (
            shutil.which("unshare")
            and not subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode
        ):
            return prefix
    return []


def run_offline(*command, cwd, env=None, timeout=300):
    """Run `command` with a temporary `HOME` and this checkout's `eval-gate` first on `PATH`."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as home:
        process = subprocess.run(
            [*_get_unshare_prefix(), find_tool(command[0]), *map(str, command[1:])],
            cwd=cwd,
            env={
                "PATH": path,
                "HOME": home,
                "GH_NO_UPDATE_NOTIFIER": "1",
                "GH_TELEMETRY": "0",
                **(env or {}),
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
    return Run(process.returncode, process.stdout, process.stderr)
