"""Selection of the served files of a git project."""

import hashlib
import os
import shutil
import tomllib

import pytest

from gate_action.execution.build.snapshot import (
    find_prebuilt_module,
    list_model_files,
    list_page_files,
    store_files,
)
from gate_action.pipeline.onboarding.scaffolding import render_starter_files
from gate_action.system.lfs import format_pointer
from gate_core.errors import SubjectError, UsageError
from tests.gate_action.execution.build.projects import (
    CONFIG,
    PAGE_FILES,
    commit_files,
    list_served,
    list_uncommitted,
    read_source,
    run_git,
    write_files,
    write_project,
)
from tests.support import raises_code

UNTRACKED_FILES = {"web/deploy-secrets.txt": "", "web/js/notes.txt": "", "web/dist/bundle.js": ""}


def test_ignored_and_untracked_files_are_omitted(project):
    write_files(project, UNTRACKED_FILES)
    (project / "web/outside").symlink_to(project.parent)
    assert (list_served(project), list_uncommitted(project)) == (PAGE_FILES, set())
    names = [
        "js/notes.txt",
        "dist/bundle.js",
        "index.html",
        "absent.js",
        "../.gitignore",
        f"{project}/.gitignore",
    ]
    assert list(filter(read_source(project).is_omitted, names)) == names[:2]


def test_declared_outputs_are_served_and_clean(project):
    write_files(project, UNTRACKED_FILES | {"web/dist/.env": "", "web/dist/other.js": ""})
    assert list_served(project, project / "web/dist/bundle.js") == {*PAGE_FILES, "dist/bundle.js"}
    assert list_uncommitted(project, project / "web/dist/bundle.js") == set()
    write_files(project, {"eval-gate.toml": CONFIG + '[build]\noutputs = ["web/dist"]'})
    assert list_served(project) == {*PAGE_FILES, "dist/bundle.js", "dist/other.js"}
    assert list_uncommitted(project) == {"eval-gate.toml"}
    run_git(project, "commit", "--all", "--message", "Declare")
    assert list_uncommitted(project) == set()


@pytest.mark.parametrize("patterns", ["dist/", "dist/*\n!dist/.gitkeep"])
def test_ignored_root_is_served_but_uncommitted_until_declared(project, patterns):
    config = CONFIG.replace('"web"', '"dist"')
    commit_files(project, {"eval-gate.toml": config, ".gitignore": patterns, "dist/.gitkeep": ""})
    write_files(project, {"dist/index.html": "", "dist/assets/app.js": ""})
    assert list_served(project) == {"index.html", "assets/app.js"}
    assert list_uncommitted(project) == {"dist/index.html", "dist/assets/app.js"}
    assert list_uncommitted(project, project / "dist") == set()
    commit_files(project, {"eval-gate.toml": config + '[build]\noutputs = ["dist"]'})
    assert (list_served(project), list_uncommitted(project)) == ({"index.html", "assets/app.js"}, set())


def test_root_with_individually_ignored_files_is_not_an_output(project):
    run_git(project, "rm", "-r", "--cached", "web")
    commit_files(project, {".gitignore": "web/*.html\nweb/**/*.js\n*secrets*", "web/deploy-secrets.txt": ""})
    with raises_code("page_untracked"):
        list_served(project)


@pytest.mark.parametrize(("patterns", "outputs"), [("web/", ["web"]), ("web/*", ["web"]), ("*.html", None)])
def test_init_declares_only_ignored_root_as_output(source_app, patterns, outputs):
    (source_app.path / "eval-gate.toml").unlink()
    commit_files(source_app.path, {".gitignore": patterns})
    config_text = render_starter_files(source_app.path, None)[source_app.path / "eval-gate.toml"]
    assert tomllib.loads(config_text)["build"].get("outputs") == outputs


def test_git_directory_is_never_served(project):
    config = CONFIG.replace('"web"', '"."') + 'page = "web/index.html"\n[build]\noutputs = ["."]'
    commit_files(project, {"eval-gate.toml": config})
    assert list_served(project) == {f"web/{name}" for name in PAGE_FILES}
    (project / "notes.txt").symlink_to(".git/config")
    with raises_code("symlink_to_excluded_file"):
        list_served(project)


def test_ignored_page_does_not_make_a_tracked_root_an_output(project):
    run_git(project, "rm", "--cached", "web/index.html")
    commit_files(project, {".gitignore": "index.html"})
    with raises_code("page_untracked"):
        list_served(project)


def test_project_before_first_add_omits_ignored_files(tmp_path):
    write_files(write_project(tmp_path), UNTRACKED_FILES)
    run_git(tmp_path, "init")
    assert (list_served(tmp_path), read_source(tmp_path).commit) == ({*PAGE_FILES, "js/notes.txt"}, None)
    assert "web/index.html" in list_uncommitted(tmp_path)


def test_project_in_ignored_directory_has_no_commit(project):
    nested = write_project(project / "dist" / "example")
    assert (list_served(nested), read_source(nested).commit) == (PAGE_FILES, None)


def test_project_in_subdirectory_of_linked_worktree(project, tmp_path):
    write_project(project / "apps" / "chat")
    commit_files(project)
    run_git(project, "worktree", "add", tmp_path / "linked")
    nested = tmp_path / "linked" / "apps" / "chat"
    write_files(nested, UNTRACKED_FILES | {"../../web/index.html": "of another project"})
    assert (list_served(nested), list_uncommitted(nested)) == (PAGE_FILES, set())
    assert read_source(nested).commit == run_git(project, "rev-parse", "HEAD")


def test_tracked_symlink_exposes_only_tracked_files(project):
    write_files(project, {"secret.txt": "", "shared/a.js": "", "shared/secret.js": ""})
    for name, target in {"notes.txt": "../secret.txt", "lib": "../shared", "b.js": "../secret-link"}.items():
        (project / "web" / name).symlink_to(target)
    (project / "secret-link").symlink_to("shared/a.js")
    commit_files(project)
    assert (list_served(project), list_uncommitted(project)) == ({*PAGE_FILES, "lib/a.js"}, set())
    assert read_source(project).is_omitted("notes.txt")


def test_submodule_serves_its_tracked_files_at_the_pinned_commit(project, tmp_path):
    commit_files(tmp_path / "library", {"lib.js": ""})
    run_git(project, "submodule", "add", tmp_path / "library", "web/lib")
    commit_files(project)
    write_files(project, {"web/lib/notes.txt": ""})
    assert (list_served(project), list_uncommitted(project)) == ({*PAGE_FILES, "lib/lib.js"}, set())
    write_files(project, {"web/lib/lib.js": "changed"})
    assert list_uncommitted(project) == {"web/lib/lib.js"}
    run_git(project / "web/lib", "commit", "--all", "--message", "Change")
    assert list_uncommitted(project) == {"web/lib/lib.js"}
    run_git(project, "submodule", "deinit", "--force", "web/lib")
    assert list_uncommitted(project) == {"web/lib"}


def test_lfs_content_is_clean_and_pointer_is_rejected(project, tmp_path):
    run_git(project, "lfs", "install", "--local")
    run_git(project, "lfs", "track", "*.png")
    commit_files(project, {"web/logo.png": "pixels"})
    assert list_uncommitted(project) == set()
    write_files(project, {"web/logo.png": "other"})
    assert list_uncommitted(project) == {"web/logo.png"}
    write_files(project, {"web/logo.png": run_git(project, "show", "HEAD:web/logo.png") + "\n"})
    with raises_code("lfs_object_missing") as raised:
        store_files(list_page_files(read_source(project)), tmp_path / "site")
    assert raised.type is UsageError


@pytest.mark.parametrize("name", ["index", "HEAD", "config"])
def test_corrupt_repository_is_an_error(project, name):
    (project / ".git" / name).write_text("[corrupt" * 10)
    with raises_code("git_failed"):
        list_served(project)


def test_git_is_required_only_in_a_repository(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    with raises_code("git_not_found"):
        list_served(project)
    shutil.rmtree(project / ".git")
    assert list_served(project) == PAGE_FILES


@pytest.mark.skipif(os.geteuid() != 0, reason="needs chown")
def test_repository_of_another_user_is_read(project):
    write_files(project, UNTRACKED_FILES)
    for path in (project, project / ".git"):
        os.chown(path, 12345, 12345)
    assert (list_served(project), list_uncommitted(project)) == (PAGE_FILES, set())


def test_git_runs_no_configured_program(project, tmp_path):
    commit_files(project, {".gitattributes": "*.js filter=a=b\n*.html filter=other\n"})
    marker = tmp_path / "executed"
    for key in ("core.fsmonitor", "filter.a=b.clean", "filter.other.process", "diff.external"):
        run_git(project, "config", key, f"touch {marker}; false")
    run_git(project, "config", "filter.other.required", "true")
    write_files(project, {f"web/{name}": f"/* {name}\n" for name in PAGE_FILES})
    assert list_uncommitted(project) == {f"web/{name}" for name in PAGE_FILES}
    assert not marker.exists()
    run_git(project, "hash-object", "web/js/app.js")
    assert marker.exists()


@pytest.fixture
def model_project(project):
    commit_files(project, {"eval-gate.toml": CONFIG + '[model]\npath = "new.slm"', "new.slm": "new"})
    return project


@pytest.mark.parametrize("suffix", ["", ".manifest"])
def test_model_conflict_names_both_files(model_project, suffix):
    commit_files(model_project, {f"web/model.slm{suffix}": "old", "new.slm.manifest": "new"})
    with raises_code("model_conflict") as raised:
        list_model_files(read_source(model_project))
    assert f"new.slm{suffix} " in raised.value.message
    assert f"web/model.slm{suffix}," in raised.value.message
    override = model_project / "new.slm"
    assert list_model_files(read_source(model_project), override)["model.slm"] == override


def test_untracked_equal_or_lfs_copy_is_no_model_conflict(model_project):
    expected = {"model.slm": model_project / "new.slm"}
    write_files(model_project, {"web/model.slm": "old", "web/model.slm.manifest": "old"})
    assert list_model_files(read_source(model_project)) == expected
    (model_project / "web/model.slm.manifest").unlink()
    for content in ("new", format_pointer(model_project / "new.slm").decode()):
        commit_files(model_project, {"web/model.slm": content})
        assert list_model_files(read_source(model_project)) == expected


def test_site_sidecar_is_served_with_a_model_that_has_none(model_project):
    commit_files(model_project, {"web/model.slm.manifest": ""})
    assert set(list_model_files(read_source(model_project))) == {"model.slm", "model.slm.manifest"}
    assert set(list_model_files(read_source(model_project), model_project / "new.slm")) == {"model.slm"}


def test_sidecar_symlink_to_ignored_file_is_rejected(model_project):
    (model_project / "new.slm.manifest").symlink_to("secret.txt")
    commit_files(model_project, {"secret.txt": ""})
    with raises_code("symlink_to_excluded_file"):
        list_model_files(read_source(model_project))


def test_downloaded_model_is_not_an_override(project, tmp_path):
    table = f'[model]\nurl = "http://127.0.0.1:1/m"\nsha256 = "{hashlib.sha256(b"new").hexdigest()}"'
    commit_files(project, {"eval-gate.toml": CONFIG + table, "web/model.slm": "old"})
    write_files(tmp_path, {"download.slm": "new", "other.slm": "other"})
    with raises_code("model_conflict"):
        list_model_files(read_source(project), tmp_path / "download.slm")
    assert list_model_files(read_source(project), tmp_path / "other.slm") == {
        "model.slm": tmp_path / "other.slm"
    }
    commit_files(project, {"web/model.slm": "new"})
    assert set(list_model_files(read_source(project), tmp_path / "download.slm")) == {"model.slm"}


@pytest.mark.parametrize(("override", "category"), [(None, SubjectError), ("absent.slm", UsageError)])
def test_missing_model_is_subject_error_unless_overridden(project, override, category):
    with raises_code("model_missing") as raised:
        list_model_files(read_source(project), override and project / override)
    assert raised.type is category


def test_run_omits_ignored_file_and_names_it_when_requested(app):
    app.append("web/app.js", 'fetch("extra.json");')
    commit_files(app.path, {".gitignore": "deploy-secrets.txt\nmodels/"})
    write_files(app.path, {"web/deploy-secrets.txt": "token", "web/extra.json": "{}"})
    run = app.run(*app.write_custom_cases("Hello."))
    assert run.violations == set(), run
    assert {"deploy-secrets.txt", "extra.json"}.isdisjoint(path.name for path in run.directory.rglob("*"))
    assert "web/extra.json, which is untracked and so not served; `git add` it" in run.stderr
    assert "deploy-secrets" not in run.stderr
    assert run.read_json("artifact-manifest.json")["build"]["uncommitted_changes"] is False


def test_run_exits_2_on_model_conflict(app):
    app.write("web/models/model.slm", "old weights")
    run = app.run()
    assert run.code == 2, run
    assert "models/model.slm from [model] differs from web/models/model.slm" in run.stderr


def test_run_exits_2_on_module_conflict(app):
    app.write("web/runtime/tinyrustlm.wasm", "old module")
    run = app.run()
    assert run.code == 2, run
    assert "runtime.wasm from [build] wasm differs from web/runtime/tinyrustlm.wasm" in run.stderr


def test_untracked_or_equal_site_module_is_no_conflict(project):
    commit_files(project, {"new.wasm": "new"})
    write_files(project, {"web/runtime.wasm": "old"})
    assert find_prebuilt_module(read_source(project), "new.wasm") == project / "new.wasm"
    commit_files(project, {"web/runtime.wasm": "new"})
    assert find_prebuilt_module(read_source(project), "new.wasm") == project / "new.wasm"
