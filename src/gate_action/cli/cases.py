"""`eval-gate cases`: prints a pool's cases as JSON Lines."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gate_core.errors import UsageError
lazy from gate_action.storage.pack_store import PackStore, require_non_ci
lazy from gate_action.storage.user_files import load_policy
lazy from gate_core.user_input import normalize_key
lazy from prompt_bank import public_bank
lazy from prompt_bank.case import Pool
lazy from prompt_bank.case_file import serialize_case
lazy from prompt_bank.packs.holdout_key import require_key
lazy from prompt_bank.seeds import convert_int_to_seed, derive_seed


def print_cases(
    pool: Annotated[
        str, typer.Option(help="smoke, public_dev or, with the holdout key, shadow or sealed.")
    ] = "public_dev",
    seed: Annotated[
        int,
        typer.Option(
            min=0, max=2**53 - 1, help="A report's seed_public_revealed reproduces that run's cases."
        ),
    ] = 0,
    policy: Annotated[Path | None, typer.Option(help="Read the case counts from this policy.")] = None,
    families: Annotated[
        Path | None, typer.Option(help="Generate cases only from the families in this directory.")
    ] = None,
) -> None:
    """Print cases as JSON Lines, to be answered by any model and passed to `score`."""
    counts = load_policy(policy).cases.get_counts(Pool.PUBLIC_DEV)
    match normalize_key(pool):
        case Pool.SMOKE if families:
            raise UsageError(
                "option_conflict", "the smoke pool is fixed; use --families with --pool public_dev"
            )
        case Pool.SMOKE:
            cases = iter(public_bank.build_smoke_cases())
        case Pool.PUBLIC_DEV if families:
            custom = public_bank.read_families(families)
            custom_counts = {family.focus_area: counts[family.focus_area] for family in custom}
            cases = public_bank.draw_cases(custom, Pool.PUBLIC_DEV, convert_int_to_seed(seed), custom_counts)
        case Pool.PUBLIC_DEV:
            cases = public_bank.draw_public_cases(convert_int_to_seed(seed), counts)
        case Pool.SHADOW | Pool.SEALED if families:
            raise UsageError(
                "option_conflict",
                "holdout families come from the pack; use --families with --pool public_dev",
            )
        case Pool.SHADOW | Pool.SEALED:
            require_non_ci()
            store = PackStore.from_project(Path(), policy)
            pack = store.open(Pool(pool), require_key())
            pack_seed = derive_seed(pack.secret, "cases", str(seed))
            cases = public_bank.draw_cases(
                pack.families, pack.pool, pack_seed, store.policy.cases.get_counts(pack.pool)
            )
        case _:
            raise UsageError(
                "option_invalid", f"unknown --pool `{pool}`; use smoke, public_dev, shadow or sealed"
            )
    sys.stdout.writelines(f"{serialize_case(case)}\n" for case in cases)
