import shutil
from pathlib import Path

import pytest

from gate_action.execution.build.cargo_fetch import find_missing_toolchain
from gate_action.github.action.checkout import check_out_revision
from gate_action.github.action.dependencies import fetch_dependencies
from gate_action.system.git import GitRepository
from gate_action.system.rust import find_rust
from gate_core.errors import SubjectError
from tests.gate_action.github.action.crates import add_crate_dependency, serve_directory
from tests.gate_action.github.action.hosting import REPOSITORY_NAME, run_git
from tests.gate_action.github.action.servers import start_empty_server
from tests.support import raises_code


@pytest.fixture(autouse=True)
def cargo_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    return tmp_path / "cargo"


def test_fetch_downloads_crates_without_running_project_code(source_app, tmp_path, cargo_home):
    app = source_app
    with serve_directory(tmp_path / "www") as (web_root, url):
        add_crate_dependency(app, web_root, url)
        app.write("wrapper", f'#!/bin/sh\ntouch {tmp_path}/ran\nexec "$@"\n')
        (app.path / "wrapper").chmod(0o755)
        app.replace(".cargo/config.toml", "[build]", f'[build]\nrustc-wrapper = "{app.path}/wrapper"')
        fetch_dependencies(app.path, app.path, tmp_path / "rustup")
    assert list(cargo_home.glob("registry/src/*/tiny-1.0.0/src/lib.rs"))
    assert not (tmp_path / "ran").exists()


def test_missing_crate_is_download_failure(source_app, tmp_path):
    with serve_directory(tmp_path / "www") as (web_root, url):
        add_crate_dependency(source_app, web_root, url)
        (web_root / "tiny.crate").unlink()
        with raises_code("crate_download_failed"):
            fetch_dependencies(source_app.path, source_app.path, tmp_path / "rustup")


@pytest.mark.parametrize(("old", "new"), [('"0.1.0"', '"0.2.0"'), ("[lib]", "[lib")])
def test_stale_lockfile_or_invalid_manifest_is_subject_error(source_app, tmp_path, old, new):
    source_app.replace("Cargo.toml", old, new)
    with pytest.raises(SubjectError):
        fetch_dependencies(source_app.path, source_app.path, tmp_path / "rustup")


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("kill -KILL $$", "build_killed"),
        ("exit 1", "cargo_crashed"),
        ("echo 'error: No space left on device' >&2; exit 101", "build_resource_failure"),
    ],
)
def test_cargo_crash_is_infrastructure_error(source_app, tmp_path, monkeypatch, script, code):
    (tmp_path / "cargo-bin").mkdir()
    (tmp_path / "cargo-bin/cargo").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "cargo-bin/cargo").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "cargo-bin"), prepend=":")
    with raises_code(code):
        fetch_dependencies(source_app.path, source_app.path, tmp_path / "rustup")


@pytest.mark.parametrize(
    ("name", "text", "channel"),
    [
        ("rust-toolchain.toml", '\ufeff[toolchain]\r\nchannel = "1.70.0"\r\n', "1.70.0"),
        ("rust-toolchain", "nightly-2025-01-01\n", "nightly-2025-01-01"),
        ("rust-toolchain.toml", '[toolchain]\nchannel = "1.9"\n', "1.9"),
        ("rust-toolchain.toml", '[toolchain]\nchannel = "INSTALLED"\ncomponents = ["clippy"]\n', None),
    ],
)
def test_pinned_toolchain_is_found_in_parent_directory(tmp_path, name, text, channel):
    (tmp_path / name).write_text(text.replace("INSTALLED", find_rust().version.split()[0]), encoding="utf-8")
    toolchain = find_missing_toolchain(tmp_path, tmp_path / "crate/Cargo.toml")
    assert (toolchain and toolchain.channel) == channel


@pytest.mark.parametrize("setting", ['path = "tools"', 'channel = "/source/tools"', 'channel = "--help"'])
def test_toolchain_path_or_invalid_channel_is_rejected(tmp_path, setting):
    (tmp_path / "rust-toolchain.toml").write_text(f"[toolchain]\n{setting}\n")
    with raises_code("toolchain_file_invalid") as raised:
        find_missing_toolchain(tmp_path, tmp_path / "Cargo.toml")
    assert isinstance(raised.value, SubjectError)
    assert "toolchain.channel" in raised.value.message


@pytest.mark.skipif(not shutil.which("rustup"), reason="needs rustup")
def test_rustup_requests_pinned_toolchain(source_app, tmp_path, monkeypatch):
    source_app.write("rust-toolchain.toml", '[toolchain]\nchannel = "1.70.0"\n')
    with start_empty_server() as (url, requested_paths):
        monkeypatch.setenv("RUSTUP_DIST_SERVER", url)
        with raises_code("toolchain_download_failed") as raised:
            fetch_dependencies(source_app.path, source_app.path, tmp_path / "rustup")
    assert "1.70.0" in raised.value.message
    assert "channel-rust-1.70.0" in requested_paths[0]


def test_checkout_stores_no_credential(host, tmp_path, monkeypatch):
    commit = host.push()
    variables = {
        "GITHUB_SERVER_URL": host.url,
        "GITHUB_REPOSITORY": REPOSITORY_NAME,
        "GITHUB_TOKEN": host.github.token,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "head").mkdir()
    check_out_revision("HEAD", tmp_path / "head", is_full=True)
    repository = GitRepository(tmp_path / "head")
    assert (repository.commit, list(repository.list_modified(repository.root))) == (commit, [])
    assert "extraheader" not in Path(tmp_path, "head/.git/config").read_text()


def test_checkout_downloads_lfs_model_and_has_no_modified_files(app, host, tmp_path, monkeypatch):
    run_git(app.path, "lfs", "install", "--local")
    run_git(app.path, "lfs", "track", "*.slm")
    run_git(app.path, "remote", "add", "origin", host.remote.as_uri())
    commit = host.commit()
    run_git(app.path, "push", "origin", "main")
    assert run_git(host.remote, "show", "main:models/model.slm").startswith("version https://git-lfs")
    monkeypatch.setenv("GITHUB_SERVER_URL", (tmp_path / "server").as_uri())
    monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY_NAME)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "head").mkdir()
    check_out_revision(commit, tmp_path / "head", is_full=True)
    assert (tmp_path / "head/models/model.slm").read_bytes() == app.model.read_bytes()
    repository = GitRepository(tmp_path / "head")
    assert (repository.commit, list(repository.list_modified(repository.root))) == (commit, [])
