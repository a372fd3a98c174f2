"""`eval-gate run`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli import options
from gate_core.errors import UsageError
lazy from gate_action.cli import run_support
lazy from gate_action.formats.shards import Shard
lazy from gate_action.pipeline.run_options import RunOptions


def run_project(  # noqa: PLR0913
    project: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The project directory; by default ./.")
    ] = None,
    *,
    mode: options.ModeOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The run directory; by default in eval-gate-out/.")
    ] = None,
    model: options.ModelOption = None,
    policy: options.PolicyOption = None,
    run_id: options.RunId = None,
    nonce: options.Nonce = None,
    cases: options.Cases = None,
    pool: options.Pools = None,
    browser: options.Browser = None,
    baseline: options.Baseline = None,
    baseline_status: options.BaselineStatus = None,
    key: options.Key = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Run a sealed plan; needs no project.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run shard I of N of --plan, for `eval-gate merge`.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume the run in --out.")] = False,
) -> None:
    """Evaluate the project in DIR."""
    run_options = RunOptions(
        mode, policy, run_id, nonce, cases, tuple(pool or ()), browser, baseline, baseline_status
    )
    parsed_shard = None if shard is None else Shard.parse(shard)
    if parsed_shard and not (plan or resume):
        raise UsageError(
            "option_missing", "--shard requires --plan; create the plan with `eval-gate build` and `plan`"
        )
    run_support.run_and_exit(
        run_support.RunArguments(project, model, run_options, out, key, plan, parsed_shard, resume)
    )
