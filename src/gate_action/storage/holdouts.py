"""Decrypts the holdout packs for a run. A missing pack or key is an error: there is no public fallback."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gate_action.formats.manifest import PackReference, Seeds
from gate_action.formats.policy import CaseCounts, HoldoutPaths
from gate_action.formats.run_keys import RunKeys
from gate_action.system.filesystem import digest_file
from gate_core.errors import UsageError
from prompt_bank.case import Case, Pool
from prompt_bank.draw import draw_cases
from prompt_bank.seeds import compute_commitment, derive_secret_seed
lazy from prompt_bank.packs.holdout_key import KEY_VARIABLE, HoldoutKey, find_key, require_key
lazy from prompt_bank.packs.pack import Pack, open_pack


@dataclass(frozen=True)
class DecryptedPacks:
    key: HoldoutKey
    packs: dict[Pool, Pack]
    digests: dict[Pool, str]
    secret_names: tuple[str, ...]
    case_generator: Callable[..., Iterator[Case]] = draw_cases

    def create_run_keys(self, *seed_inputs: str) -> RunKeys:
        seeds = {pool: derive_secret_seed(pack.secret, *seed_inputs) for pool, pack in self.packs.items()}
        return RunKeys(seeds, os.urandom(32))

    def build_references(self, run_keys: RunKeys) -> dict[Pool, PackReference]:
        return {
            pool: PackReference(
                rotation_id=pack.rotation_id,
                sha256=self.digests[pool],
                created=pack.created,
                seed_commitment=compute_commitment(run_keys.seeds[pool]),
                generated=pack.has_starter_families,
            )
            for pool, pack in self.packs.items()
        }

    def generate_cases(
        self, run_keys: RunKeys, counts: CaseCounts, *, with_mutations: bool
    ) -> Iterator[Case]:
        for pool, pack in self.packs.items():
            seed, area_counts = run_keys.seeds[pool], counts.get_counts(pool)
            yield from self.case_generator(
                pack.families, pool, seed, area_counts, with_mutations=with_mutations
            )


def open_packs(
    pools: tuple[Pool, ...], holdout_paths: HoldoutPaths, policy_directory: Path
) -> DecryptedPacks | None:
    paths = {pool: policy_directory / getattr(holdout_paths, pool) for pool in pools if pool.is_holdout}
    if not paths:
        return None
    for pool, path in paths.items():
        if not path.is_file():
            raise UsageError(
                "pack_missing", f"this mode needs a {pool} pack at {path}; run `eval-gate bank new`"
            )
    key = require_key()
    packs = {pool: open_pack(path, key, pool) for pool, path in paths.items()}
    digests = {pool: digest_file(path) for pool, path in paths.items()}
    return DecryptedPacks(key, packs, digests, (KEY_VARIABLE,))


def load_run_keys(seeds: Seeds) -> RunKeys | None:
    if seeds.wrapped_run_keys and (key := find_key()):
        return RunKeys.from_wrapped(seeds.wrapped_run_keys, key)
    return None
