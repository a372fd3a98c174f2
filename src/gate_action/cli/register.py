"""`eval-gate bank register`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.options import PolicyOption, ProjectArgument
from gate_action.cli.output import print_output
from gate_core.errors import CorruptDataError, UsageError
lazy from gate_action.registry.directory_store import DirectoryStore
lazy from gate_action.registry.pack_expiry import PackNames
lazy from gate_action.registry.registration import (
    describe_packs,
    find_unregistered_packs,
    get_pack_names,
    register_existing_packs,
)
lazy from gate_action.registry.relocation import can_move_registry, move_registry, open_source_registry
lazy from gate_action.registry.repository import DEFAULT_DIRECTORY, Registry, open_registry
lazy from gate_action.registry.state import TamperingError
lazy from gate_action.storage.pack_store import PackStore
lazy from gate_action.storage.user_files import load_policy_and_directory
lazy from prompt_bank.packs.holdout_key import require_key


def register_packs(
    project: ProjectArgument = Path(),
    *,
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="DIR|URL",
            help="The registry to move here; by default eval-registry beside the policy.",
        ),
    ] = None,
    reason: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Why the packs' history is missing. Every promotion shows it."),
    ] = None,
    policy: PolicyOption = None,
) -> None:
    """Move the packs' history to the policy's registry, or record that it is missing."""
    store, key = PackStore.from_project(project, policy), require_key()
    packs = get_pack_names(
        (store.open(pool, key) for pool, path in store.paths.items() if path.exists()), key
    )
    if not packs:
        raise UsageError(
            "pack_missing", f"{store.project} has no packs; create them with `eval-gate bank new`"
        )
    _, policy_directory = load_policy_and_directory(project, policy)
    registry = open_registry(store.policy.registry, policy_directory)
    try:
        if unregistered := find_unregistered_packs(registry.read_state(), packs):
            if source:
                _move_history(open_source_registry(source, store.policy.registry), registry, unregistered)
            else:
                _move_default_history(policy_directory, registry, unregistered)
            unregistered = find_unregistered_packs(registry.read_state(), packs)
    except TamperingError as error:
        if error.code != "registry_truncated" or reason is None or source:
            raise
        unregistered = packs
    if unregistered and reason is None:
        raise UsageError(
            "pack_history_missing",
            f"found no complete history of {describe_packs(unregistered)}; name the original registry with --from, "
            "run `eval-gate bank rotate`, or continue without it by passing --reason, which every promotion shows",
        )
    if unregistered and reason is not None:
        register_existing_packs(registry, unregistered, reason)
        typer.echo(f"Recorded that the history of {describe_packs(unregistered)} is incomplete")
    print_output(f"Registered at {registry.store.name}: {describe_packs(packs)}")


def _move_history(source: Registry, target: Registry, packs: PackNames) -> None:
    if not can_move_registry(source, target, packs):
        raise UsageError(
            "registry_not_movable",
            f"cannot move the registry at {source.store.name}: it is not the original registry of "
            f"{describe_packs(packs)}, or {target.store.name} contains other entries; check --from and [registry]",
        )
    move_registry(source, target)
    print_output(f"Moved the registry from {source.store.name}")


def _move_default_history(policy_directory: Path, target: Registry, packs: PackNames) -> None:
    source, is_movable = Registry(DirectoryStore(policy_directory / DEFAULT_DIRECTORY)), False
    with suppress(CorruptDataError):  # The default directory may itself be the corrupt registry.
        is_movable = can_move_registry(source, target, packs)
    if is_movable:
        _move_history(source, target, packs)
