"""`eval-gate calibrate`."""

import typer

from gate_action.cli.options import RunArgument
from gate_action.system.console import print_message
from gate_core.errors import UsageError
lazy from gate_action.judge.thresholds import select_scored_outcomes
lazy from gate_action.pipeline.baseline_run import read_baseline_run
lazy from gate_action.pipeline.onboarding.calibration import propose_policy
lazy from prompt_bank.case import Pool


def calibrate_policy(run: RunArgument) -> None:
    """Print a policy whose thresholds fit a measured run, for a model that fails the default thresholds."""
    measured = read_baseline_run(run)
    if not measured.outcomes:
        raise UsageError(
            "run_quarantined", f"{run} was quarantined, so it has no scores; fix the violation first"
        )
    outcomes = select_scored_outcomes(measured.outcomes, [Pool.PUBLIC_DEV])
    typer.echo(propose_policy(outcomes, measured.plan.manifest.policy), nl=False)
    print_message(
        "Save this as eval-policy.toml. For tighter thresholds, measure with `run --mode manual_audit`."
    )
