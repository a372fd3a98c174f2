import json
import shutil
from functools import partial

import pytest

from gate_action.formats.registry_entries import Retirement
from prompt_bank.case import Pool
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.packs.pack import open_pack
from prompt_bank.packs.starter import make_pack
from tests.gate_action.registry.commands import run_command, write_packs
from tests.gate_action.registry.records import (
    build_acceptance,
    build_quarantine,
    build_sealing,
    digest_text,
    record_events,
)


@pytest.fixture
def registry_command(tmp_path):
    return partial(run_command, "registry", cwd=tmp_path)


def test_list_and_show_print_runs_and_packs(registry_command, registry):
    assert "is empty" in registry_command("list").stdout
    record_events(
        registry,
        build_sealing("rc-1"),
        build_sealing("rc-2"),
        build_acceptance("rc-2", "fail"),
        build_quarantine("rc-1"),
    )
    rows = {row.split()[0]: row for row in registry_command("list").stdout.splitlines() if row}
    assert rows["rc-1"].endswith("quarantine (remote_request), incident open")
    assert rows["rc-2"].endswith("fail")
    assert rows["sealed-1"].split()[-3:] == ["2", "must", "rotate"]
    for name, numbers in {"rc-2": [2, 3], "sealed-1": [1, 2]}.items():
        assert [
            json.loads(line)["number"] for line in registry_command("show", name).stdout.splitlines()
        ] == numbers
    assert registry_command("show", "rc-3").code == 2


def test_check_exits_1_on_tampering(registry_command, registry, tmp_path):
    record_events(registry, build_sealing("a"), build_acceptance("a", "fail"))
    head = registry_command("check").stdout.split()[-1]
    assert registry_command("check", "--head", head.upper()).code == 0
    assert registry_command("check", "--head", digest_text("another")).code == 1
    path = tmp_path / "eval-registry" / "entries.jsonl"
    path.write_text(path.read_text().replace('"fail"', '"pass"'))
    failed = registry_command("check")
    assert (failed.code, "entry 2: line does not match its sha256" in failed.stdout) == (1, True)


def test_incident_closes_only_after_verified_rotation_and_retest(registry_command, registry):
    record_events(
        registry,
        build_sealing("early"),
        build_acceptance("early"),
        build_sealing("bad"),
        build_quarantine("bad"),
        build_sealing("later"),
    )

    def record_step(name, *options):
        return registry_command("incident", "bad", "--step", name, "--note", "::error::done\x1b[2J", *options)

    assert "was not quarantined" in registry_command("incident", "early").stderr
    assert "--note" in registry_command("incident", "bad", "--step", "fix").stderr
    assert "bank rotate --pool shadow" in record_step("rotate").stderr
    assert "--retest RUN_ID" in record_step("retest").stderr
    for run_id in ("early", "bad", "later"):
        assert "is not a valid retest" in record_step("retest", "--retest", run_id).stderr
    seeds = {run_id: digest_text(run_id) for run_id in ("early", "bad", "later")}
    for pool in ("shadow", "sealed"):
        record_events(
            registry, Retirement(pool=pool, rotation_id=f"{pool}-1", families=digest_text(pool), seeds=seeds)
        )
    record_events(registry, build_acceptance("later", "fail"))
    for name in ("contain", "Preserve", "classify", "fix", "rotate"):
        assert "incident open" in record_step(name).stdout
    closed = record_step("retest", "--retest", "later").stdout
    assert "incident closed" in closed
    assert "\x1b" not in closed


def test_rotating_custom_families_requires_different_families(tmp_path, registry):
    rotate_pack = partial(
        run_command, "bank", "rotate", cwd=tmp_path, env=write_packs(tmp_path, tmp_path / "key")
    )
    key, path = HoldoutKey.from_text((tmp_path / "key").read_text()), tmp_path / "eval-packs" / "sealed.age"
    (tmp_path / "eval-packs" / "shadow.age").unlink()
    first, second = (
        [type(family)(family.text.replace('id = "starter-', 'id = "own-'), "own") for family in families]
        for families in (open_pack(path, key).families, make_pack(Pool.SEALED).families)
    )
    path.write_bytes(make_pack(Pool.SEALED, first, starter=False).encrypt(key))
    assert "the same families" in rotate_pack("--pool", "sealed").stderr
    assert "use shadow or sealed" in rotate_pack("--pool", "smoke").stderr

    directory = tmp_path / "families" / "sealed"
    directory.mkdir(parents=True)
    (directory / f"{second[0].id}.toml").write_text(second[0].text, encoding="utf-8")
    assert "nothing was rotated" in rotate_pack("--pool", "sealed", "--families", directory.parent).stderr
    assert "no subdirectory shadow" in rotate_pack("--pool", "shadow", "--families", directory.parent).stderr
    assert [entry.event.kind for entry in registry.read_state().entries] == ["registration"]
    for family in second:
        (directory / f"{family.id}.toml").write_text(family.text, encoding="utf-8")
    result = rotate_pack("--pool", "Sealed", "--families", directory.parent)
    assert result.code == 0, result
    assert set(open_pack(path, key).family_files) == {family.text for family in second}
    [archive] = (path.parent / "retired").iterdir()
    assert registry.read_state().find_retirement(open_pack(archive, key).rotation_id)

    # The archive outlives a lost registry, so the retired families cannot return as a new pack.
    (tmp_path / "eval-policy.toml").write_text('[registry]\nfolder = "another"\n')
    shutil.rmtree(directory)
    directory.mkdir()
    for family in first:
        (directory / f"{family.id}.toml").write_text(family.text, encoding="utf-8")
    assert (
        rotate_pack("--pool", "sealed", "--families", directory.parent).error_code
        == "rotation_without_change"
    )
