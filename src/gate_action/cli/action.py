"""`eval-gate action`: the subcommands that action.sh runs in containers."""

from pathlib import Path
from typing import Annotated

import typer

from gate_core.errors import UsageError
lazy from gate_action.attestation.signer import find_signer
lazy from gate_action.github.action import action_job, dependencies
lazy from gate_action.github.action.action_inputs import ActionInputs
lazy from gate_action.github.action.checkout import check_out_revision
lazy from gate_action.github.action.containers import ContainerEngine
lazy from gate_action.storage.user_files import load_policy

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, hidden=True)


@app.command("direct")
def coordinate_job(temp_directory: Path, output_directory: Path, image: str) -> None:
    """Request this job's stages from action.sh."""
    inputs = ActionInputs.from_environment()
    engine = ContainerEngine(temp_directory, image, inputs.network)
    raise typer.Exit(action_job.run_job(engine, inputs, temp_directory, output_directory))


@app.command("checkout")
def check_out_commit(revision: str, directory: Path, *, whole: bool = False) -> None:
    """Check out a commit of the job's repository; with --whole, include submodules and LFS files."""
    check_out_revision(revision, directory, is_full=whole)


@app.command("fetch")
def download_dependencies(checkout: Path, project: Path, rustup_home: Path) -> None:
    """Download a project's model, toolchain and crates."""
    dependencies.fetch_dependencies(checkout, project, rustup_home)


@app.command("check-signer")
def check_signer(policy: Annotated[Path, typer.Option()], key: Path | None = None) -> None:
    """Fail if this job has no trusted signer: an unsigned run would waste the candidate's only attempt."""
    trust = load_policy(policy).trust
    if not (trust.signers and find_signer(key, trust)):
        raise UsageError(
            "signer_not_listed",
            "a release candidate must be signed by one of the policy's [trust] signers, and this job has none; "
            "list one, and give the job its key or `id-token: write`",
        )
