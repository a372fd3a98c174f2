"""Non-ASCII paths, symlinks, concurrent runs, and cleanup after killed runs."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gate_action.execution.build import cargo
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.user_files import find_policy, load_config
from gate_action.system.cache import ensure_cache_directory
from gate_action.system.scratch import open_scratch_directory
from tests.support import App, raises_code, run_gate


def test_run_with_non_ascii_paths_and_latin1_stdout_leaves_project_unmodified(tmp_path, example_wasm):
    app = App(tmp_path / "mon projet é 日本", example_wasm)
    app.write("web/é x.js", "")
    os.mkfifo(app.path / "web" / "pipe")
    model = app.model.rename(app.path / "modèle 1.slm")
    cases, initial_paths = app.write_custom_cases("Hi", max_tokens=4), sorted(app.path.rglob("*"))
    run = app.run(*cases, "--model", model, env={"PYTHONIOENCODING": "latin-1"}, out=tmp_path / "日本 1")
    assert (run.code, run.violations) == (1, set()), run
    assert "\\u65e5\\u672c 1" in run.stdout
    assert "é x.js" in run.read_json("artifact-manifest.json")["files"]
    assert sorted(app.path.rglob("*")) == initial_paths


def test_non_utf8_path_is_rejected(tmp_path):
    run = run_gate("run", "--out", tmp_path / os.fsdecode(b"\xe9t\xe9"))
    assert (run.code, "is not UTF-8" in run.stderr) == (2, True), run


def test_config_symlink_outside_project_is_rejected(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "secret.toml").write_text('[app]\nwasm = "a"\nmodel = "b"')
    (tmp_path / "project/eval-gate.toml").symlink_to("../secret.toml")
    with raises_code("symlink_outside_project"):
        load_config(tmp_path / "project")


@pytest.mark.parametrize("create_entry", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("absent.toml")])
def test_non_regular_policy_file_raises_instead_of_using_default(tmp_path, create_entry):
    assert find_policy(tmp_path, None) is None
    create_entry(tmp_path / "eval-policy.toml")
    with raises_code("policy_not_a_file"):
        find_policy(tmp_path, None)


@pytest.mark.parametrize("name", ["link", "."])
def test_early_failure_leaves_existing_output_directory_empty(tmp_path, monkeypatch, name):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    monkeypatch.chdir(tmp_path if name == "link" else tmp_path / "real")
    with pytest.raises(KeyError), RunDirectory.open_new(Path(name)):
        raise KeyError
    assert list((tmp_path / "real").iterdir()) == []


def test_unwritable_cache_error_names_environment_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EVAL_GATE_CACHE", str(tmp_path / "file"))
    with raises_code("cache_unwritable") as raised:
        ensure_cache_directory("targets")
    assert "EVAL_GATE_CACHE" in raised.value.message


def test_concurrent_builds_of_one_project_are_serialized(tmp_path):
    steps = []

    async def build_module(name):
        async with cargo.lock_target_directory(tmp_path / "Cargo.toml"):
            steps.append(f"{name} builds")
            await asyncio.sleep(0)
            steps.append(f"{name} copies")

    async def build_concurrently():
        await asyncio.gather(build_module("a"), build_module("b"))

    asyncio.run(build_concurrently())
    assert steps == ["a builds", "a copies", "b builds", "b copies"]


KILLED_RUN_SCRIPT = """
import os, pathlib, sys
from gate_action.system.scratch import open_scratch_directory
with open_scratch_directory(pathlib.Path(sys.argv[1])) as directory:
    (directory / "profile").mkdir()
    os._exit(0)
"""


def test_only_scratch_directories_of_dead_processes_are_removed(tmp_path):
    unrelated = tmp_path / "eval-gate-notes"
    unrelated.mkdir()
    with open_scratch_directory(tmp_path) as active:
        subprocess.run([sys.executable, "-c", KILLED_RUN_SCRIPT, tmp_path], check=True)
        assert len(list(tmp_path.iterdir())) == 3
        with open_scratch_directory(tmp_path) as newer:
            assert set(tmp_path.iterdir()) == {unrelated, active, newer}
    assert list(tmp_path.iterdir()) == [unrelated]
