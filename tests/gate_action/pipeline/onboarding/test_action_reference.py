"""The repository and ref that `init` writes into the workflow."""

import json

import pytest

from gate_action.pipeline.onboarding.action_reference import find_action_reference
from gate_action.pipeline.onboarding.scaffolding import WORKFLOW_PATH
from tests.gate_action.github.action.hosting import run_git
from tests.support import App, run_gate

COMMIT = "c" * 40


@pytest.fixture
def install_metadata(tmp_path, monkeypatch):
    """A function that writes `direct_url.json` of a distribution that is first on the import path."""
    directory = tmp_path / "site-packages" / "tinyrustlm_eval_gate-0.1.0.dist-info"
    directory.mkdir(parents=True)
    (directory / "METADATA").write_text("Name: tinyrustlm-eval-gate\nVersion: 0.1.0\n")
    monkeypatch.syspath_prepend(directory.parent)
    monkeypatch.setenv("PYTHONPATH", str(directory.parent))
    return lambda **origin: (directory / "direct_url.json").write_text(json.dumps(origin))


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("https://github.com/fork/gate", "fork/gate"),
        ("https://name:secret@github.com/fork/gate.rs.git/", "fork/gate.rs"),
        ("ssh://git@github.com/fork/gate.git", "fork/gate"),
        ("https://github.com.example/fork/gate", None),
        ("https://git.example/github.com/gate", None),
        ("file:///source/gate", None),
    ],
)
def test_git_url_installation_resolves_to_its_commit(install_metadata, url, repository):
    install_metadata(url=url, vcs_info={"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"})
    assert find_action_reference() == (repository and f"{repository}@{COMMIT}")


def test_clone_installation_resolves_to_its_remote(install_metadata, tmp_path):
    clone = tmp_path / "a clone"
    (clone / "vendored").mkdir(parents=True)
    run_git(clone, "init")
    run_git(clone, "commit", "--allow-empty", "--message", "Start")
    install_metadata(url=clone.as_uri(), dir_info={})
    assert find_action_reference() is None
    run_git(clone, "remote", "add", "origin", "git@github.com:fork/gate.git")
    assert find_action_reference() == f"fork/gate@{run_git(clone, 'rev-parse', 'HEAD')}"
    install_metadata(url=(clone / "vendored").as_uri(), dir_info={})
    assert find_action_reference() is None


def test_init_writes_no_workflow_without_an_action_reference(install_metadata, tmp_path):
    app = App(tmp_path)
    install_metadata(url="file:///gate.whl", archive_info={})
    run = run_gate("init", app.path)
    assert (run.code, "--action" in run.stderr, (app.path / WORKFLOW_PATH).exists()) == (0, True, False), run
    assert run_gate("init", app.path, "--action", "fork/gate@main\nrun: x").code == 2
    install_metadata(url="https://github.com/fork/gate", vcs_info={"vcs": "git", "commit_id": COMMIT})
    assert run_gate("init", app.path).code == 0
    assert f"- uses: fork/gate@{COMMIT}\n" in (app.path / WORKFLOW_PATH).read_text()
