import os
import shutil

import pytest

from gate_action.formats.artifacts import ServedFile
from gate_action.formats.policy import Policy
from gate_action.github.action.build_comparison import BuildOutput, ChangeScope, classify_change
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.directory_tree import copy_regular_files, remove_special_files
from tests.gate_action.github.action.hosting import run_git
from tests.support import App, raises_code, run_gate

OTHER_FILE = ServedFile(sha256="0" * 64, bytes=1)


@pytest.fixture(scope="module")
def build(tmp_path_factory, example_wasm):
    app = App(tmp_path_factory.mktemp("built"), example_wasm)
    run_git(app.path, "init")
    run_git(app.path, "commit", "--allow-empty", "--message", "First")
    build_directory = app.path.parent / "build"
    assert run_gate("build", app.path, "--out", build_directory).code == 0
    return build_directory, app.path, BuildOutput.from_directory(build_directory, app.path, Policy())


def replace_fields(record, **fields):
    return record.model_copy(update=fields)


def test_classify_change_returns_scope_of_changed_component(build):
    *_, base = build
    artifacts, probe = base.artifacts, base.probe
    heads = [
        (replace_fields(artifacts, build=replace_fields(artifacts.build, git_commit="next")), probe),
        (replace_fields(artifacts, files=artifacts.files | {"app.js": OTHER_FILE}), probe),
        (replace_fields(artifacts, ui=replace_fields(artifacts.ui, output="#other")), probe),
        (
            replace_fields(artifacts, build=replace_fields(artifacts.build, code_sha256=OTHER_FILE.sha256)),
            probe,
        ),
        (artifacts, replace_fields(probe, profile=replace_fields(probe.profile, prefix="Be brief."))),
        (replace_fields(artifacts, files=artifacts.files | {artifacts.app.model: OTHER_FILE}), probe),
    ]
    expected = [ChangeScope[name] for name in ("NONE", "PAGE", "PAGE", "ANSWERS", "ANSWERS", "MODEL")]
    assert [classify_change(base, BuildOutput(*head)) for head in heads] == expected


@pytest.mark.parametrize(
    "forged_fields",
    [
        {"code_sha256": OTHER_FILE.sha256},
        {"git_commit": "f" * 40},
        {"build_id": "memory"},
        {"rustc_version": "1.96.0"},
    ],
)
def test_forged_build_record_is_rejected(build, tmp_path, forged_fields):
    build_directory, project, output = build
    forged = RunDirectory(shutil.copytree(build_directory, tmp_path / "forged"))
    write_record(
        forged.artifact_manifest,
        replace_fields(output.artifacts, build=replace_fields(output.artifacts.build, **forged_fields)),
    )
    with raises_code("build_source_mismatch"):
        BuildOutput.from_directory(forged.path, project, Policy())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("web/app.js", "//"),
        ("web/new.js", ""),
        ("models/model.slm", "x"),
        ("eval-gate.toml", "[ui]\nseed = 'x'"),
    ],
)
def test_build_that_differs_from_checkout_is_rejected(build, tmp_path, name, text):
    build_directory, project, _ = build
    changed = shutil.copytree(project, tmp_path / "changed")
    with (changed / name).open("a") as file:
        file.write(text)
    with raises_code("build_source_mismatch"):
        BuildOutput.from_directory(build_directory, changed, Policy())


def test_symlinks_and_fifos_are_removed_and_not_copied(tmp_path):
    (tmp_path / "out/deep").mkdir(parents=True)
    (tmp_path / "secret").touch()
    (tmp_path / "out/deep/file").touch()
    (tmp_path / "out/deep/link").symlink_to(tmp_path / "secret")
    (tmp_path / "out/above").symlink_to(tmp_path)
    copy_regular_files(tmp_path / "out", tmp_path / "copy")
    os.mkfifo(tmp_path / "out/pipe")
    remove_special_files(tmp_path / "out")
    for name in ("out", "copy"):
        assert {path.name for path in (tmp_path / name).rglob("*")} == {"deep", "file"}
    assert (tmp_path / "secret").exists()
