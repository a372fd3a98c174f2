"""A failed build is a SubjectError only if it would fail on every machine."""

import asyncio
import socket

import pytest

from gate_action.execution.build.cargo import compile_module
from gate_action.formats.project_config import BuildConfig
from gate_action.storage.user_files import load_config
from gate_action.system.filesystem import resolve_project_path
from gate_core.errors import InfrastructureError, SubjectError, UsageError
from tests.gate_action.execution.build.projects import LOCKFILE, MANIFEST
from tests.support import raises_code

WRAPPER_CONFIG = '[build]\nrustc-wrapper = "./wrapper"\n'


def compile_crate(directory, files, **config):
    for name, text in ({"Cargo.toml": MANIFEST, "Cargo.lock": LOCKFILE, "src/lib.rs": ""} | files).items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
        (directory / name).chmod(0o755)
    return asyncio.run(compile_module(directory / "Cargo.toml", BuildConfig(**config), {}))


def wrap_rustc(script):
    """Return the files that run `script` before rustc compiles the crate."""
    wrapper = f'#!/bin/sh\ncase "$*" in *src/lib.rs*) {script};; esac\nexec "$@"\n'
    return {".cargo/config.toml": WRAPPER_CONFIG, "wrapper": wrapper}


SOURCE_ERRORS = {
    "type error": ({"src/lib.rs": 'pub fn f() -> u8 { "" }'}, {}, "compile_failed", "src/lib.rs:1"),
    "syntax error": ({"src/lib.rs": "fn f( { // out of memory"}, {}, "compile_failed", "src/lib.rs:1"),
    "invalid TOML": ({"Cargo.toml": "[package"}, {}, "cargo_manifest_invalid", "Cargo.toml"),
    "invalid manifest": ({"Cargo.toml": "[package]"}, {}, "cargo_manifest_invalid", "Cargo.toml"),
    "stale lock": ({"Cargo.lock": "version = 3\n"}, {}, "cargo_lock_stale", "Cargo.lock"),
    "unknown package": ({}, {"package": "absent"}, "cargo_selection_invalid", "absent"),
    "unknown feature": ({}, {"features": ["absent"]}, "cargo_selection_invalid", "absent"),
}


@pytest.mark.parametrize(("files", "config", "code", "detail"), SOURCE_ERRORS.values(), ids=SOURCE_ERRORS)
def test_source_error_is_subject_error(tmp_path, files, config, code, detail):
    with raises_code(code) as raised:
        compile_crate(tmp_path, files, **config)
    assert raised.type is SubjectError
    assert detail in raised.value.message


HOST_ERRORS = {
    "cargo killed": (wrap_rustc("kill -9 $PPID"), "build_killed"),
    "rustc killed": (wrap_rustc("kill -9 $$"), "build_resource_failure"),
    "file size limit": (
        wrap_rustc("trap '' XFSZ; ulimit -f 64")
        | {"src/lib.rs": "#[no_mangle] pub static A: [u8; 1 << 20] = [1; 1 << 20];"},
        "build_resource_failure",
    ),
    "disk full": (
        {"build.rs": 'fn main() { std::fs::write("/dev/full", "x").unwrap() }'},
        "build_resource_failure",
    ),
    "allocation failure": (
        {"build.rs": "fn main() { std::hint::black_box(vec![1u8; 1 << 60]); }"},
        "build_resource_failure",
    ),
}


@pytest.mark.parametrize(("files", "code"), HOST_ERRORS.values(), ids=HOST_ERRORS)
def test_host_error_is_infrastructure_error(tmp_path, files, code):
    with raises_code(code) as raised:
        compile_crate(tmp_path, files)
    assert raised.type is InfrastructureError


def test_failed_crate_download_is_infrastructure_error(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo-home"))
    monkeypatch.delenv("CARGO_NET_OFFLINE", raising=False)
    with socket.socket() as closed_port_socket:
        closed_port_socket.bind(("127.0.0.1", 0))
        index = f"sparse+http://127.0.0.1:{closed_port_socket.getsockname()[1]}/"
        files = {
            "Cargo.toml": MANIFEST + '[dependencies]\nhelper = { version = "1", registry = "local" }\n',
            ".cargo/config.toml": f'net.retry = 0\nhttp.proxy = ""\nregistries.local.index = "{index}"\n',
        }
        with raises_code("crate_download_failed") as raised:
            compile_crate(tmp_path, files)
    assert raised.type is InfrastructureError


AMBIGUOUS_ERRORS = {
    "build script panic": {"build.rs": 'fn main() { panic!("protoc not found") }'},
    "missing linker": {".cargo/config.toml": '[target.wasm32-unknown-unknown]\nlinker = "absent"\n'},
    "missing standard library": {".cargo/config.toml": '[build]\nrustflags = ["--sysroot", "src"]\n'},
    "invalid cargo config": {".cargo/config.toml": "[build"},
}


@pytest.mark.parametrize("files", AMBIGUOUS_ERRORS.values(), ids=AMBIGUOUS_ERRORS)
def test_ambiguous_error_is_not_subject_error(tmp_path, files):
    with raises_code("build_failed") as raised:
        compile_crate(tmp_path, files)
    assert raised.type is UsageError


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, "config_missing"),
        (b"[app", "toml_invalid"),
        (b"[app]", "value_invalid"),
        (b"\xff", "file_not_utf8"),
    ],
)
def test_invalid_config_is_subject_error(tmp_path, content, code):
    if content:
        (tmp_path / "eval-gate.toml").write_bytes(content)
    with raises_code(code) as raised:
        load_config(tmp_path)
    assert raised.type is SubjectError


def test_config_read_error_is_not_subject_error(tmp_path, monkeypatch):
    def deny_access(*_, **__):
        raise PermissionError(13, "Permission denied")

    (tmp_path / "eval-gate.toml").touch()
    monkeypatch.setattr("pathlib.Path.open", deny_access)  # File modes do not restrict root.
    with raises_code("file_unreadable") as raised:
        load_config(tmp_path)
    assert raised.type is UsageError


def test_symlink_loop_is_reported(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with raises_code("symlink_loop"):
        resolve_project_path(tmp_path, "loop")
