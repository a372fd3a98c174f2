"""`eval-gate plan`."""

from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from gate_action.cli import options
from gate_action.cli.output import print_output
lazy from gate_action.cli.run_support import build_validated_config, create_stage_context
lazy from gate_action.pipeline.run_options import RunOptions
lazy from gate_action.pipeline.stages import run_plan_stage
lazy from gate_action.storage.run_directory import RunDirectory, get_default_output_directory


def plan_run(  # noqa: PLR0913
    build: Annotated[Path, typer.Argument(metavar="BUILD", help="The output of `eval-gate build`.")],
    *,
    mode: options.ModeOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PLAN", help="The output directory; by default in eval-gate-out/.")
    ] = None,
    policy: options.PolicyFile = None,
    run_id: options.RunId = None,
    nonce: options.Nonce = None,
    cases: options.Cases = None,
    pool: options.Pools = None,
    browser: options.Browser = None,
    baseline: options.Baseline = None,
    baseline_status: options.BaselineStatus = None,
    acceptances: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Accepted regressions; by default ./eval-reviews.")
    ] = None,
    key: options.Key = None,
) -> None:
    """Generate the cases for a build and seal them, for `run --plan`. It runs no project code."""
    pools = tuple(pool or ())
    run_options = RunOptions(
        mode, policy, run_id, nonce, cases, pools, browser, baseline, baseline_status, acceptances
    )
    config = build_validated_config(Path(), run_options)
    out = out or get_default_output_directory(config.run_id, "-plan")
    plan = asyncio.run(
        run_plan_stage(RunDirectory(build), config, out, create_stage_context(config.policy, key))
    )
    print_output(f"Sealed {config.run_id}: {len(plan.slots)} cases under policy {config.policy.version}")
    print_output(f"Plan: {out}")
