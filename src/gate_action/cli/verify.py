"""`eval-gate verify`."""

from pathlib import Path
from typing import Annotated

import typer
lazy from pydantic import ValidationError

from gate_action.cli.options import RunArgument, TrustedRoot
from gate_action.cli.output import print_output
from gate_core.errors import Exit, UsageError, VerificationError
lazy from gate_action.attestation.cosign_keys import read_public_key
lazy from gate_action.attestation.verification import CheckLog, verify_run
lazy from gate_action.attestation.verifier import Verifier
lazy from gate_action.formats.trust_policy import TrustedSigner
lazy from gate_action.storage.attestation_paths import AttestationPaths
lazy from gate_action.storage.run_directory import RunDirectory
lazy from gate_action.storage.user_files import load_policy


def verify_directory(  # noqa: PLR0913
    run: RunArgument,
    *,
    key: Annotated[Path | None, typer.Option(metavar="PUB", help="Trust this cosign public key.")] = None,
    site: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A deployed directory that must equal the evaluated site."),
    ] = None,
    promoted: Annotated[
        bool, typer.Option("--promoted", help="Accept only the packet of a release.")
    ] = False,
    repository: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Trust keyless signatures from this repository.")
    ] = None,
    workflow: Annotated[
        str | None, typer.Option(metavar="PATH", help="Only from this workflow, as .github/workflows/FILE.")
    ] = None,
    ref: Annotated[
        str | None, typer.Option("--ref", metavar="REF", help="Only from this ref, as in 'refs/tags/v*'.")
    ] = None,
    issuer: Annotated[
        str | None, typer.Option(metavar="URL", help="By default, GitHub's OIDC issuer.")
    ] = None,
    trusted_root: TrustedRoot = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require this policy, and trust its signers.")
    ] = None,
) -> None:
    """Verify a run offline: its signatures, digests and verdict."""
    directory, required_policy = RunDirectory(run), load_policy(policy) if policy else None
    constraints = {"repository": repository, "workflow": workflow, "ref": ref, "issuer": issuer}
    signer = _parse_signer_options(
        key, {name: value for name, value in constraints.items() if value is not None}
    )
    signers = (signer,) if signer else required_policy.trust.signers if required_policy else ()
    if not signers and AttestationPaths(directory).report_bundle.exists():
        raise UsageError(
            "signer_not_specified",
            "no trusted signer; pass --key, --repository, or a --policy that lists signers",
        )
    if site and not site.is_dir():
        raise UsageError("option_invalid", f"--site {site} is not a directory; pass the deployed directory")

    log, verification, failure = CheckLog(), None, None
    try:
        verification = verify_run(directory, Verifier(signers, trusted_root), site, required_policy, log)
    except VerificationError as error:
        failure = error.message
    unconstrained = [
        f"which {name} signed; pin it with --{name}"
        for name in ("workflow", "ref")
        if repository and not constraints[name]
    ]
    lines = [
        *(f"checked: {line}" for line in log.passed_checks),
        *(f"not checked: {line}" for line in (*log.skipped_checks, *unconstrained)),
    ]
    if promoted and not failure and not AttestationPaths(directory).verification_summary.exists():
        failure = "this run passed but was not promoted: it has no verification summary"
    if failure or not verification:
        print_output(*lines, f"FAILED: {failure}")
        raise typer.Exit(Exit.FAIL)
    manifest = verification.run.plan.manifest
    extent = "" if verification.audit and verification.audit.is_complete else " IN PART"
    status = "passed" if verification.audit else "is authentic, and passed"
    outcome = (
        f"VERIFIED{extent}: run {manifest['run_id']} {status} "
        f"in mode {manifest['mode']}, policy {manifest['policy']['version']}; {verification.describe_pass()}"
    )
    print_output(*lines, outcome)


def _parse_signer_options(key: Path | None, constraints: dict[str, str]) -> TrustedSigner | None:
    if not constraints:
        return read_public_key(key) if key else None
    if key:
        raise UsageError(
            "option_conflict",
            f"--{next(iter(constraints))} applies only to keyless signatures; pass --key or --repository, not both",
        )
    if "repository" not in constraints:
        raise UsageError("option_missing", f"--{next(iter(constraints))} requires --repository")
    try:
        return TrustedSigner.model_validate({"workflow": "*", "ref": "*"} | constraints)
    except ValidationError as error:
        detail = error.errors()[0]
        option = "".join(f"--{name}: " for name in detail["loc"])
        raise UsageError("option_invalid", option + detail["msg"].removeprefix("Value error, ")) from None
