"""`eval-gate build`."""

from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from gate_action.cli import options
from gate_action.cli.output import print_output
from gate_action.github.action.stage_status import StageStatus, choose_exit_status
from gate_action.system.console import TerminalProgress
from gate_core.errors import Exit
lazy from gate_action.execution.build_stage import Project
lazy from gate_action.pipeline.run_options import parse_browser
lazy from gate_action.pipeline.stages import run_build_stage
lazy from gate_action.storage.user_files import find_policy, load_config, load_policy


def build_project(  # noqa: PLR0913
    project: options.ProjectArgument = Path(),
    *,
    out: Annotated[Path, typer.Option(metavar="BUILD", help="A new output directory.")] = Path(
        "eval-gate-out/build"
    ),
    model: options.ModelOption = None,
    policy: options.PolicyOption = None,
    browser: options.Browser = None,
    generated: Annotated[
        list[Path] | None, typer.Option(hidden=True, help="A path from the Action's `generated` input.")
    ] = None,
) -> None:
    """Build and probe the project in DIR, for `plan`. It runs project code and needs no secret."""
    subject = Project(project.resolve(), load_config(project), model, tuple(generated or ()))
    loaded_policy = load_policy(find_policy(project, policy))
    probe = asyncio.run(
        run_build_stage(subject, loaded_policy, parse_browser(browser), out, TerminalProgress())
    )
    print_output(f"Build: {out}")
    if not probe.has_no_violations:
        raise typer.Exit(choose_exit_status(StageStatus.BUILD_VIOLATION, Exit.PASS))
