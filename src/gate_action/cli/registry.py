"""`eval-gate registry`: inspects the registry and records remediation steps."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.options import PolicyFile
from gate_action.cli.output import print_output
from gate_core.errors import Exit
lazy from gate_action.formats.policy import Policy
lazy from gate_action.formats.registry_entries import Remediation, RemediationStep, Retirement
lazy from gate_action.pipeline.run_options import parse_choice
lazy from gate_action.registry.incidents import get_quarantined_run, validate_remediation
lazy from gate_action.registry.repository import Registry, open_registry
lazy from gate_action.registry.state import TamperingError
lazy from gate_action.registry.views import describe_incident, find_entries, format_overview
lazy from gate_action.storage.user_files import load_policy_and_directory

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Inspect the registry of holdout runs.")


def load_policy_and_registry(policy_path: Path | None, project: Path = Path()) -> tuple[Policy, Registry]:
    policy, directory = load_policy_and_directory(project, policy_path)
    return policy, open_registry(policy.registry, directory)


@app.command("list")
def list_runs(policy: PolicyFile = None) -> None:
    """List the recorded runs and packs, oldest first."""
    _, registry = load_policy_and_registry(policy)
    state = registry.read_state()
    print_output(
        *format_overview(state) if state.entries else [f"The registry at {registry.store.name} is empty."]
    )


@app.command("show")
def show_entries(
    name: Annotated[str, typer.Argument(metavar="ID", help="A run id, or a pack's rotation id.")],
    policy: PolicyFile = None,
) -> None:
    """Print the entries about one run or pack as JSON Lines."""
    _, registry = load_policy_and_registry(policy)
    state = registry.read_state()
    print_output(*(state.get_entry_json(entry.number).decode() for entry in find_entries(state, name)))


@app.command("check")
def check_integrity(
    policy: PolicyFile = None,
    head: Annotated[
        str | None, typer.Option(metavar="DIGEST", help="An earlier head digest that the chain must contain.")
    ] = None,
) -> None:
    """Verify the hash chain, and each disclosed seed against its commitment."""
    _, registry = load_policy_and_registry(policy)
    try:
        state = registry.read_state(head and head.lower())
    except TamperingError as error:
        print_output(f"FAILED: {error}")
        raise typer.Exit(Exit.FAIL) from None
    seed_count = sum(len(entry.event.seeds) for entry in state.entries if isinstance(entry.event, Retirement))
    print_output(
        f"INTACT: {len(state.entries)} entries at {registry.store.name}",
        f"disclosed seeds that match their commitments: {seed_count}",
        f"head: {state.head or 'none'}",
    )


@app.command("incident")
def manage_incident(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID", help="The quarantined run.")],
    step: Annotated[
        str | None, typer.Option(help="Record contain, preserve, classify, fix, retest or rotate.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="A public description of the step.")] = "",
    retest: Annotated[str | None, typer.Option(metavar="RUN_ID", help="The run on fresh seeds.")] = None,
    policy: PolicyFile = None,
) -> None:
    """Show the remediation status of a quarantined run, or record a step."""
    _, registry = load_policy_and_registry(policy)
    if step or note or retest:
        remediation = Remediation(
            run_id=run_id,
            step=parse_choice(RemediationStep, "--step", step or ""),
            note=note,
            retest_run_id=retest,
        )
        state = registry.update(lambda state: validate_remediation(state, remediation))
    else:
        state = registry.read_state()
    print_output(*describe_incident(get_quarantined_run(state, run_id)))
