"""`eval-gate review`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.options import RunArgument
from gate_action.cli.output import print_output
from gate_action.system.console import print_message
from gate_core.errors import UsageError, VerificationError
lazy from gate_action.cli.review_prompt import prompt_for_choices
lazy from gate_action.cli.run_support import exit_with_result
lazy from gate_action.pipeline.review import actions
lazy from gate_action.pipeline.review.review_input import (
    normalize_notes,
    parse_review_options,
    read_review_inputs,
)
lazy from gate_action.storage.run_directory import RunDirectory


def review_cases(  # noqa: PLR0913
    run: RunArgument,
    *,
    key: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The reviewer's cosign key, decrypted with COSIGN_PASSWORD. With --from-registry, the run's signing key.",
        ),
    ] = None,
    list_open: Annotated[bool, typer.Option("--list", help="Print the pending cases as JSON Lines.")] = False,
    list_all: Annotated[bool, typer.Option("--all", help="List the decided cases too.")] = False,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Accept a case; may be repeated.")
    ] = None,
    reject: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Reject a case; may be repeated.")
    ] = None,
    notes: Annotated[
        str, typer.Option(metavar="TEXT", help="For --accept, --reject or --accept-regression.")
    ] = "",
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="JSON Lines of case_id, decision and notes.")
    ] = None,
    from_registry: Annotated[
        bool, typer.Option("--from-registry", help="Import the registry's decisions, and sign the run.")
    ] = False,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --from-registry: the trusted policy.")
    ] = None,
    accept_regression: Annotated[
        bool, typer.Option("--accept-regression", help="Accept the run's regression, for these digests only.")
    ] = False,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The parent of eval-reviews/; by default ./.")
    ] = None,
) -> None:
    """Accept or reject a run's pending cases, and recompute its verdict. No model runs."""
    is_listing, is_scripted = list_open or list_all, bool(accept or reject or decisions)
    conflicts = {
        "pass only one of --list, decisions, --from-registry and --accept-regression": (
            is_listing + is_scripted + from_registry + accept_regression > 1
        ),
        "--notes requires --accept, --reject or --accept-regression": (
            notes and not (accept or reject or accept_regression)
        ),
        "--policy requires --from-registry; a review uses the run's policy": policy and not from_registry,
        "--project requires --accept-regression": project and not accept_regression,
    }
    if conflict := next((text for text, is_present in conflicts.items() if is_present), None):
        raise UsageError("option_conflict", conflict)
    directory, notes = RunDirectory(run), normalize_notes(notes)
    if is_listing:
        for line in actions.list_cases(directory, with_decided=list_all):
            typer.echo(line.replace("##[", "##\\u005b"))  # A GitHub runner would read it as a command.
    elif accept_regression:
        print_output(*actions.accept_regression(directory, key, project or Path(), notes))
    elif from_registry:
        try:
            exit_with_result(actions.import_registry_reviews(directory, key, policy, print_message))
        except VerificationError as error:
            raise UsageError("review_not_signed", f"not signed: {error}") from None
    else:
        choices = [
            *parse_review_options(accept or (), reject or (), notes),
            *(read_review_inputs(decisions) if decisions else ()),
        ]
        result = actions.decide_cases(
            directory, key, (lambda _: choices) if is_scripted else prompt_for_choices, print_message
        )
        if not result.report.attestation.signed:
            command = "review RUN --from-registry" if result.plan.manifest.seeds.packs else "sign RUN"
            print_message(
                f"This report is unsigned; run `eval-gate {command}` on the machine with the signing key"
            )
        exit_with_result(result)
