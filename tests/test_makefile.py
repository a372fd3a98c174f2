"""The Makefile replaces an environment that has the wrong Python or Node.js version."""

import shutil
import sys

import pytest

from tests.gate_action.attestation.tools import run_offline
from tests.support import REPOSITORY


@pytest.fixture
def make_command(tmp_path, monkeypatch):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(REPOSITORY / name, tmp_path)
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    return lambda *arguments: run_offline("make", f"EVAL_GATE_CACHE={tmp_path}", *arguments, cwd=tmp_path)


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def write_old_python(path):
    return write_script(path, 'test "$1" = -V && echo Python 3.11.2')


def test_old_python_fails_with_its_version_and_keeps_venv(make_command, tmp_path):
    python = write_old_python(tmp_path / ".venv/bin/python")
    run = make_command(".venv/.gate", f"PYTHON={python}")
    assert (run.code, "needs Python 3.15" in run.stderr, "3.11.2" in run.stderr) == (2, True, True), run
    assert python.exists()


@pytest.mark.parametrize("is_stale", [True, False])
def test_venv_is_rebuilt_only_if_stale(make_command, tmp_path, is_stale):
    python = write_old_python(tmp_path / ".venv/bin/python")
    if not is_stale:
        write_script(python, f'exec "{sys.executable}" "$@"')
    (tmp_path / ".venv/.gate").touch()
    run = make_command("--dry-run", ".venv/.gate")
    assert (run.code, "venv --clear" in run.stdout) == (0, is_stale), run


@pytest.mark.parametrize(("version", "is_stale"), [("v22.22.3", True), ("v26.1.0", False)])
def test_conda_tools_are_updated_only_if_node_is_stale(make_command, tmp_path, version, is_stale):
    cosign = write_script(tmp_path / "test-tools/bin/cosign", "")
    write_script(cosign.with_name("node"), f"echo {version}")
    (tmp_path / "test-tools/conda-meta").mkdir()
    run = make_command("--dry-run", "CONDA=micromamba", cosign)
    assert (run.code, "micromamba install" in run.stdout) == (0, is_stale), run
