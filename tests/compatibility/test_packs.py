"""The packs that release 0.1.0 wrote."""

import json

import pytest

from gate_core.errors import UsageError
from prompt_bank import family
from prompt_bank.case import FocusArea, Pool
from prompt_bank.draw import draw_cases
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.packs.pack import Pack, open_pack
from tests.compatibility.stored_runs import V1
from tests.gate_action.registry.commands import run_command
from tests.prompt_bank.packs.samples import CUSTOM_FAMILY

KEY = HoldoutKey.from_text((V1 / "keys" / "holdout.key").read_text())


@pytest.mark.parametrize("name", ["sealed", "shadow", "retired/shadow-2027-01-08-3591b13a"])
def test_v1_pack_loads_completely_and_draws_every_area(name):
    path = V1 / "packs" / f"{name}.age"
    pack = open_pack(path, KEY)
    assert pack.model_dump(mode="json") == json.loads(KEY.decrypt(path.read_bytes()))
    cases = draw_cases(pack.families, pack.pool, b"seed", dict.fromkeys(FocusArea, 1))
    assert {case.focus_area for case in cases} == set(FocusArea)


def test_stricter_validator_blocks_drawing_but_not_export_or_rotation(
    released_project, tmp_path, monkeypatch
):
    path = released_project / "packs/sealed.age"
    stored = open_pack(path, KEY)
    pack = Pack(**stored.model_dump() | {"family_files": (*stored.family_files, CUSTOM_FAMILY)})
    path.write_bytes(pack.encrypt(KEY))
    parse_toml = family.parse_toml

    def parse_strictly(model, text, source):
        if text in pack.family_files:
            raise UsageError("value_invalid", "violates a rule that is newer than the pack")
        return parse_toml(model, text, source)

    monkeypatch.setattr(family, "parse_toml", parse_strictly)
    assert run_command("cases", "--pool", "sealed", cwd=released_project).error_code == "family_invalid"
    check_result = run_command("bank", "check", cwd=released_project)
    assert (check_result.code, check_result.stdout.count("cannot be drawn")) == (1, 21), check_result
    assert run_command("bank", "export", "--out", tmp_path / "export", cwd=released_project).code == 0
    assert {file.read_text() for file in (tmp_path / "export/sealed").iterdir()} == set(pack.family_files)

    rotate_result = run_command("bank", "rotate", "--pool", "sealed", cwd=released_project)
    assert (rotate_result.code, "seed of holdout:" in rotate_result.stdout) == (0, True), rotate_result
    assert [custom_family.text for custom_family in open_pack(path, KEY, Pool.SEALED).custom_families] == [
        CUSTOM_FAMILY
    ]
