import json
import stat

import pytest
from typer.testing import CliRunner

from gate_action.cli.app import app
from prompt_bank.packs.holdout_key import KEY_VARIABLE, require_key
from prompt_bank.packs.pack import open_pack
from prompt_bank.public_bank import load_public_families
from tests.prompt_bank.packs.samples import CANARY, CUSTOM_FAMILY, reword_family
from tests.support import raises_code


def invoke_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    return tmp_path / "project"


@pytest.fixture
def created_packs(project, tmp_path, monkeypatch):
    result = invoke_cli("bank", "new")
    [key_file] = (tmp_path / "settings" / "eval-gate").iterdir()
    monkeypatch.setenv(KEY_VARIABLE, str(key_file))
    return result, key_file, project / "eval-packs" / "sealed.age"


@pytest.fixture
def families(tmp_path):
    (tmp_path / "families" / "sealed").mkdir(parents=True)
    (tmp_path / "families" / "sealed" / "own.toml").write_text(CUSTOM_FAMILY)
    return tmp_path / "families"


def test_new_creates_private_key_and_two_valid_packs(created_packs, project):
    result, key_file, _ = created_packs
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert key_file.read_text().strip() not in result.output
    assert f"export {KEY_VARIABLE}={key_file}" in result.stdout
    assert sorted(path.name for path in project.rglob("*") if path.is_file()) == [
        ".gitignore",
        "entries.jsonl",
        "sealed.age",
        "shadow.age",
    ]
    assert invoke_cli("bank", "check").exit_code == 0


def test_new_creates_only_missing_packs(created_packs):
    _, key_file, sealed = created_packs
    before = sealed.read_bytes()
    with raises_code("output_exists"):
        invoke_cli("bank", "new")
    sealed.with_name("shadow.age").unlink()
    invoke_cli("bank", "new")
    assert sealed.read_bytes() == before
    assert list(key_file.parent.iterdir()) == [key_file]
    assert open_pack(sealed.with_name("shadow.age"), require_key()).pool == "shadow"


def test_key_file_inside_repository_is_rejected(project):
    (project.parent / ".git").mkdir()
    with raises_code("secret_path_unsafe"):
        invoke_cli("bank", "new", "--key-file", "../key.txt")
    assert not list(project.iterdir())


def test_packs_are_written_to_policy_paths(project):
    (project / "eval-policy.toml").write_text('[holdouts]\nsealed = "private/s.age"\n')
    invoke_cli("bank", "new")
    assert (project / "private" / "s.age").is_file()


def test_custom_families_round_trip_through_add_and_export(created_packs, families, tmp_path):
    sealed = created_packs[2]
    before = open_pack(sealed, require_key())
    assert invoke_cli("bank", "add", "--families", families).exit_code == 0
    after = open_pack(sealed, require_key())
    assert (after.secret, after.rotation_id) == (before.secret, before.rotation_id)
    invoke_cli("bank", "export", "--out", tmp_path / "out")
    assert (tmp_path / "out" / "sealed" / f"{CANARY}-id.toml").read_text() == CUSTOM_FAMILY
    assert len(list((tmp_path / "out" / "sealed").iterdir())) == len(before.families) + 1
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o700


def test_packs_with_missing_area_are_not_written(project, families, tmp_path):
    result = invoke_cli("bank", "new", "--families", families, "--no-starter")
    assert result.exit_code == 1
    assert "no rewriting family" in result.stdout
    assert not list(project.iterdir())
    assert not (tmp_path / "settings").exists()


def test_families_without_pool_directory_are_rejected(project, families):
    with raises_code("pool_directory_missing"):
        invoke_cli("bank", "new", project, "--families", families / "sealed")


def test_check_detects_reworded_public_family_and_hides_ids_in_ci(created_packs, monkeypatch):
    sealed, key = created_packs[2], require_key()
    pack, public = open_pack(sealed, key), load_public_families()[-1]
    sealed.write_bytes(
        pack.replace_families([*pack.families, reword_family(public, interval=5)]).encrypt(key)
    )
    monkeypatch.setenv("CI", "true")
    result = invoke_cli("bank", "check")
    assert result.exit_code == 1
    assert "sealed family 21: wording overlaps with a public family" in result.stdout
    assert "all-my-own" not in result.output
    assert public.id not in result.output


@pytest.mark.usefixtures("created_packs")
def test_holdout_cases_require_key_and_non_ci_environment(monkeypatch, tmp_path):
    output = invoke_cli("cases", "--pool", "sealed", "--seed", 3).stdout
    assert len({json.loads(line)["focus_area"] for line in output.splitlines()}) == 10
    assert output == invoke_cli("cases", "--pool", "Sealed", "--seed", 3).stdout
    assert output != invoke_cli("cases", "--pool", "sealed", "--seed", 4).stdout
    monkeypatch.delenv(KEY_VARIABLE)
    with raises_code("holdout_key_missing") as raised:
        invoke_cli("cases", "--pool", "sealed")
    assert KEY_VARIABLE in raised.value.message
    monkeypatch.setenv("CI", "true")
    for command in (("cases", "--pool", "shadow"), ("bank", "export", "--out", tmp_path / "out")):
        with raises_code("holdout_in_ci"):
            invoke_cli(*command)
