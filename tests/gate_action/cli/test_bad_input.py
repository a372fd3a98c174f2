"""Invalid input exits with 2, prints the cause and leaves no run directory."""

import os
import signal
import subprocess
import time

import psutil
import pytest
import wasmtime

from tests.support import EVAL_GATE, FEW_CASES, SHORT_TIMEOUTS, run_gate

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 136964672\n"


def assert_rejected(run, *fragments):
    assert run.code == 2, run
    assert run.stdout == ""
    assert run.stderr.count("error: ") >= 1
    assert "Traceback" not in run.stderr
    for fragment in fragments:
        assert fragment in run.stderr, run
    assert run.directory is None or not run.directory.exists()


def test_missing_config_is_rejected(tmp_path):
    assert_rejected(run_gate("run", cwd=tmp_path), "no eval-gate.toml", "eval-gate init")


@pytest.mark.parametrize(
    ("old", "new", "fragments"),
    [
        ("root =", "rot =", ["eval-gate.toml:", "`app.rot`", "did you mean `root`"]),
        ('root = "web"', 'root = "../web"', ["app.root", "stays inside"]),
        ('root = "web"', 'root = "www"', ["www", "not a directory"]),
        ('page = "index.html"', 'page = "start.html"', ["start.html"]),
        ('path = "models/model.slm"', 'path = "models/other.slm"', ["no model at", "other.slm"]),
        ("[app]", "[app", ["not valid TOML", "line"]),
    ],
)
def test_invalid_config_is_rejected(app, old, new, fragments):
    app.replace("eval-gate.toml", old, new)
    assert_rejected(app.run(), *fragments)


def test_stale_lockfile_is_rejected(source_app):
    source_app.replace("Cargo.lock", 'name = "tinyrustlm-runtime"', 'name = "renamed"')
    assert_rejected(source_app.run(), "Cargo.lock is out of date")


def test_compile_error_shows_cargo_diagnostics(source_app):
    source_app.replace("src/runtime.rs", "Ok(answer)", "Ok(anser)")
    assert_rejected(source_app.run(), "error[E0425]", "src/runtime.rs")


@pytest.mark.parametrize(
    ("corrupt", "fragment"),
    [
        (lambda model: model[: len(model) // 2], "truncated"),
        (lambda model: b"GGUF" + model[4:], "GGUF"),
        (lambda _: LFS_POINTER, "git lfs pull"),
    ],
)
def test_invalid_model_file_is_rejected(app, corrupt, fragment):
    app.model.write_bytes(corrupt(app.model.read_bytes()))
    assert_rejected(app.run(), "model.slm", fragment)


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ('(module (import "env" "oracle" (func)))', ["imports env.oracle"]),
        (
            '(module (func (export "alloc") (param i32)))',
            ["is missing the exports dealloc, init_runtime", "memory"],
        ),
    ],
)
def test_module_with_wrong_interface_is_rejected(app, text, fragments):
    (app.path / "runtime.wasm").write_bytes(wasmtime.wat2wasm(text))
    assert_rejected(app.run(), *fragments)


@pytest.mark.parametrize(
    ("key", "selector", "message"),
    [
        ("prompt", "#nowhere", "matches nothing"),
        ("output", "#nowhere", "matches nothing"),
        ("top-k", "#nowhere", "matches nothing"),
        ("submit", "##", "not a valid selector"),
        ("output", "##", "not a valid selector"),
    ],
)
def test_invalid_selector_is_rejected(app, key, selector, message):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    app.append("eval-gate.toml", f'[ui]\n{key} = "{selector}"')
    assert_rejected(app.run(), f"[ui] {key} is {selector}", message)


def test_ready_timeout_shows_page_console(app):
    app.write_policy(FEW_CASES + "[limits]\nready-seconds = 15\n")
    app.replace("web/app.js", '"models/model.slm"', '"models/missing.slm"')
    assert_rejected(app.run(), "never became ready", "#generateButton", "console:", "/models/missing.slm")


def test_nondeterministic_chat_template_is_rejected(app):
    app.replace("web/app.js", "user\\n${text}", "user ${Math.random()}\\n${text}")
    assert_rejected(app.run(), "chat template changes")


def test_missing_browser_is_reported(app):
    assert_rejected(app.run(env={"PATH": str(app.path)}), "no chrome browser", "doctor --install")


def test_symlink_outside_project_is_rejected(app, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (app.path / "web" / "notes.txt").symlink_to(tmp_path / "secret.txt")
    assert_rejected(app.run(), "notes.txt", "outside the project")


def test_existing_run_directory_is_not_overwritten(app, tmp_path):
    (tmp_path / "existing").mkdir()
    (tmp_path / "existing" / "report.json").write_text("mine")
    run = app.run(out=tmp_path / "existing")
    assert (run.code, (tmp_path / "existing" / "report.json").read_text()) == (2, "mine")


def test_empty_case_file_is_rejected(app):
    assert_rejected(app.run(*app.write_custom_cases()), "cases.jsonl")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_run_leaves_no_child_process(app, tmp_path, signal_number):
    app.replace("web/app.js", "  try {", '  while (prompt.includes("HANG"));\n  try {')
    command = [
        *EVAL_GATE,
        "run",
        app.path,
        "--out",
        tmp_path / "run",
        *app.write_custom_cases("Please HANG."),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        journal = tmp_path / "run" / "journal.jsonl"
        while not (journal.exists() and b'"witness"' in journal.read_bytes()):
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        os.kill(process.pid, signal_number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert len(children) > 3
    _, alive = psutil.wait_procs(children, timeout=20)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
