import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import product

import pytest

from gate_action.execution.build.snapshot import find_model, list_page_files, store_files
from gate_action.execution.build.sources import SourceTree
from gate_action.formats.project_config import AppConfig, ModelConfig, ProjectConfig
from tests.support import raises_code

APP = AppConfig(wasm="runtime.wasm", model="model.slm")


def take_snapshot(project, site):
    return store_files(list_page_files(SourceTree(project, ProjectConfig(app=APP))), site)


def create_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(name)


def test_secrets_build_directories_and_run_directories_are_not_served(tmp_path):
    served = ["index.html", "js/app.js", ".well-known/about.txt"]
    excluded = [
        ".env",
        ".ssh/config",
        "target/CACHEDIR.TAG",
        "target/x.wasm",
        "old/.eval-gate-run",
        "old/report.json",
    ]
    create_files(tmp_path / "project", *served, *excluded, "runtime.wasm", "eval-packs/sealed.age")
    assert set(take_snapshot(tmp_path / "project", tmp_path / "site")) == set(served)


def test_internal_symlink_is_followed_and_symlink_loop_is_rejected(tmp_path):
    project = tmp_path / "project"
    create_files(project, "index.html", "shared/a.js")
    (project / "lib").symlink_to("shared")
    assert "lib/a.js" in take_snapshot(project, tmp_path / "site")
    (project / "shared" / "up").symlink_to("..")
    with raises_code("symlink_loop"):
        take_snapshot(project, tmp_path / "site")


def test_model_download_is_verified_against_pinned_digest(tmp_path):
    create_files(tmp_path, "weights")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def download_model(name, content):
        model = ModelConfig(
            url=f"http://127.0.0.1:{server.server_port}/{name}", sha256=hashlib.sha256(content).hexdigest()
        )
        return find_model(tmp_path, ProjectConfig(app=APP, model=model))

    try:
        assert download_model("weights", b"weights").read_bytes() == b"weights"
        download_model("weights", b"weights").write_bytes(b"poisoned")
        assert download_model("weights", b"weights").read_bytes() == b"weights"
        with raises_code("model_digest_mismatch"):
            download_model("weights", b"other")
        with raises_code("model_download_failed") as raised:
            download_model("absent", b"other")
        assert "HTTP 404" in raised.value.message
    finally:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("secret", [".ssh/config", "cosign.key"])
def test_symlink_to_excluded_file_is_rejected(tmp_path, secret):
    create_files(tmp_path / "project", "index.html", secret)
    (tmp_path / "project" / "notes.txt").symlink_to(secret)
    with raises_code("symlink_to_excluded_file"):
        take_snapshot(tmp_path / "project", tmp_path / "site")


def create_symlink_tree(project):
    """Create symlinks that expand to a million empty directories."""
    for level in range(21):
        (project / f"d{level}").mkdir()
    for level, name in product(range(20), "ab"):
        (project / f"d{level}" / name).symlink_to(f"../d{level + 1}")


def create_sparse_files(project, *sizes_gib):
    for index, size in enumerate(sizes_gib):
        (project / f"{index}.bin").touch()
        os.truncate(project / f"{index}.bin", size << 30)


@pytest.mark.parametrize(
    ("populate", "code", "fragment"),
    [
        (create_symlink_tree, "app_root_too_large", "exceeds 100 files and directories"),
        (
            lambda project: (project / ("a/" * 70)).mkdir(parents=True),
            "app_root_too_large",
            "exceeds 64 directory levels",
        ),
        (lambda project: create_sparse_files(project, 5), "file_too_large", "0.bin exceeds 4 GiB"),
        (lambda project: create_sparse_files(project, 3, 3, 3), "app_root_too_large", "exceeds 8 GiB"),
        (
            lambda project: create_files(project / os.fsdecode(b"\xe9"), "a.js"),
            "file_name_not_utf8",
            "is not UTF-8",
        ),
    ],
)
def test_app_root_exceeding_limit_is_rejected_before_copying(tmp_path, monkeypatch, populate, code, fragment):
    monkeypatch.setattr("gate_action.execution.build.snapshot.MAX_FILES", 100)
    create_files(tmp_path / "project", "index.html")
    populate(tmp_path / "project")
    with raises_code(code) as raised:
        take_snapshot(tmp_path / "project", tmp_path / "site")
    assert fragment in raised.value.message
    assert not (tmp_path / "site").exists()


def test_model_symlink_outside_project_is_rejected(tmp_path):
    create_files(tmp_path, "secret", "project/index.html")
    (tmp_path / "project/model.slm").symlink_to("../secret")
    with raises_code("symlink_outside_project"):
        find_model(tmp_path / "project", ProjectConfig(app=APP))


@pytest.mark.parametrize("wasm", ["", ".", "model.slm/a.wasm", "model.slm.manifest", "/index.html"])
def test_empty_or_overlapping_wasm_path_is_rejected(wasm):
    with pytest.raises(ValueError, match=r"is empty|three different files"):
        AppConfig(wasm=wasm, model="model.slm")
