"""`eval-gate sign`."""

from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.options import RunArgument
from gate_action.cli.output import print_output
from gate_core.errors import Exit, UsageError, VerificationError
lazy from gate_action.attestation.signer import find_signer
lazy from gate_action.pipeline.signing import sign_run
lazy from gate_action.storage.run_directory import RunDirectory
lazy from gate_action.storage.user_files import load_policy
lazy from gate_action.system.console import print_message


def sign_directory(
    run: RunArgument,
    *,
    key: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A cosign key, decrypted with COSIGN_PASSWORD. By default, keyless."
        ),
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require that the run used this policy.")
    ] = None,
) -> None:
    """Recompute a run's verdict from its evidence, and sign it. Runs no project code."""
    trusted_policy = load_policy(policy)
    signer = find_signer(key, trusted_policy.trust)
    if not signer:
        raise UsageError(
            "signing_key_missing",
            "no signer is available; pass --key. Keyless signing needs a GitHub job with "
            "`id-token: write`, a public repository, and a policy that lists this workflow or no signers",
        )
    try:
        with (directory := RunDirectory(run)).lock():
            report = sign_run(directory, signer, trusted_policy if policy else None).report
    except VerificationError as error:
        print_message(f"not signed: {error}")
        raise typer.Exit(Exit.FAIL) from None
    print_output(f"Signed run {report.run.run_id} ({report.aggregates.decision}) as {signer.identity}")
