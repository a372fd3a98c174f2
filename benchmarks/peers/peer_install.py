"""Installs the peers into the gate's cache, once for each set of versions."""

import shlex
import subprocess
import sys
from pathlib import Path

from gate_action.system.cache import get_cache_root

PROMPTFOO, INSPECT = (get_cache_root() / "peers" / name for name in ("promptfoo", "inspect"))
_NPM_PACKAGES = (
    "promptfoo@0.126.0",
    "playwright@1.66.1",
    "playwright-extra@4.3.6",
    "puppeteer-extra-plugin-stealth@2.11.2",
)
_PYTHON_PACKAGES = ("inspect-ai==0.3.299", "playwright==1.66.1", "wasmtime==51.0.0")


def install_peers() -> None:
    npm = ["npm", "install", "--prefix", PROMPTFOO, "--ignore-scripts", "--no-audit", "--no-fund"]
    pip = [INSPECT / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    _install(PROMPTFOO, [*npm, *_NPM_PACKAGES])
    _install(INSPECT, [sys.executable, "-m", "venv", INSPECT], [*pip, *_PYTHON_PACKAGES])


def _install(directory: Path, *commands: list[str | Path]) -> None:
    lines = [shlex.join(map(str, command)) for command in commands]
    stamp = directory / "installed-by"
    if stamp.exists() and stamp.read_text() == lines[-1]:
        return
    directory.mkdir(parents=True, exist_ok=True)
    for line, command in zip(lines, commands, strict=True):
        print(line, flush=True)
        subprocess.run(command, check=True)
    stamp.write_text(lines[-1])
