"""`eval-gate merge`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli import options
lazy from gate_action.cli.interrupts import format_options, format_positional, suggest_continuation
lazy from gate_action.cli.run_support import create_stage_context, exit_with_result
lazy from gate_action.pipeline import shard_merge, stages
lazy from gate_action.pipeline.option_check import require_matching_options
lazy from gate_action.pipeline.run_options import RunOptions
lazy from gate_action.storage.run_directory import RunDirectory


def merge_runs(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="The shards' run directories.")],
    *,
    out: Annotated[Path, typer.Option(metavar="RUN", help="A new directory for the merged run.")],
    plan: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The expected plan; by default the first shard's.")
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The expected policy of the plan.")
    ] = None,
    key: options.Key = None,
) -> None:
    """Merge the shards of one plan and judge them. It runs no project code."""
    had_manifest = RunDirectory(out).is_sealed

    def get_continuation_arguments() -> list[str]:
        # The journal is complete before the manifest exists.
        if RunDirectory(out).is_sealed and not had_manifest:
            return ["run", *format_options({"--key": key, "--plan": out, "--out": out}), "--resume"]
        values = {"--plan": plan, "--policy": policy, "--key": key, "--out": out}
        return ["merge", *map(format_positional, runs), *format_options(values)]

    with suggest_continuation(get_continuation_arguments):
        source = RunDirectory(plan or runs[0])
        sealed_plan = stages.open_plan(source)
        require_matching_options(RunOptions(policy=policy), sealed_plan)
        context = create_stage_context(sealed_plan.manifest.policy, key)
        result = shard_merge.merge_shards(
            sealed_plan, source, [RunDirectory(run) for run in runs], out, context
        )
    exit_with_result(result)
