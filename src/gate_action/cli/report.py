"""`eval-gate report`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.output import print_output
lazy from gate_action.reporting.writer import write_private_copy
lazy from gate_action.storage.judging import load_decrypted_plan, load_judge
lazy from gate_action.storage.run_directory import RunDirectory
lazy from gate_action.storage.run_result import RunResult, build_run_report


def write_private_report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run directory.")],
    *,
    private: Annotated[Path, typer.Option(metavar="FILE", help="A new HTML file, outside RUN.")],
) -> None:
    """Write a copy of report.html that includes the holdouts. Requires EVAL_GATE_HOLDOUT_KEY."""
    directory = RunDirectory(run)
    plan = load_decrypted_plan(directory)
    verdict = load_judge(plan, directory).compute_verdict()
    write_private_copy(
        RunResult(directory, plan, verdict, build_run_report(plan, verdict, directory)), private
    )
    print_output(f"Private report: {private}")
