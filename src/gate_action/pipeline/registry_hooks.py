"""Registry reads and writes of each stage. A run without holdouts never accesses the registry."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from gate_action.formats.environment import BrowserName
from gate_action.formats.receipt import Receipt
from gate_action.formats.registry_entries import Exposure, Sealing
from gate_action.formats.run_markers import POINTER_FILE, RegistryPointer
from gate_action.formats.slots import Plan
from gate_action.formats.violations import Code
from gate_action.judge.verdict import RunState
from gate_action.pipeline.seal import RunConfig
from gate_action.registry.acceptance import accept_evaluation_run, format_evaluator_version
from gate_action.registry.fingerprints import Fingerprinter, draw_unused_cases
from gate_action.registry.incidents import build_quarantine
from gate_action.registry.pack_expiry import PackNames, check_pack_expiry, get_used_prompts
from gate_action.registry.registration import bind_version_1_history, get_pack_names, require_registered_packs
from gate_action.registry.repository import Registry, open_registry
from gate_action.registry.state import RecordedRun, RegistryState
from gate_action.storage.holdouts import DecryptedPacks
from gate_action.storage.record_files import read_record, write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_core.errors import UsageError
from prompt_bank.case import Pool


def apply_registry_state(config: RunConfig, policy_directory: Path, warn: Callable[[str], None]) -> RunConfig:
    """Run the checks of `record_sealing` before the build, and add the registry state to `config`."""
    if not (packs := config.holdouts):
        return config
    rules = config.policy.registry
    registry = open_registry(rules, policy_directory)
    if os.environ.get("CI") and not (rules.remote or rules.directory):
        warn(f"warning: registry {registry.store.name} may be deleted with this job; set [registry] remote")
    state, now, pack_names = registry.read_state(), registry.clock(), _get_open_pack_names(packs)
    state.require_unused_run_id(config.run_id)
    require_registered_packs(state, pack_names, registry.store.name)
    for warning in check_pack_expiry(state, pack_names, rules, now):
        warn(f"warning: {warning}")
    used_prompts, fingerprinter = get_used_prompts(state, rules, now), Fingerprinter(packs.key)
    generator = partial(
        draw_unused_cases, is_used=lambda prompt: fingerprinter.hash_prompt(prompt) in used_prompts
    )
    return replace(
        config,
        holdouts=replace(packs, case_generator=generator),
        known_policy_numbers=state.policy_numbers.get(config.policy.version),
        registry_head=state.head,
    )


def record_sealing(config: RunConfig, plan: Plan, directory: RunDirectory, policy_directory: Path) -> None:
    if not (packs := config.holdouts):
        return
    manifest, rules, pack_names = plan.manifest, config.policy.registry, _get_open_pack_names(packs)
    registry, sealing = open_registry(rules, policy_directory), _build_sealing(plan, packs)

    def build_event(state: RegistryState) -> Sealing | None:
        if (run := state.runs.get(sealing.run_id)) and run.sealing.manifest_sha256 == plan.manifest_sha256:
            return None
        require_registered_packs(state, pack_names, registry.store.name)
        check_pack_expiry(state, pack_names, rules, registry.clock())
        policy_numbers = state.policy_numbers.get(sealing.policy_version, sealing.policy_numbers)
        if not manifest.known_policy_numbers and policy_numbers != sealing.policy_numbers:
            raise UsageError(
                "policy_version_conflict",
                f"a concurrent run registered policy version {sealing.policy_version} with other numbers; set a new version",
            )
        if not get_used_prompts(state, rules, registry.clock()).isdisjoint(sealing.prompts):
            raise UsageError(
                "prompt_already_drawn", "a concurrent run used one of these sealed prompts; run again"
            )
        return sealing

    write_record(
        directory.path / POINTER_FILE, RegistryPointer(policy_directory=str(policy_directory.resolve()))
    )
    bind_version_1_history(registry)
    registry.update(build_event, manifest.registry_head)


def require_sealed(plan: Plan, directory: RunDirectory) -> None:
    if plan.manifest.seeds.packs:
        get_recorded_run(open_run_registry(plan, directory).read_state(plan.manifest.registry_head), plan)


def record_outcome(result: RunResult) -> None:
    plan, directory, verdict = result.plan, result.directory, result.verdict
    if not plan.manifest.seeds.packs:
        return
    if verdict.state is RunState.INVALID:
        codes = {violation.code for violation in verdict.violations}
        _record_quarantine(open_run_registry(plan, directory), plan, codes)
    elif directory.receipt.exists():
        receipt = read_record(Receipt, directory.receipt)
        # A receipt is valid only after the registry accepts it.
        directory.receipt.unlink()
        registry, reviewed = open_run_registry(plan, directory), result.report.aggregates.was_reviewed
        accept_evaluation_run(registry, plan.manifest, verdict, receipt, reviewed=reviewed)
        write_record(directory.receipt, receipt)


def record_replay(  # noqa: PLR0913
    plan: Plan,
    directory: RunDirectory,
    *,
    browser: BrowserName,
    matched: bool,
    violations: Iterable[Code] = (),
    document: bytes,
) -> None:
    if not plan.manifest.seeds.packs:
        return
    registry = open_run_registry(plan, directory)
    _record_quarantine(registry, plan, set(violations))
    registry.attach_document(plan.manifest.run_id, "replay", document, browser=browser, matched=matched)


def open_run_registry(plan: Plan, directory: RunDirectory) -> Registry:
    """Open the registry relative to the recorded policy directory or, if that is missing, the working directory."""
    pointer = directory.path / POINTER_FILE
    policy_directory = (
        Path(read_record(RegistryPointer, pointer).policy_directory) if pointer.exists() else Path()
    )
    return open_registry(
        plan.manifest.policy.registry, policy_directory if policy_directory.is_dir() else Path()
    )


def get_recorded_run(state: RegistryState, plan: Plan) -> RecordedRun:
    run = state.runs.get(plan.manifest.run_id)
    if not run or run.sealing.manifest_sha256 != plan.manifest_sha256:
        raise UsageError(
            "run_not_registered",
            f"the registry has no entry for run {plan.manifest.run_id} with this manifest; "
            "change to the directory of the run's policy, or start a new run",
        )
    return run


def _record_quarantine(registry: Registry, plan: Plan, codes: set[Code]) -> None:
    registry.update(
        lambda state: build_quarantine(get_recorded_run(state, plan), codes), plan.manifest.registry_head
    )


def _get_open_pack_names(packs: DecryptedPacks) -> PackNames:
    return get_pack_names(packs.packs.values(), packs.key)


def _build_sealing(plan: Plan, packs: DecryptedPacks) -> Sealing:
    manifest, fingerprinter = plan.manifest, Fingerprinter(packs.key)
    prompts = {slot.plaintext_case.prompt for slot in plan.slots.values() if slot.pool is Pool.SEALED}
    return Sealing(
        run_id=manifest.run_id,
        mode=manifest.mode,
        browser=manifest.execution.browser,
        manifest_sha256=plan.manifest_sha256,
        subject_sha256=manifest.subject.sha256,
        content_sha256=plan.artifacts.content_sha256,
        git_commit=plan.artifacts.build.git_commit,
        policy_version=manifest.policy.version,
        policy_numbers=manifest.known_policy_numbers or manifest.policy_numbers_sha256,
        date_bucket=manifest.seeds.date_bucket,
        membership_root=manifest.dataset.membership_root,
        slot_count=manifest.dataset.slot_count,
        evaluator=format_evaluator_version(manifest.harness),
        packs={
            pool: Exposure(
                rotation_id=rotation_id,
                families=families,
                seed_commitment=manifest.seeds.packs[pool].seed_commitment,
            )
            for pool, (rotation_id, families) in _get_open_pack_names(packs).items()
        },
        prompts=tuple(sorted(map(fingerprinter.hash_prompt, prompts))),
    )
