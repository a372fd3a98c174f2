"""A pack whose history is missing or possibly incomplete is not treated as a new pack."""

import shutil
from itertools import count

import pytest

from gate_action.cli.registry import load_policy_and_registry
from gate_action.registry.git_store import GitStore
from gate_core.errors import InfrastructureError
from prompt_bank.case import FocusArea, Pool
from prompt_bank.packs.holdout_key import KEY_VARIABLE, HoldoutKey
from prompt_bank.packs.starter import make_pack
from tests.gate_action.registry.commands import run_command, save_packs
from tests.gate_action.registry.records import (
    build_registry_state,
    create_bare_repository,
    create_registration,
    digest_text,
    run_git,
)
from tests.prompt_bank.packs.samples import CUSTOM_FAMILY

POLICY = 'version = "1"\n' + "".join(
    f"[cases.{pool}]\n" + "".join(f"{area} = 1\n" for area in FocusArea)
    for pool in ("public_dev", "shadow", "sealed")
)
REF = "refs/heads/eval-registry"
KEY = HoldoutKey.generate()


@pytest.fixture(scope="module")
def packs():
    shadow = make_pack(Pool.SHADOW)
    return shadow, make_pack(Pool.SEALED, sibling=shadow)


@pytest.fixture
def project(tmp_path, packs, monkeypatch):
    """A project with new packs, registered in the default registry directory."""
    path = tmp_path / "project"
    path.mkdir()
    KEY.save(tmp_path / "key")
    monkeypatch.setenv(KEY_VARIABLE, str(tmp_path / "key"))
    write_policy(path)
    save_packs(path, packs, KEY)
    return path


@pytest.fixture
def candidate_sealer(build, tmp_path):
    """A function that seals a candidate and returns the error code, or `None` on success."""
    numbers = count(1)

    def seal_run(directory, *arguments, env=None):
        run_id = f"rc-{next(numbers)}"
        options = ("--mode", "release_candidate", "--run-id", run_id, "--out", tmp_path / run_id)
        result = run_command("plan", build, *options, *arguments, cwd=directory, env=env)
        assert result.code == (2 if result.error_code else 0), result
        assert (tmp_path / run_id).exists() == (result.code == 0)
        return result.error_code

    return seal_run


@pytest.fixture
def cache_resetter(tmp_path_factory, monkeypatch):
    return lambda: monkeypatch.setenv("EVAL_GATE_CACHE", str(tmp_path_factory.mktemp("cache")))


def write_policy(directory, registry_table=""):
    (directory / "eval-policy.toml").write_text(f"{POLICY}[registry]\n{registry_table}\n")


def register_packs(directory, *arguments):
    result = run_command("bank", "register", *arguments, cwd=directory)
    assert result.error_code or result.code == 0, result
    return result.error_code


def read_registry_state(directory):
    return load_policy_and_registry(None, directory)[1].read_state()


def list_reasons(directory):
    return [
        entry.event.reason
        for entry in read_registry_state(directory).entries
        if getattr(entry.event, "reason", None)
    ]


def commit_files(directory, *paths):
    run_git(directory, "init")
    run_git(directory, "add", "--force", *paths)
    run_git(directory, "commit", "--message", "Update")
    return run_git(directory, "rev-parse", "HEAD")


def move_to_remote(project, remote):
    write_policy(project, f'remote = "{remote}"')
    assert register_packs(project) is None


@pytest.mark.parametrize(
    "paths", [("eval-packs", "eval-policy.toml"), (".",)], ids=["untracked", "committed"]
)
def test_cloned_registry_raises_pack_not_registered(project, candidate_sealer, tmp_path, paths):
    commit_files(project, *paths)
    assert candidate_sealer(project) is None
    run_git(tmp_path, "clone", project, "clone")
    assert candidate_sealer(tmp_path / "clone") == "pack_not_registered"
    assert register_packs(tmp_path / "clone") == "pack_history_missing"
    assert candidate_sealer(project) is None


def test_copied_project_is_rejected_and_moved_project_is_accepted(
    project, candidate_sealer, tmp_path, cache_resetter
):
    copy = shutil.copytree(project, tmp_path / "copy")
    assert candidate_sealer(copy) == "pack_not_registered"
    assert "registered elsewhere" in run_command("registry", "list", cwd=copy).stdout
    moved = project.rename(tmp_path / "moved")
    (moved / "eval-registry").rename(moved / "records")
    write_policy(moved, 'folder = "records"')
    cache_resetter()
    assert candidate_sealer(moved) is None


def test_backup_restored_to_same_path_is_rejected(project, candidate_sealer, tmp_path, cache_resetter):
    backup = shutil.copytree(project / "eval-registry", tmp_path / "backup")
    assert candidate_sealer(project) is None
    shutil.rmtree(project / "eval-registry")
    shutil.copytree(backup, project / "eval-registry")
    cache_resetter()
    assert candidate_sealer(project) == "pack_not_registered"


def test_older_checkout_raises_registry_truncated_until_restored(project, candidate_sealer, cache_resetter):
    older_commit = commit_files(project, ".")
    assert candidate_sealer(project) is None
    latest_commit = commit_files(project, ".")
    run_git(project, "checkout", older_commit)
    cache_resetter()
    assert candidate_sealer(project) == "registry_truncated"
    run_git(project, "checkout", latest_commit)
    assert candidate_sealer(project) is None


@pytest.mark.parametrize("has_cache", [True, False])
@pytest.mark.parametrize("store", ["directory", "git"])
def test_deleted_registry_requires_reason_to_register(
    project, candidate_sealer, remote, cache_resetter, store, has_cache
):
    if store == "git":
        move_to_remote(project, remote)
    assert candidate_sealer(project) is None
    if store == "git":
        run_git(remote, "update-ref", "-d", REF)
    else:
        shutil.rmtree(project / "eval-registry")
    if not has_cache:
        cache_resetter()
    assert candidate_sealer(project) == ("registry_truncated" if has_cache else "pack_not_registered")
    assert register_packs(project) == ("registry_truncated" if has_cache else "pack_history_missing")
    assert register_packs(project, "--reason", " ") == "option_invalid"
    for _ in range(2):
        assert register_packs(project, "--reason", "Deleted by mistake") is None
    assert list_reasons(project) == ["Deleted by mistake"]
    assert run_command("registry", "list", cwd=project).stdout.count("history incomplete") == 2
    assert candidate_sealer(project) is None


def test_truncated_registry_records_reason_for_registered_packs(project, candidate_sealer):
    entries = project / "eval-registry/entries.jsonl"
    prefix = entries.read_bytes()
    assert candidate_sealer(project) is None
    entries.write_bytes(prefix)
    assert register_packs(project, "--reason", "Reverted") is None
    assert list_reasons(project) == ["Reverted"]
    assert candidate_sealer(project) is None


def test_other_policy_directory_raises_pack_not_registered(project, candidate_sealer, tmp_path):
    other = shutil.copytree(project, tmp_path / "other", ignore=shutil.ignore_patterns("eval-registry"))
    assert candidate_sealer(project, "--policy", other / "eval-policy.toml") == "pack_not_registered"


@pytest.mark.parametrize("table", ['folder = "../elsewhere"', 'remote = "../remote.git"'])
@pytest.mark.usefixtures("remote")
def test_register_moves_history_to_new_location(project, candidate_sealer, table):
    assert candidate_sealer(project) is None
    write_policy(project, table)
    assert candidate_sealer(project) == "pack_not_registered"
    assert register_packs(project) is None
    assert candidate_sealer(project) is None
    assert (list(read_registry_state(project).runs), list_reasons(project)) == (["rc-1", "rc-3"], [])
    write_policy(project)
    assert candidate_sealer(project) == "pack_not_registered"


def test_mirror_is_rejected_and_only_original_is_movable(project, candidate_sealer, remote, tmp_path):
    move_to_remote(project, remote)
    run_git(tmp_path, "clone", "--mirror", remote, "mirror.git")
    write_policy(project, 'remote = "../mirror.git"')
    assert candidate_sealer(project) == "pack_not_registered"
    write_policy(project, f'remote = "{create_bare_repository(tmp_path / "new.git")}"')
    assert register_packs(project, "--from", tmp_path / "mirror.git") == "registry_not_movable"
    assert register_packs(project, "--from", remote) is None
    assert candidate_sealer(project) is None


@pytest.mark.parametrize("failing_push", [1, 2])
def test_interrupted_move_succeeds_on_retry(project, candidate_sealer, remote, monkeypatch, failing_push):
    append_line, push_numbers = GitStore.append_line, count(1)

    def append_or_fail(store, line):
        if next(push_numbers) == failing_push:
            raise InfrastructureError("registry_unreachable", "connection lost")
        return append_line(store, line)

    monkeypatch.setattr(GitStore, "append_line", append_or_fail)
    write_policy(project, f'remote = "{remote}"')
    assert register_packs(project) == "registry_unreachable"
    assert candidate_sealer(project) == "pack_not_registered"
    assert register_packs(project) is None
    assert candidate_sealer(project) is None
    assert list_reasons(project) == []


def test_fresh_runner_uses_registry_of_origin(project, candidate_sealer, remote, tmp_path, cache_resetter):
    commit_files(project, "eval-packs")
    run_git(project, "remote", "add", "origin", remote)
    move_to_remote(project, "origin")
    commit_files(project, "eval-policy.toml")
    run_git(tmp_path, "clone", project, "runner")
    job_environment = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_SERVER_URL": f"file://{tmp_path}",
        "GITHUB_REPOSITORY": remote.name,
    }
    cache_resetter()
    assert candidate_sealer(tmp_path / "runner", env=job_environment) is None
    run_git(remote, "update-ref", "-d", REF)
    cache_resetter()
    assert candidate_sealer(tmp_path / "runner", env=job_environment) == "pack_not_registered"


def test_adding_family_preserves_registration_state(project, candidate_sealer, tmp_path):
    (tmp_path / "families/sealed").mkdir(parents=True)
    (tmp_path / "families/sealed/own.toml").write_text(CUSTOM_FAMILY)
    for pool in ("shadow", "sealed"):  # Unlike the fixture's packs, these always pass `bank check`.
        (project / f"eval-packs/{pool}.age").unlink()
    assert run_command("bank", "new", cwd=project).code == 0
    assert run_command("bank", "add", "--families", tmp_path / "families", cwd=project).code == 0
    assert candidate_sealer(project) is None
    assert candidate_sealer(shutil.copytree(project, tmp_path / "copy")) == "pack_not_registered"


def test_rotation_in_copy_registers_only_new_pack(project, candidate_sealer, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    assert run_command("bank", "rotate", "--pool", "shadow", cwd=copy).code == 0
    assert candidate_sealer(copy) == "pack_not_registered"
    assert run_command("bank", "rotate", "--pool", "sealed", cwd=copy).code == 0
    assert candidate_sealer(copy) is None


def test_new_pack_with_families_registered_elsewhere_is_unregistered():
    state = build_registry_state(
        create_registration("sealed-1", location="elsewhere"),
        create_registration("sealed-2", families="sealed-1"),
        create_registration("sealed-3"),
    )
    assert not state.is_registered("sealed-2", digest_text("sealed-1"))
    assert state.is_registered("sealed-3", digest_text("sealed-3"))


def test_bank_new_writes_no_pack_if_registry_is_unreachable_and_succeeds_on_retry(project):
    shutil.rmtree(project / "eval-packs")
    shutil.rmtree(project / "eval-registry")
    assert register_packs(project) == "pack_missing"
    write_policy(project, 'remote = "gone.git"')
    assert run_command("bank", "new", cwd=project).error_code == "registry_unreachable"
    assert not (project / "eval-packs").exists()
    write_policy(project)
    assert run_command("bank", "new", cwd=project).code == 0
    assert [entry.event.kind for entry in read_registry_state(project).entries] == ["registration"]
