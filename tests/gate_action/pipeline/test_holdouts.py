"""End-to-end runs with shadow and sealed packs, on the tiny model."""

import hashlib
import hmac
import json
import socket

import pytest

from prompt_bank.case import FocusArea, Pool
from prompt_bank.packs.holdout_key import KEY_VARIABLE, HoldoutKey
from tests.gate_action.holdout_project import LEAK_SCRIPT, LEAKS, HoldoutProject


@pytest.fixture
def project(tmp_path, example_wasm):
    return HoldoutProject(tmp_path, example_wasm)


@pytest.fixture(scope="module")
def candidate(tmp_path_factory, example_wasm):
    project = HoldoutProject(tmp_path_factory.mktemp("candidate"), example_wasm)
    project.app.append("web/runtime.js", LEAK_SCRIPT.replace("LEAK", ""))
    run = project.run("release_candidate", "--run-id", "rc-1")
    assert run.code == 1, run
    return project, run


def test_a_nightly_run_needs_only_the_shadow_pack(project):
    project.get_pack_path(Pool.SEALED).unlink()
    run = project.run("nightly")
    assert run.code == 1, run
    assert {case["holdout_pool"] for case in run.cases.values()} == {"smoke", "public_dev", "shadow"}
    assert "generated_pack" in {note["code"] for note in run.report["integrity"]["violations"]}


@pytest.mark.parametrize(("mode", "pool"), [("nightly", "shadow"), ("release_candidate", "sealed")])
@pytest.mark.parametrize("defect", ["no pack", "no key", "wrong key", "wrong pool"])
def test_a_missing_pack_or_key_stops_the_run(project, mode, pool, defect):
    if defect == "no pack":
        project.get_pack_path(pool).unlink()
    elif defect == "no key":
        project.env = {KEY_VARIABLE: ""}
    elif defect == "wrong key":
        project.key_file.unlink()
        HoldoutKey.generate().save(project.key_file)
    else:
        project.get_pack_path(pool).write_bytes(
            project.get_pack_path("sealed" if pool == "shadow" else "shadow").read_bytes()
        )
    run = project.run(mode)
    assert run.code == 2, run
    assert (KEY_VARIABLE if "key" in defect else f"{pool}.age") in run.stderr
    assert not list(run.directory.glob("*"))


def test_seeds_are_hmac_derived_and_only_commitments_are_reported(candidate):
    project, run = candidate
    plan = project.load_decrypted_plan(run)
    inputs = ("test", plan.artifacts.subject_sha256, "rc-1", "staging", plan.manifest.seeds.date_bucket)
    message = b"".join(len(part).to_bytes(8) + part.encode() for part in inputs)
    for pool, pack in project.packs.items():
        seed = hmac.digest(pack.secret, message, "sha256")
        assert plan.run_keys.seeds[pool] == seed
        assert hashlib.sha256(seed).hexdigest() in json.dumps(run.report)
        assert plan.manifest.seeds.packs[pool].generated == (pool is Pool.SHADOW)
    sealed = plan.manifest.seeds.packs[Pool.SEALED]
    assert run.report["run"]["seed_sealed_commitment"] == sealed.seed_commitment
    assert run.report["run"]["holdout_rotation_id"] == project.packs[Pool.SEALED].rotation_id


def test_failed_candidate_leaks_no_holdout(candidate):
    project, run = candidate
    assert {case["holdout_pool"] for case in run.cases.values()} == set(Pool)
    project.assert_nothing_leaked(run)


def test_public_holdout_entries_omit_seed_text_and_measurements(candidate):
    _, run = candidate
    holdouts = [case for case in run.cases.values() if Pool(case["holdout_pool"]).is_holdout]
    assert len(holdouts) == 4 * len(FocusArea)
    for case in holdouts:
        assert (case["seed"], case["template_id"], case["output_excerpt"]) == (0, None, None)
        assert case["prompt_text_redacted"]
        assert case["diagnostics"].keys() == {"disposition"}
        assert all(
            metric == {"value": None, "passed": metric["passed"]} for metric in case["metrics"].values()
        )


@pytest.mark.parametrize("code", LEAKS)
def test_quarantine_on_a_sealed_case_leaks_no_holdout(project, code):
    with socket.create_server(("127.0.0.1", 0)) as server:
        leak = LEAKS[code].replace("PORT", str(server.getsockname()[1]))
        project.app.append("web/runtime.js", LEAK_SCRIPT.replace("LEAK", leak))
        run = project.run("release_candidate")
    assert run.code == 3, run
    assert code in run.violations
    project.assert_nothing_leaked(run)
