"""Pack rotation: retire a pack and replace it with a successor."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gate_action.formats.registry_entries import Retirement
from gate_action.registry.fingerprints import Fingerprinter
from gate_action.registry.registration import get_pack_names, register_new_packs
from gate_action.registry.repository import Registry
from gate_action.registry.state import RegistryState
from gate_action.storage.pack_store import PackStore
from gate_action.system.filesystem import write_atomic_file
from gate_core.errors import GateError, UsageError
from prompt_bank.case import Pool
from prompt_bank.family import Family
from prompt_bank.packs.check import check_packs
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.packs.pack import Pack, open_pack
from prompt_bank.packs.starter import make_pack
from prompt_bank.seeds import derive_secret_seed


@dataclass(frozen=True)
class PackRotation:
    retirement: Retirement
    archive: Path
    successor: Pack
    kept_family_count: int


def rotate_packs(
    store: PackStore,
    new_families: Mapping[Pool, Sequence[Family] | None],
    key: HoldoutKey,
    registry: Registry,
) -> list[PackRotation]:
    """Regenerate the starter families; keep a pool's custom families unless `new_families` replaces them."""
    pools = [pool for pool, path in store.paths.items() if pool in new_families or path.exists()]
    packs = {pool: store.open(pool, key) for pool in pools}
    fingerprinter = Fingerprinter(key)
    state, successors = registry.read_state(), dict(packs)
    for pool, custom_families in new_families.items():
        pack = packs[pool]
        sibling = next((other for other in successors.values() if other.pool is not pool), None)
        successors[pool] = make_pack(
            pool,
            custom_families or pack.custom_families,
            starter=pack.has_starter_families,
            sibling=sibling,
            validation_rules=store.policy.scoring,
        )
        families = fingerprinter.hash_families(successors[pool])
        predecessors = (pack, *_open_archived_packs(store.paths[pool], key))
        if families in map(fingerprinter.hash_families, predecessors) or state.find_retirement(families):
            raise UsageError(
                "rotation_without_change",
                f"the new {pool} pack would have the same families as the current or a retired pack; "
                f"put new families in DIR/{pool} and pass --families DIR",
            )
    if any(new_families.values()):
        errors = [
            error.format_message(with_ids=False)
            for error in check_packs(list(successors.values()), store.policy.scoring)
            if new_families.get(error.pool) or error.similar_family
        ]
        if errors:
            raise UsageError("pack_check_failed", "\n".join(["nothing was rotated; fix these:", *errors]))
    return [_replace_pack(registry, store, packs[pool], successors[pool], key) for pool in new_families]


def _get_archive_directory(pack_path: Path) -> Path:
    return pack_path.parent / "retired"


def _open_archived_packs(pack_path: Path, key: HoldoutKey) -> Iterator[Pack]:
    """Yield retired packs, which survive a lost registry. Skip other keys' packs: their fingerprints differ."""
    for path in _get_archive_directory(pack_path).glob("*.age"):
        with suppress(GateError):
            yield open_pack(path, key)


def _replace_pack(
    registry: Registry, store: PackStore, pack: Pack, successor: Pack, key: HoldoutKey
) -> PackRotation:
    """Update the registry before the pack files, so that an interrupted rotation can be retried."""
    path, families = store.paths[pack.pool], Fingerprinter(key).hash_families(pack)
    state = registry.update(lambda state: build_retirement(state, pack, families))
    retirement = state.find_retirement(pack.rotation_id)
    assert retirement
    register_new_packs(registry, get_pack_names([successor], key))
    archive = _get_archive_directory(path) / f"{pack.rotation_id}.age"
    archive.parent.mkdir(exist_ok=True)
    write_atomic_file(archive, path.read_bytes())
    store.save(successor, key)
    kept_family_count = len(set(pack.family_files) & set(successor.family_files))
    return PackRotation(retirement, archive, successor, kept_family_count)


def build_retirement(state: RegistryState, pack: Pack, families: str) -> Retirement | None:
    if state.find_retirement(pack.rotation_id):
        return None
    seeds = {}
    for run in state.list_rotation_runs(pack.pool, pack.rotation_id):
        sealing = run.sealing
        inputs = (sealing.policy_version, sealing.subject_sha256, sealing.run_id, sealing.mode.channel)
        seeds[sealing.run_id] = derive_secret_seed(pack.secret, *inputs, sealing.date_bucket).hex()
    return Retirement(pool=pack.pool, rotation_id=pack.rotation_id, families=families, seeds=seeds)
