"""The registry checks and entries of the plan and run stages."""

import hashlib
import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.pipeline import registry_hooks
from gate_action.registry.repository import open_registry
from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from prompt_bank.case import Pool
from tests.gate_action.policies import POLICY
from tests.gate_action.registry.commands import run_command, write_packs
from tests.gate_action.registry.records import (
    build_exposure,
    build_sealing,
    create_bare_repository,
    record_events,
)
from tests.support import App, run_gate


@pytest.fixture(scope="module")
def build(tmp_path_factory, example_wasm):
    app = App(tmp_path_factory.mktemp("built"), example_wasm)
    result = run_gate("build", app.path, "--out", app.path.parent / "build")
    assert result.code == 0, result
    return app.path.parent / "build"


@pytest.fixture
def registry(tmp_path):
    return open_registry(RegistryPolicy(), tmp_path)


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    """A function that runs a command in a directory with the policy and the packs."""
    (tmp_path / "eval-policy.toml").write_text(POLICY)
    for name, value in write_packs(tmp_path, tmp_path / "key").items():
        monkeypatch.setenv(name, value)
    return partial(run_command, cwd=tmp_path)


@pytest.fixture
def plan(run_cli, build):
    def seal_plan(run_id, mode="release_candidate"):
        return run_cli("plan", build, "--mode", mode, "--run-id", run_id, "--out", run_id)

    return seal_plan


def test_a_fourth_candidate_needs_a_rotation_which_discloses_the_seeds(plan, run_cli, tmp_path):
    remote = create_bare_repository(tmp_path / "remote.git")
    (tmp_path / "eval-policy.toml").write_text(f'{POLICY}[registry]\nremote = "remote.git"\n')
    assert run_cli("bank", "register").code == 0
    abandoned = [plan(f"rc-{number}") for number in (1, 2, 3)]
    assert [(run.code, "last exposure" in run.stderr) for run in abandoned] == [
        (0, False),
        (0, False),
        (0, True),
    ]
    fourth = plan("rc-4")
    assert fourth.code == 2
    assert not (tmp_path / "rc-4").exists()
    assert plan("night", "nightly").code == 0

    registry = open_registry(RegistryPolicy(remote=remote.name), tmp_path)
    plans = [load_plan(RunDirectory(tmp_path / f"rc-{number}")) for number in (1, 2, 3)]
    stored = b"".join(registry.store.read_lines()).decode()
    assert not any(
        seed.hex() in stored for sealed_plan in plans for seed in sealed_plan.run_keys.seeds.values()
    )

    rotated = run_cli(*re.search("`eval-gate (.*)`", fourth.stderr)[1].split())
    seeds = dict(re.findall(r"seed of (\S+): (\w+)", rotated.stdout))
    assert {run_id: hashlib.sha256(bytes.fromhex(seed)).hexdigest() for run_id, seed in seeds.items()} == {
        sealed_plan.manifest.run_id: sealed_plan.manifest.seeds.packs[Pool.SEALED].seed_commitment
        for sealed_plan in plans
    }
    assert "commitments: 3" in run_cli("registry", "check").stdout
    assert plan("rc-4").code == 0
    assert "already sealed" in plan("rc-1").stderr

    prompts = [
        slot.case.prompt
        for sealed_plan in plans
        for slot in sealed_plan.slots.values()
        if slot.pool is Pool.SEALED
    ]
    assert not any(
        prompt[:20] in stored or hashlib.sha256(prompt.encode()).hexdigest()[:16] in stored
        for prompt in prompts
    )
    assert not open_registry(RegistryPolicy(), tmp_path).read_state().runs


def backdate_sealing(registry, days, monkeypatch, tmp_path, **changes):
    """Rewrite the registry so that its only run was sealed `days` days ago."""
    registration, entry = registry.read_state().entries
    shutil.rmtree(tmp_path / "eval-registry")
    monkeypatch.setenv("EVAL_GATE_CACHE", str(tmp_path / f"cache-{days}"))
    record_events(
        registry, registration.event.model_copy(update={"location": registry.store.create_location()})
    )
    sealed_at = datetime.now(UTC) - timedelta(days=days)
    record_events(replace(registry, clock=lambda: sealed_at), entry.event.model_copy(update=changes))


def test_expired_pack_is_rejected_before_the_build(plan, registry, app, tmp_path, monkeypatch):
    assert plan("rc-1").code == 0
    backdate_sealing(registry, 31, monkeypatch, tmp_path)
    run = app.run("--mode", "release_candidate", "--policy", tmp_path / "eval-policy.toml")
    assert run.code == 2
    for line, pool in zip(run.stderr.splitlines(), ("shadow", "sealed"), strict=True):
        assert line.endswith(f"30 days; replace it with `eval-gate bank rotate --pool {pool}`")
    assert not run.directory.exists()

    backdate_sealing(registry, 24, monkeypatch, tmp_path)
    warned = plan("rc-2")
    assert (warned.code, warned.stderr.count("expires on")) == (0, 2)


def test_a_sealed_prompt_is_not_drawn_again(plan, registry, tmp_path, monkeypatch):
    def read_sealed_prompts():
        slots = load_plan(RunDirectory(tmp_path / "rc")).slots.values()
        return {slot.case.prompt for slot in slots if slot.pool is Pool.SEALED}

    # The same run id on the same day has the same seed, and so would draw the same prompts.
    assert plan("rc").code == 0
    first = read_sealed_prompts()
    shutil.rmtree(tmp_path / "rc")
    backdate_sealing(registry, 179, monkeypatch, tmp_path, run_id="earlier", packs={})
    assert plan("rc").code == 0
    assert first.isdisjoint(read_sealed_prompts())


def test_concurrent_use_of_the_last_exposure_leaves_no_plan(plan, registry, tmp_path, monkeypatch):
    (tmp_path / "eval-policy.toml").write_text(f"{POLICY}[registry]\nsealed-exposures = 1\n")
    record_sealing = registry_hooks.record_sealing

    def record_after_concurrent_run(config, *arguments):
        pack = build_exposure(config.holdouts.packs[Pool.SEALED].rotation_id)
        record_events(registry, build_sealing("rival", packs={"sealed": pack}))
        record_sealing(config, *arguments)

    monkeypatch.setattr(registry_hooks, "record_sealing", record_after_concurrent_run)
    assert "has had 1 exposures" in plan("late").stderr
    assert list(registry.read_state().runs) == ["rival"]
    assert not (tmp_path / "late").exists()


def test_changed_numbers_under_one_version_are_quarantined(plan, run_cli, registry, tmp_path):
    assert plan("first", "nightly").code == 0
    (tmp_path / "eval-policy.toml").write_text(f"{POLICY}[thresholds]\noverall = 1\n")
    assert plan("weakened", "nightly").code == 0
    assert run_gate("run", "--plan", "weakened", "--out", "run", cwd=tmp_path).code == 3
    assert "quarantine (policy_weakened), incident open" in run_cli("registry", "list").stdout
    assert len(registry.read_state().runs) == 2


def test_a_run_without_holdouts_needs_no_registry(plan, tmp_path):
    (tmp_path / "eval-policy.toml").write_text(f'{POLICY}[registry]\nremote = "gone.git"\n')
    assert plan("pull", "pr").code == 0
    assert plan("night", "nightly").error_code == "registry_unreachable"
