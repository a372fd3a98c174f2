"""`eval-gate bank rotate`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.options import PolicyOption, ProjectArgument
from gate_action.cli.output import print_output
from gate_action.cli.registry import load_policy_and_registry
from gate_action.system.console import print_message
from gate_core.errors import UsageError
lazy from gate_action.pipeline.pack_rotation import rotate_packs
lazy from gate_action.storage.pack_store import PackStore
lazy from gate_core.user_input import normalize_key
lazy from prompt_bank.packs.family_directory import read_family_directory
lazy from prompt_bank.packs.holdout_key import require_key


def rotate_pools(
    project: ProjectArgument = Path(),
    *,
    pool: Annotated[str | None, typer.Option(help="shadow or sealed; by default both.")] = None,
    families: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Replace the custom families with DIR/shadow and DIR/sealed."),
    ] = None,
    policy: PolicyOption = None,
) -> None:
    """Retire a pack, disclose the seeds of its runs, and create its successor."""
    store = PackStore.from_project(project, policy)
    custom = read_family_directory(families) if families else {}
    selected = {name: custom.get(name) for name in store.paths if pool is None or name == normalize_key(pool)}
    if not selected:
        raise UsageError("option_invalid", f"--pool cannot be {pool!r}; use shadow or sealed")
    if families and not any(selected.values()):
        raise UsageError(
            "families_missing", f"{families} has no subdirectory {pool}; put the new families there"
        )
    _, registry = load_policy_and_registry(policy, project)
    for rotation in rotate_packs(store, selected, require_key(), registry):
        retirement = rotation.retirement
        print_output(
            f"Retired {retirement.rotation_id} to {rotation.archive}",
            *(f"  seed of {run_id}: {seed}" for run_id, seed in retirement.seeds.items()),
            f"Created {store.paths[retirement.pool]}: {rotation.successor.rotation_id}",
        )
        if rotation.kept_family_count:
            print_message(
                f"warning: kept {rotation.kept_family_count} custom {retirement.pool} families; --families DIR replaces them"
            )
    print_message("Commit the packs: the old ones can no longer be used.")
