"""`eval-gate fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.output import print_output
from gate_action.github.action.stage_status import StageStatus, choose_exit_status
from gate_core.errors import Exit, GateError
lazy from gate_action.cli.promote import require_empty_directory
lazy from gate_action.github.action.run_assets import fetch_run, find_run
lazy from gate_action.github.api.rest_client import GitHubClient
lazy from gate_action.github.api.tags import Tag
lazy from gate_action.system.console import print_message


def download_run(
    tag: Annotated[
        str | None, typer.Argument(metavar="[TAG]", help="By default, the highest released version.")
    ] = None,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new output directory.")],
) -> None:
    """Download a run from a GitHub release, as a baseline or for review. Check it with `verify`."""
    requested_tag = Tag.from_argument(tag) if tag else None
    require_empty_directory(out)
    try:
        client = GitHubClient.from_environment()
        if not (stored_run := find_run(client, requested_tag)):
            print_message(
                f"{requested_tag} stores no run, or stores it in a draft, which requires a token with write access"
                if requested_tag
                else "No release stores a run yet."
            )
            raise typer.Exit(choose_exit_status(StageStatus.NO_STORED_RUN, Exit.FAIL))
        fetch_run(client, stored_run[1], out)
    except GateError as error:
        raise error.with_message(f"nothing was fetched: {error}") from None
    print_output(f"Fetched the run of {stored_run[0]} into {out}")
