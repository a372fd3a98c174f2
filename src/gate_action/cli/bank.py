"""`eval-gate bank`: manages the shadow and sealed packs."""

from pathlib import Path
from typing import Annotated
lazy import shlex

import typer

from gate_action.cli.options import PolicyOption, ProjectArgument
from gate_action.cli.output import print_output
from gate_action.cli.register import register_packs
from gate_action.cli.registry import load_policy_and_registry
from gate_action.cli.rotate import rotate_pools
from gate_action.system.console import print_message
from gate_core.errors import Exit, UsageError
lazy from gate_action.registry.registration import get_pack_names, register_new_packs
lazy from gate_action.storage.pack_store import PackStore, is_ci, require_non_ci
lazy from prompt_bank.packs.check import check_packs
lazy from prompt_bank.packs.family_directory import read_family_directory, write_family_directory
lazy from prompt_bank.packs.holdout_key import KEY_VARIABLE, HoldoutKey, find_key, require_key
lazy from prompt_bank.packs.pack import Pack
lazy from prompt_bank.packs.starter import make_pack

app = typer.Typer(help="Create, check and retire private packs.", no_args_is_help=True, rich_markup_mode=None)

_FAMILIES_OPTION = typer.Option(metavar="DIR", help="Custom family files, in DIR/shadow and DIR/sealed.")


@app.command("new")
def create_packs(
    project: ProjectArgument = Path(),
    *,
    families: Annotated[Path | None, _FAMILIES_OPTION] = None,
    starter: Annotated[bool, typer.Option(help="Generate starter families for all ten areas.")] = True,
    key_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a new key to FILE, outside the repository.")
    ] = None,
    policy: PolicyOption = None,
) -> None:
    """Create the missing packs, and a key if none is set. Existing files are never overwritten."""
    store = PackStore.from_project(project, policy)
    missing = [pool for pool, path in store.paths.items() if not path.exists()]
    custom = read_family_directory(families) if families else {}
    if not missing or custom.keys() - set(missing) or (key_file and len(missing) == 1):
        existing = next(path for path in store.paths.values() if path.exists())
        raise UsageError(
            "output_exists",
            f"{existing} exists; change it with `eval-gate bank add`, or replace it with `bank rotate`",
        )
    if not starter and not custom:
        raise UsageError("option_conflict", "--no-starter leaves the packs empty; add --families DIR")
    _, registry = load_policy_and_registry(policy, project)
    known_key = None if key_file else require_key() if len(missing) == 1 else find_key()
    key = known_key or HoldoutKey.generate()
    key_file = (
        None if known_key else store.validate_secret_path(key_file or store.generate_key_path(), "--key-file")
    )

    packs = {pool: store.open(pool, key) for pool in store.paths if pool not in missing}
    for pool in missing:
        sibling = next(iter(packs.values()), None)
        packs[pool] = make_pack(
            pool,
            custom.get(pool, ()),
            starter=starter,
            sibling=sibling,
            validation_rules=store.policy.scoring,
        )
    if custom:
        _require_valid_packs(list(packs.values()), store, "Nothing was written.")
    # Before any file is written, so that the command can be repeated if the registry is unreachable.
    register_new_packs(registry, get_pack_names((packs[pool] for pool in missing), key))
    if key_file:
        key.save(key_file)
        _print_key_instructions(key_file)
    for pool in missing:
        store.save(packs[pool], key)
        print_output(f"Created {store.paths[pool]}: {_describe_pack(packs[pool])}")
    print_message(
        f"The packs are encrypted; commit them. They are registered at {registry.store.name}; "
        "if you change [registry] in the policy, run `eval-gate bank register`."
    )


@app.command("add")
def add_families(
    project: ProjectArgument = Path(),
    *,
    families: Annotated[Path, _FAMILIES_OPTION],
    replace: Annotated[
        bool, typer.Option("--replace", help="Remove every family that is not in DIR.")
    ] = False,
    policy: PolicyOption = None,
) -> None:
    """Add or replace custom families in the packs, by family id."""
    store, key = PackStore.from_project(project, policy), require_key()
    custom = read_family_directory(families)
    packs = {pool: store.open(pool, key) for pool in store.paths}
    for pool, added in custom.items():
        packs[pool] = packs[pool].replace_families(added if replace else [*packs[pool].families, *added])
    _require_valid_packs(list(packs.values()), store, "Nothing was written.")
    for pool in custom:
        store.save(packs[pool], key)
        print_output(f"Updated {store.paths[pool]}: {_describe_pack(packs[pool])}")


@app.command("export")
def export_families(
    project: ProjectArgument = Path(),
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new directory outside the repository.")],
    policy: PolicyOption = None,
) -> None:
    """Write the families as unencrypted files, to edit and pass to `bank add`."""
    require_non_ci()
    store, key = PackStore.from_project(project, policy), require_key()
    packs = [store.open(pool, key) for pool in store.paths]
    write_family_directory(store.validate_secret_path(out, "--out"), packs)
    print_output(f"Wrote {sum(len(pack.families) for pack in packs)} families, unencrypted, to {out}")


@app.command("check")
def validate_packs(project: ProjectArgument = Path(), policy: PolicyOption = None) -> None:
    """Validate the packs, including that no family is duplicated or public."""
    store, key = PackStore.from_project(project, policy), require_key()
    packs = [store.open(pool, key) for pool in store.paths]
    for pack in packs:
        typer.echo(_describe_pack(pack))
    _require_valid_packs(packs, store, "Fix them with `eval-gate bank export` and `bank add`.")
    typer.echo(
        "PASS: all areas and tiers are covered, references pass, null answers fail, no family is shared"
    )


app.command("rotate")(rotate_pools)
app.command("register")(register_packs)


def _require_valid_packs(packs: list[Pack], store: PackStore, remedy: str) -> None:
    errors = list(check_packs(packs, store.policy.scoring))
    for error in errors:
        print_output(error.format_message(with_ids=not is_ci()))
    if errors:
        typer.echo(f"FAIL: the packs are invalid. {remedy}")
        raise typer.Exit(Exit.FAIL)


def _describe_pack(pack: Pack) -> str:
    custom_count = len(pack.custom_families)
    return (
        f"{pack.rotation_id}, {len(pack.families) - custom_count} starter and {custom_count} custom families"
    )


def _print_key_instructions(key_file: Path) -> None:
    quoted_path = shlex.quote(str(key_file))
    print_output(
        f"Created the key {key_file}. Back it up: the packs cannot be decrypted without it.\n"
        f"  To use it here:    export {KEY_VARIABLE}={quoted_path}\n"
        f"  To use it in CI:   gh secret set {KEY_VARIABLE} < {quoted_path}"
    )
