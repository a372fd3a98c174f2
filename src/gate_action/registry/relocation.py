"""Moves a registry's whole history to another store, and unregisters its packs from the old store."""

from pathlib import Path

from gate_action.formats.registry_entries import Relocation
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.directory_store import ENTRIES_FILE, DirectoryStore
from gate_action.registry.git_store import GitStore, resolve_remote_url
from gate_action.registry.pack_expiry import PackNames
from gate_action.registry.repository import Registry
from gate_action.registry.state import RegistryState
from gate_core.errors import InfrastructureError


def open_source_registry(source: str, policy: RegistryPolicy) -> Registry:
    """Open `source`: a registry directory, or a git URL or path that is read at `policy.ref`."""
    if (Path(source) / ENTRIES_FILE).exists():
        return Registry(DirectoryStore(Path(source)))
    return Registry(GitStore(resolve_remote_url(source, Path()), policy.ref))


def can_move_registry(source: Registry, target: Registry, packs: PackNames) -> bool:
    """`source` must be the original for one of `packs`, and `target` must have no entries of its own."""
    state, target_lines = source.read_state(), target.read_state().lines
    locations = state.store_locations
    # An interrupted move may have recorded the target's location. An empty target was deleted instead.
    if target_lines:
        locations |= {target.store.get_location()} - {None}
    return state.lines[: len(target_lines)] == target_lines and any(
        state.pack_locations.is_registered(*names, locations) for names in packs.values()
    )


def move_registry(source: Registry, target: Registry) -> None:
    """Move the entries. `source` stays valid until a write to `target` succeeds, so a move can be retried."""
    _copy_entries(source.read_state(), target)
    location = target.store.create_location()

    def build_event(state: RegistryState) -> Relocation | None:
        relocation = Relocation(previous=tuple(sorted(state.store_locations, key=str)), location=location)
        return None if state.entries[-1].event == relocation else relocation

    _copy_entries(source.update(build_event), target)


def _copy_entries(state: RegistryState, target: Registry) -> None:
    target_lines = target.store.read_lines()
    is_prefix = state.lines[: len(target_lines)] == target_lines
    if not is_prefix or not all(map(target.store.append_line, state.lines[len(target_lines) :])):
        raise InfrastructureError(
            "registry_busy", f"another writer changed the registry at {target.store.name} during the move"
        )
