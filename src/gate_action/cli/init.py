"""`eval-gate init`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.output import print_output
from gate_action.system.console import print_message
lazy from gate_action.formats.project_config import CONFIG_NAME
lazy from gate_action.pipeline.onboarding.action_reference import (
    find_action_reference,
    validate_action_reference,
)
lazy from gate_action.pipeline.onboarding.scaffolding import WORKFLOW_PATH, render_starter_files


def initialize_project(
    project: Annotated[Path, typer.Argument(metavar="[DIR]", exists=True, file_okay=False)] = Path(),
    *,
    action: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/REPOSITORY@REF",
            help="The Action for the workflow; by default the repository and commit of this installation.",
        ),
    ] = None,
) -> None:
    """Write a config, a policy and a workflow for the project in DIR. Nothing is overwritten."""
    reference = find_action_reference() if action is None else validate_action_reference(action)
    files = render_starter_files(project, reference)
    for path, text in files.items():
        if text is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        print_output(f"{'kept ' if text is None else 'wrote'} {os.path.relpath(path)}")
        if text and path.name == CONFIG_NAME:
            print_output("".join(f"      {line}\n" for line in text.splitlines()))
    if not any(path.name == WORKFLOW_PATH.name for path in files):
        print_message(
            "No workflow was written, because this installation does not come from a GitHub repository. "
            "To write it, run `eval-gate init --action OWNER/REPOSITORY@REF`."
        )
    print_message("Review these inferred settings. Next: `eval-gate doctor`, then `eval-gate run`.")
