"""Registers packs, to distinguish a lost history from the empty history of a new pack."""

from collections.abc import Iterable
from dataclasses import replace

from gate_action.formats.registry_entries import PackIdentity, Registration, Relocation
from gate_action.registry.fingerprints import Fingerprinter
from gate_action.registry.incidents import MAX_NOTE_CHARACTERS
from gate_action.registry.pack_expiry import PackNames
from gate_action.registry.repository import Registry
from gate_action.registry.state import RegistryState
from gate_core.errors import UsageError
lazy from prompt_bank.packs.holdout_key import HoldoutKey
lazy from prompt_bank.packs.pack import Pack


def get_pack_names(packs: Iterable[Pack], key: HoldoutKey) -> PackNames:
    fingerprinter = Fingerprinter(key)
    return {pack.pool: (pack.rotation_id, fingerprinter.hash_families(pack)) for pack in packs}


def find_unregistered_packs(state: RegistryState, packs: PackNames) -> PackNames:
    return {pool: names for pool, names in packs.items() if not state.is_registered(*names)}


def require_registered_packs(state: RegistryState, packs: PackNames, store_name: str) -> None:
    if unregistered := find_unregistered_packs(state, packs):
        raise UsageError(
            "pack_not_registered",
            f"the registry at {store_name} is a copy, or has no history of {describe_packs(unregistered)}, "
            "so earlier runs cannot be counted; use the original registry, or run `eval-gate bank register`",
        )


def describe_packs(packs: PackNames) -> str:
    return " and ".join(f"the {pool} pack {rotation_id}" for pool, (rotation_id, _) in packs.items())


def register_new_packs(registry: Registry, packs: PackNames) -> None:
    """Register `packs`, which this process must have just created, so that no run can have exposed them."""
    # An empty registry has no other packs, so reusing a former project's path conceals no run.
    is_empty = not registry.store.read_lines()
    _append_registration(replace(registry, is_truncation_allowed=is_empty), packs, None)


def register_existing_packs(registry: Registry, packs: PackNames, reason: str) -> None:
    """Record that the packs may have runs that the registry lacks. Promotions disclose `reason`."""
    if not 0 < len(reason.strip()) <= MAX_NOTE_CHARACTERS:
        raise UsageError(
            "option_invalid",
            f"--reason must have 1 to {MAX_NOTE_CHARACTERS:,} characters, got {len(reason.strip()):,}",
        )
    _append_registration(replace(registry, is_truncation_allowed=True), packs, " ".join(reason.split()))


def _append_registration(registry: Registry, packs: PackNames, reason: str | None) -> None:
    identities = {
        pool: PackIdentity(rotation_id=rotation_id, families=families)
        for pool, (rotation_id, families) in packs.items()
    }
    registry.update(
        lambda _: Registration(packs=identities, location=registry.store.create_location(), reason=reason)
    )


def bind_version_1_history(registry: Registry) -> None:
    """Assign this store's location to version 1 history, so that later copies are detected."""

    def build_event(state: RegistryState) -> Relocation | None:
        if None not in state.store_locations:
            return None
        return Relocation(previous=(None,), location=registry.store.create_location())

    registry.update(build_event)
