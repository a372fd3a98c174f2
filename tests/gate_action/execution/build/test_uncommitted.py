"""Detection of build inputs that differ from the commit."""

import asyncio

import pytest

from gate_action.execution.build.cargo import compile_module
from gate_action.execution.build.uncommitted import CommitCheck
from gate_action.formats.digests import digest_bytes
from tests.gate_action.execution.build.projects import (
    CONFIG,
    LOCKFILE,
    MANIFEST,
    PAGE_FILES,
    commit_files,
    list_served,
    list_uncommitted,
    read_source,
    run_git,
    write_files,
)
from tests.support import run_gate

BUILD_SCRIPT = 'fn main() {{ println!("cargo:rerun-if-changed={}") }}'


@pytest.mark.parametrize("flag", ["--no-skip-worktree", "--assume-unchanged", "--skip-worktree"])
@pytest.mark.parametrize("name", ["web/js/app.js", "data.txt"])
def test_modified_or_deleted_file_is_detected_despite_index_flags(project, flag, name):
    commit_files(project, {name: "first"})
    run_git(project, "update-index", flag, name)
    assert list_uncommitted(project) == set()
    write_files(project, {name: "other"})
    assert list_uncommitted(project) == {name}
    (project / name).unlink()
    is_sparse = (flag, name) == ("--skip-worktree", "data.txt")
    assert list_uncommitted(project) == (set() if is_sparse else {name})


@pytest.mark.parametrize(
    ("excluded", "expected"), [("docs", set()), ("web/js", {"web/js/app.js"}), ("shared", {"shared/a.js"})]
)
def test_sparse_checkout_is_uncommitted_only_if_served_file_is_absent(project, excluded, expected):
    (project / "web/lib").symlink_to("../shared")
    commit_files(project, {"docs/guide.md": "", "shared/a.js": ""})
    run_git(project, "sparse-checkout", "set", "--no-cone", "/*", f"!/{excluded}")
    assert not (project / excluded).exists()
    assert list_uncommitted(project) == expected


@pytest.mark.parametrize(
    ("table", "files", "origin"),
    [
        ("", {"web/model.slm": "old"}, "web/model.slm"),
        ('path = "a.slm"', {"a.slm": "old"}, "a.slm"),
        (f'url = "http://127.0.0.1:1/m"\nsha256 = "{digest_bytes(b"old")}"', {}, "[model] sha256"),
        ('path = "secret.slm"', {"secret.slm": "old"}, None),
    ],
)
def test_model_override_is_uncommitted_only_if_commit_specifies_other_weights(project, table, files, origin):
    commit_files(project, files | {"eval-gate.toml": f"{CONFIG}[model]\n{table}"})
    check = CommitCheck(read_source(project))
    assert check.find_overridden_model(digest_bytes(b"new")) == origin
    assert check.find_overridden_model(digest_bytes(b"old")) is None


def test_staged_changes_are_uncommitted(project):
    write_files(project, {"web/new.js": ""})
    run_git(project, "add", ".")
    assert (list_served(project), list_uncommitted(project)) == ({*PAGE_FILES, "new.js"}, {"web/new.js"})
    run_git(project, "rm", "--cached", "web/js/app.js")
    assert list_uncommitted(project) == {"web/new.js", "web/js/app.js"}


def test_line_ending_conversion_is_clean(project):
    commit_files(project, {".gitattributes": "*.js text eol=crlf"})
    (project / "web/js/app.js").unlink()
    run_git(project, "checkout", ".")
    assert (project / "web/js/app.js").read_bytes().endswith(b"\r\n")
    assert list_uncommitted(project) == set()


def test_gate_state_is_clean_even_if_tracked(project):
    names = ["eval-registry/entries.jsonl", "eval-packs/sealed.age", "records/entries.jsonl"]
    commit_files(project, dict.fromkeys(names, "first"))
    write_files(project, dict.fromkeys(names, "second"))
    assert list_uncommitted(project) == set()


def list_uncommitted_inputs(project):
    source = read_source(project)
    compiled = asyncio.run(compile_module(project / "Cargo.toml", source.config.build, {}))
    paths = CommitCheck(source).list_uncommitted_inputs(compiled.inputs)
    return {str(path.resolve().relative_to(project, walk_up=True)) for path in paths}


CRATE = {"Cargo.toml": MANIFEST, "Cargo.lock": LOCKFILE, "src/lib.rs": ""}
INCLUDE = 'pub const TEXT: &str = include_str!("{}");'
UNCOMMITTED_INPUTS = {
    "module": ({"src/lib.rs": "mod extra;"}, "src/extra.rs", ""),
    "ignored module": ({"src/lib.rs": "mod secret;"}, "src/secret.rs", ""),
    "included file": ({"src/lib.rs": INCLUDE.format("../a secret.txt")}, "a secret.txt", ""),
    "outside the repository": ({"src/lib.rs": INCLUDE.format("../../x.txt")}, "../x.txt", ""),
    "build script": ({}, "build.rs", "fn main() {}"),
    "undeclared script input": ({"build.rs": "fn main() {}"}, "table.csv", ""),
    "watched directory": ({"build.rs": BUILD_SCRIPT.format("data")}, "data/secret.csv", ""),
    "cargo config": ({}, ".cargo/config.toml", '[build]\ndep-info-basedir = "src"'),
    "ignored lock": ({".gitignore": "Cargo.lock"}, "Cargo.lock", LOCKFILE),
}


@pytest.mark.parametrize(("committed", "name", "text"), UNCOMMITTED_INPUTS.values(), ids=UNCOMMITTED_INPUTS)
def test_untracked_compiler_input_is_uncommitted(project, committed, name, text):
    commit_files(project, CRATE | committed)
    write_files(project, {name: text})
    assert list_uncommitted_inputs(project) == {name}


@pytest.mark.parametrize(
    ("name", "text", "is_input"),
    [(".cargo/config.toml", "", True), ("build.rs", "fn main() {}", True), ("docs/guide.md", "", False)],
)
def test_sparse_checkout_is_uncommitted_only_if_cargo_input_is_absent(project, name, text, is_input):
    commit_files(project, CRATE | {name: text})
    run_git(project, "sparse-checkout", "set", "--no-cone", "/*", f"!/{name}")
    assert list_uncommitted_inputs(project) == ({name} if is_input else set())


def test_unrelated_file_is_not_a_compiler_input(project):
    commit_files(project, CRATE)
    write_files(project, {"notes.txt": "", "src/unused.rs": ""})
    assert list_uncommitted_inputs(project) == set()


def test_build_script_with_outputs_and_gate_files_is_clean(project):
    script = """fn main() {
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/generated.rs", "").unwrap();
        println!("cargo:rerun-if-changed=.git/HEAD\\ncargo:rerun-if-changed=absent");
    }"""
    library = 'mod table; include!(concat!(env!("OUT_DIR"), "/generated.rs"));'
    config = CONFIG + '[build]\noutputs = ["src/table.rs"]'
    commit_files(project, CRATE | {"build.rs": script, "src/lib.rs": library, "eval-gate.toml": config})
    names = ["src/table.rs", "web/model.slm", "secret.txt", "eval-policy.toml", "cosign.key", "cosign.pub"]
    names += ["eval-gate-out/a/report.json", "eval-registry/entries.jsonl", "eval-packs/sealed.age"]
    names += ["target/CACHEDIR.TAG", "target/x", "run/.eval-gate-run", "run/report.json"]
    write_files(project, dict.fromkeys(names, ""))
    assert list_uncommitted_inputs(project) == set()


def run_build(app, *options):
    """Return the recorded `uncommitted_changes` and the stderr of `eval-gate build`."""
    output_directory = app.path.parent / "build"
    result = run_gate("build", app.path, "--out", output_directory, *options)
    assert result.code == 0, result
    result.directory = output_directory
    return result.read_json("artifact-manifest.json")["build"]["uncommitted_changes"], result.stderr


def test_build_records_untracked_cargo_config(source_app):
    commit_files(source_app.path, {".gitignore": ".cargo/\nmodels/"})
    is_uncommitted, stderr_text = run_build(source_app)
    assert is_uncommitted is True
    assert "including .cargo/config.toml" in stderr_text


def test_build_records_undeclared_ignored_root_and_prints_remedy(app):
    commit_files(app.path, {".gitignore": "web/"})
    is_uncommitted, stderr_text = run_build(app)
    assert is_uncommitted is True
    assert 'add outputs = ["web"] to [build]' in stderr_text


@pytest.mark.parametrize("is_different", [True, False])
def test_build_records_model_override_only_if_it_differs(app, tmp_path, is_different):
    override = app.model.copy(tmp_path / "override.slm")
    if is_different:
        app.use_model(seed=99)
    commit_files(app.path, {".gitignore": ""})
    is_uncommitted, stderr_text = run_build(app, "--model", override)
    assert is_uncommitted is is_different
    assert ("--model differs from models/model.slm" in stderr_text) is is_different
