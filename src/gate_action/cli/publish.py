"""`eval-gate publish`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.output import print_output
from gate_core.errors import UsageError
lazy from gate_action.github.action.outcome import build_unchanged_outcome, read_outcome
lazy from gate_action.github.action.publisher import Publisher
lazy from gate_action.github.api.job_context import JobContext
lazy from gate_action.github.api.tags import Tag
lazy from gate_action.storage.run_directory import RunDirectory
lazy from gate_core.user_input import read_text

CheckName = Annotated[str | None, typer.Option(metavar="NAME", help="By default, eval-gate and the event.")]
Attest = Annotated[
    bool, typer.Option("--attestations/--no-attestations", help="Upload a passed run's keyless statements.")
]
Draft = Annotated[bool, typer.Option("--draft", help="Leave a packet's release as a draft.")]


def publish_run(  # noqa: PLR0913
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run directory or a release packet.")],
    *,
    check_name: CheckName = None,
    note: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Markdown to show under the verdict.")
    ] = None,
    tag: Annotated[
        str | None,
        typer.Option(
            "--tag", metavar="TAG", help="Store a candidate or packet under this tag; by default the job's."
        ),
    ] = None,
    attestations: Attest = True,
    draft: Draft = False,
    unchanged: Annotated[bool, typer.Option("--unchanged", hidden=True)] = False,
) -> None:
    """Publish a run's verdict to GitHub, and exit with its code. Runs no project code."""
    job, directory = JobContext.from_environment(), RunDirectory(run)
    outcome = build_unchanged_outcome(directory) if unchanged else read_outcome(directory)
    if tag and outcome.report and not (outcome.is_candidate or outcome.is_packet):
        raise UsageError(
            "option_conflict",
            f"--tag stores a release candidate or a packet, and this run's mode is {outcome.report.run.mode}",
        )
    exit_code = Publisher(
        outcome,
        job,
        Tag.from_argument(tag) if tag else job.tag,
        check_name=check_name,
        note=read_text(note) if note else "",
        should_attest=attestations,
        should_keep_draft=draft,
    ).publish_outcome()
    print_output(f"{run}: {outcome.title}" + (f". {outcome.cause}" if outcome.cause else ""))
    raise typer.Exit(exit_code)
