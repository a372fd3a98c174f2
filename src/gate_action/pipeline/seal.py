"""Generate a run's cases and seal its manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.baseline import Baseline, BaselineStatus
from gate_action.formats.digests import compute_root_digest, digest_json
from gate_action.formats.environment import BrowserName
from gate_action.formats.manifest import Dataset, Execution, ReproducibilityClass, RunManifest, Seeds, Subject
from gate_action.formats.modes import Mode, select_deciding_pools
from gate_action.formats.policy import DEFAULT_VERSION, Policy
from gate_action.formats.profile import Probe
from gate_action.formats.slots import Plan, Slot
from gate_action.pipeline.baseline_run import BaselineRun
from gate_action.storage.holdouts import DecryptedPacks
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.filesystem import digest_file
from gate_action.system.hardware import get_current_hardware
from gate_action.system.harness import get_current_harness
from prompt_bank.case import Case, Pool
from prompt_bank.public_bank import build_smoke_cases, distribute_counts, draw_public_cases
from prompt_bank.seeds import compute_commitment, convert_int_to_seed, convert_seed_to_int, derive_public_seed


@dataclass(frozen=True)
class RunConfig:
    """The validated configuration of a run."""

    run_id: str
    nonce: str
    mode: Mode
    pools: tuple[Pool, ...]
    policy: Policy
    browser: BrowserName
    holdouts: DecryptedPacks | None = None
    custom_cases: Sequence[Case] = ()
    known_policy_numbers: str | None = None
    registry_head: str | None = None
    policy_directory: Path = Path()
    base: BaselineRun | None = None
    baseline_status: BaselineStatus | None = None
    """The reason that `base` is None, if the caller supplied one."""
    acceptances: Path | None = None
    """The directory of signed regression acceptances."""

    @property
    def has_mutated_cases(self) -> bool:
        return self.mode is Mode.RELEASE_CANDIDATE or self.policy.weights_check.waived


def seal_plan(
    config: RunConfig,
    artifacts: ArtifactManifest,
    probe: Probe,
    directory: RunDirectory,
    baseline: Baseline | None = None,
) -> Plan:
    policy, now = config.policy, datetime.now(UTC)
    public_seed = convert_seed_to_int(
        derive_public_seed(policy.version, artifacts.subject_sha256, config.run_id, config.nonce)
    )
    if config.base and config.base.cases:
        public_seed = config.base.plan.manifest.seeds.public
    seeds = Seeds(
        nonce=config.nonce,
        public=public_seed,
        public_commitment=compute_commitment(convert_int_to_seed(public_seed)),
        date_bucket=now.date().isoformat(),
    )
    cases, run_keys = _iter_public_cases(config, convert_int_to_seed(public_seed)), None
    if packs := config.holdouts:
        run_keys = packs.create_run_keys(
            policy.version, artifacts.subject_sha256, config.run_id, config.mode.channel, seeds.date_bucket
        )
        seeds = seeds.model_copy(
            update={"packs": packs.build_references(run_keys), "wrapped_run_keys": run_keys.wrap(packs.key)}
        )
        cases = chain(
            cases, packs.generate_cases(run_keys, policy.cases, with_mutations=config.has_mutated_cases)
        )
    slots = [
        Slot.from_case(case, sample, probe.profile, run_keys)
        for case in cases
        for sample in range(policy.cases.samples)
    ]
    with directory.slots.open("wb") as file:
        file.writelines(slot.serialize(run_keys) for slot in slots)

    harness = get_current_harness()
    mutable = (f"image {harness.image}",) if harness.image and "sha256:" not in harness.image else ()
    known_numbers = (
        Policy().numbers_sha256 if policy.version == DEFAULT_VERSION else config.known_policy_numbers
    )
    declared: ReproducibilityClass = "EXACT" if policy.replay.exact else "EXACT_REQUEST_STATISTICAL_OUTPUT"
    manifest = RunManifest(
        run_id=config.run_id,
        mode=config.mode,
        sealed_at=now,
        subject=_build_subject(artifacts, probe, directory),
        probe=probe,
        dataset=_build_dataset(config, slots, directory),
        seeds=seeds,
        policy=policy,
        policy_sha256=policy.sha256,
        policy_numbers_sha256=policy.resolve_numbers_digest(known_numbers),
        known_policy_numbers=known_numbers,
        baseline=baseline,
        registry_head=config.registry_head,
        harness=harness,
        execution=Execution(
            browser=config.browser,
            hardware=get_current_hardware(),
            secrets=packs.secret_names if packs else (),
        ),
        mutable=mutable,
        reproducibility_class="EXTERNAL_MUTABLE" if mutable else declared,
    )
    write_record(directory.run_manifest, manifest)
    slots_by_id = {slot.id: slot for slot in slots}
    return Plan(manifest, digest_file(directory.run_manifest), artifacts, slots_by_id, run_keys)


def _iter_public_cases(config: RunConfig, seed: bytes) -> Iterator[Case]:
    if Pool.SMOKE in config.pools:
        yield from build_smoke_cases()
    if cases := config.custom_cases or (config.base and config.base.cases):
        yield from (case for case in cases if case.holdout_pool is not Pool.SMOKE)
    elif Pool.PUBLIC_DEV in config.pools:
        counts, is_pr = config.policy.cases, config.mode is Mode.PR
        area_counts = distribute_counts(counts.pull_request) if is_pr else counts.get_counts(Pool.PUBLIC_DEV)
        yield from draw_public_cases(seed, area_counts, with_mutations=config.has_mutated_cases)


def _build_subject(artifacts: ArtifactManifest, probe: Probe, directory: RunDirectory) -> Subject:
    return Subject(
        sha256=artifacts.subject_sha256,
        artifact_manifest_sha256=digest_file(directory.artifact_manifest),
        artifact_manifest_bytes=directory.artifact_manifest.stat().st_size,
        wasm_sha256=artifacts.wasm.sha256,
        page_sha256=artifacts.page.sha256,
        model_sha256=artifacts.model.sha256,
        template_sha256=digest_json([probe.profile.prefix, probe.profile.suffix]),
    )


def _build_dataset(config: RunConfig, slots: list[Slot], directory: RunDirectory) -> Dataset:
    base = config.base
    return Dataset(
        pools=config.pools,
        deciding_pools=select_deciding_pools(config.mode, config.pools),
        has_custom_cases=bool(
            config.custom_cases or (base and base.cases and base.plan.manifest.dataset.has_custom_cases)
        ),
        slot_count=len(slots),
        slots_sha256=digest_file(directory.slots),
        membership_root=compute_root_digest((slot.id, slot.prompt_sha256) for slot in slots),
        label_root=compute_root_digest((slot.id, slot.label_sha256) for slot in slots),
        request_root=compute_root_digest((slot.id, slot.request_sha256) for slot in slots),
    )
