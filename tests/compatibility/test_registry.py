"""The registries that release 0.1.0 wrote."""

import json
import shutil

import pytest

from gate_action.cli.registry import load_policy_and_registry
from gate_action.formats.receipt import Receipt
from gate_action.formats.release_attempts import ATTEMPTS_FILE, AttemptHistory
from gate_action.pipeline.promotion.conditions import find_registry_rejection_reasons
from gate_action.storage.record_files import read_record
from tests.compatibility.stored_runs import V1, get_run_directory
from tests.gate_action.registry.commands import run_command
from tests.gate_action.registry.records import run_git
from tests.support import App, run_gate

STORED_LINES = (V1 / "registry" / "entries.jsonl").read_bytes().splitlines()


@pytest.fixture(scope="module")
def build(tmp_path_factory, example_wasm):
    app = App(tmp_path_factory.mktemp("built"), example_wasm)
    result = run_gate("build", app.path, "--out", app.path.parent / "build")
    assert result.code == 0, result
    return app.path.parent / "build"


@pytest.fixture
def audit_sealer(build, tmp_path_factory):
    """A function that seals a run with `pool` and returns the error code, or `None` on success."""

    def seal_run(project, pool="sealed"):
        output_directory = tmp_path_factory.mktemp("plan") / "plan"
        result = run_command(
            "plan", build, "--mode", "manual_audit", "--pool", pool, "--out", output_directory, cwd=project
        )
        assert result.error_code or result.code == 0, result
        return result.error_code

    return seal_run


def list_rejection_reasons(project, run_name):
    policy, registry = load_policy_and_registry(None, project)
    receipt = read_record(Receipt, get_run_directory(run_name).receipt)
    return list(find_registry_rejection_reasons(registry.read_state(), receipt, policy.registry))


def test_v1_directory_registry_loads_completely_and_is_not_modified(released_project):
    result = run_command("registry", "check", cwd=released_project)
    assert (result.code, "INTACT: 16 entries" in result.stdout) == (0, True), result
    assert result.stdout.split()[-1] == json.loads(STORED_LINES[-1])["sha256"]
    listing = run_command("registry", "list", cwd=released_project).stdout
    assert all(state in listing for state in ("pass, promoted", "incident open", "retired"))
    entries = run_command("registry", "show", "holdout", cwd=released_project).stdout.splitlines()
    assert entries[0].encode() in STORED_LINES[0]
    assert list_rejection_reasons(released_project, "holdout") == []
    assert (released_project / "registry/entries.jsonl").read_bytes().splitlines() == STORED_LINES


def test_v1_git_registry_loads_and_accepts_new_entries(released_project, audit_sealer):
    shutil.copy(V1 / "policies" / "release-git.toml", released_project / "eval-policy.toml")
    run_git(released_project, "clone", "--bare", V1 / "registry.bundle", "registry.git")
    assert "INTACT: 3 entries" in run_command("registry", "check", cwd=released_project).stdout
    assert audit_sealer(released_project) is None
    assert list_rejection_reasons(released_project, "holdout-git") == []


def test_edited_v1_entry_fails_registry_check(released_project):
    path = released_project / "registry/entries.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"decision":"pass"', b'"decision":"fail"', 1))
    assert run_command("registry", "check", cwd=released_project).code == 1


def test_pack_with_v1_history_is_registered_and_later_copy_is_rejected(
    released_project, audit_sealer, tmp_path
):
    assert audit_sealer(released_project) is None
    lines = (released_project / "registry/entries.jsonl").read_bytes().splitlines()
    assert lines[:16] == STORED_LINES
    assert {json.loads(line)["entry"]["format"] for line in lines[16:]} == {"evalRegistry.v2"}
    assert list_rejection_reasons(released_project, "holdout") == []
    copy = shutil.copytree(released_project, tmp_path / "copy")
    assert audit_sealer(copy) == "pack_not_registered"
    assert len(list_rejection_reasons(copy, "holdout")) == 1


def test_pack_without_v1_history_requires_reason(released_project, audit_sealer):
    assert audit_sealer(released_project, "shadow") == "pack_not_registered"
    assert run_command("bank", "register", "--reason", "Not used yet", cwd=released_project).code == 0
    assert audit_sealer(released_project, "shadow") is None
    assert run_command("registry", "list", cwd=released_project).stdout.count("history incomplete") == 1


def test_clone_of_committed_v1_registry_is_rejected(released_project, audit_sealer, tmp_path):
    assert run_command("registry", "check", cwd=released_project).code == 0
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Add the registry"]):
        run_git(released_project, *arguments)
    run_git(tmp_path, "clone", released_project, "clone")
    assert audit_sealer(tmp_path / "clone") == "pack_not_registered"
    # Neither that read nor a write makes the clone the original.
    assert run_command("bank", "rotate", "--pool", "shadow", cwd=tmp_path / "clone").code == 0
    assert audit_sealer(tmp_path / "clone") == "pack_not_registered"
    assert audit_sealer(released_project) is None


def test_v1_attempt_history_is_migrated():
    history = read_record(AttemptHistory, get_run_directory("promoted").path / ATTEMPTS_FILE)
    assert (history.promoted, history.attempts[0].run_id, history.history_gaps) == ("holdout", "holdout", ())
