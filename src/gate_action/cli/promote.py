"""`eval-gate promote`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.options import PolicyFile, TrustedRoot
from gate_action.cli.output import print_output
from gate_action.cli.registry import load_policy_and_registry
from gate_action.system.console import print_message
from gate_core.errors import Exit, UsageError
lazy from gate_action.attestation.cosign_keys import read_key, read_public_key
lazy from gate_action.attestation.signer import Signer, find_signer
lazy from gate_action.attestation.verifier import Verifier
lazy from gate_action.formats.trust_policy import Trust, TrustedSigner
lazy from gate_action.github.api.job_context import COMMIT_PATTERN
lazy from gate_action.pipeline.promotion.promotion import (
    NotPromotableError,
    PromotionResult,
    TrustConfig,
    promote_run,
)
lazy from gate_action.storage.attestation_paths import AttestationPaths
lazy from gate_action.storage.run_directory import RunDirectory

SigningKey = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A cosign key signs the verification summary; a public key only verifies."
    ),
]
PacketOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The release packet; by default in eval-gate-out/.")
]


def promote_candidate(  # noqa: PLR0913
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A release candidate's run directory.")],
    *,
    policy: PolicyFile = None,
    key: SigningKey = None,
    commit: Annotated[
        str | None, typer.Option(metavar="SHA", help="The run must have been built from this commit.")
    ] = None,
    out: PacketOption = None,
    trusted_root: TrustedRoot = None,
) -> None:
    """Create the release packet of a candidate that passed on its first attempt."""
    if commit is not None and not COMMIT_PATTERN.fullmatch(commit := commit.lower()):
        raise UsageError(
            "option_invalid", f"--commit must be a full commit id, got {commit!r}; see `git rev-parse HEAD`"
        )
    if out:
        require_empty_directory(out)
    directory = RunDirectory(run)
    is_signed = AttestationPaths(directory).report_bundle.exists()
    trust_config = load_trust_config(policy, key, commit, trusted_root, needs_signers=is_signed)
    try:
        print_promotion(promote_run(directory, trust_config, out), trust_config)
    except NotPromotableError as error:
        print_rejection(error.args)
        raise typer.Exit(Exit.FAIL) from None


def require_empty_directory(path: Path) -> None:
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise UsageError(
            "output_exists", f"{path} already exists and is never overwritten; choose another --out"
        )


def load_trust_config(
    policy: Path | None,
    key: Path | None,
    commit: str | None,
    trusted_root: Path | None,
    *,
    needs_signers: bool,
) -> TrustConfig:
    trusted_policy, registry = load_policy_and_registry(policy)
    signer, signers = _resolve_signers(key, trusted_policy.trust)
    if needs_signers and not signers:
        raise UsageError(
            "signer_not_specified", "no trusted signer; pass --key, or a --policy that lists [trust] signers"
        )
    return TrustConfig(trusted_policy, Verifier(signers, trusted_root), registry, signer, commit)


def print_rejection(causes: Iterable[str]) -> None:
    print_output(*(f"NOT PROMOTED: {cause}" for cause in causes))


def print_promotion(result: PromotionResult, trust_config: TrustConfig) -> None:
    if not trust_config.signer:
        print_message(
            "warning: no signer is available, so the packet has no verification summary; pass a private --key"
        )
    verification, history = result.verification, result.attempt_history
    print_output(
        *(f"checked: {line}" for line in verification.passed_checks),
        *(f"not checked: {line}" for line in verification.skipped_checks),
        *(f"not checked: {gap.describe()}" for gap in history.history_gaps),
        *(f"on record: {attempt.run_id} ({attempt.mode}, {attempt.outcome})" for attempt in history.attempts),
        f"PROMOTED: run {history.promoted}; {verification.describe_pass()}; deploy {result.packet.site}",
    )


def _resolve_signers(key: Path | None, trust: Trust) -> tuple[Signer | None, tuple[TrustedSigner, ...]]:
    """Return the signer and the trusted signers. `key` is trusted only if `trust.signers` is empty."""
    if key and "BEGIN PUBLIC KEY" in read_key(key):
        return None, trust.signers or (read_public_key(key),)
    signer = find_signer(key, trust)
    return signer, trust.signers or ((signer.trust_entry,) if key and signer else ())
