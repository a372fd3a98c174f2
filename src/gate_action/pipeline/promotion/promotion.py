"""Verify a run, check it against the registry, write its packet and record the promotion."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gate_action.attestation.audit import Audit
from gate_action.attestation.signer import Signer
from gate_action.attestation.verification import Verification, sign_summary, verify_run
from gate_action.attestation.verifier import Verifier
from gate_action.formats.policy import Policy
from gate_action.formats.registry_entries import Promotion
from gate_action.formats.release_attempts import ATTEMPTS_FILE, AttemptHistory
from gate_action.pipeline.promotion.conditions import (
    find_registry_rejection_reasons,
    find_run_rejection_reasons,
)
from gate_action.pipeline.promotion.packet import build_attempt_history, copy_run
from gate_action.pipeline.review.registry_sync import find_unapplied_rejections
from gate_action.registry.repository import Registry
from gate_action.registry.state import RegistryState, TamperingError
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory, get_default_output_directory
from gate_core.errors import VerificationError


class NotPromotableError(Exception):
    """`args` contains the rejection reasons."""


@dataclass(frozen=True)
class TrustConfig:
    """The trusted inputs of a promotion. They come from the caller, never from the run directory."""

    policy: Policy
    verifier: Verifier
    registry: Registry
    signer: Signer | None
    commit: str | None = None


@dataclass(frozen=True)
class PromotionResult:
    packet: RunDirectory
    verification: Verification
    attempt_history: AttemptHistory


def promote_run(run: RunDirectory, trust: TrustConfig, output_path: Path | None) -> PromotionResult:
    _, audit = _verify_candidate(run, trust)
    manifest, receipt, registry = audit.plan.manifest, audit.receipt, trust.registry
    assert receipt, "a verified pass has a receipt"
    _raise_if_rejected(find_run_rejection_reasons(audit, trust.commit))

    def build_event(state: RegistryState) -> Promotion | None:
        _raise_if_rejected(find_registry_rejection_reasons(state, receipt, trust.policy.registry))
        recorded_run = state.get_run(manifest.run_id)
        _raise_if_rejected(find_unapplied_rejections(audit.plan, audit.verdict, recorded_run))
        promotion = Promotion(run_id=manifest.run_id, report_sha256=receipt.report_sha256)
        return None if recorded_run.is_promoted else promotion

    packet = None
    try:
        build_event(registry.read_state(manifest.registry_head))
        packet = RunDirectory.create(
            output_path or get_default_output_directory(f"release-{manifest.run_id}")
        )
        verification = _write_packet(run, packet, trust, audit)
        # `update` repeats the checks, since a quarantine may have been recorded concurrently.
        history = build_attempt_history(registry.update(build_event, manifest.registry_head), manifest.run_id)
        write_record(packet.path / ATTEMPTS_FILE, history)
    except BaseException as error:
        if packet:
            packet.discard()
        if isinstance(error, TamperingError):
            raise NotPromotableError(str(error)) from None
        raise
    return PromotionResult(packet, verification, history)


def _write_packet(run: RunDirectory, packet: RunDirectory, trust: TrustConfig, audit: Audit) -> Verification:
    """Copy `run` to `packet`, then verify the copy and sign its summary, since the copy is released."""
    copy_run(run, packet)
    verification, packet_audit = _verify_candidate(packet, trust)
    if packet_audit.report.attestation != audit.report.attestation:
        raise NotPromotableError(f"{run.path} changed while it was being copied")
    if trust.signer:
        resource = f"urn:eval-gate:subject:sha256:{audit.plan.manifest.subject.sha256}"
        summary = sign_summary(verification, trust.signer, resource)
        AttestationPaths(packet).verification_summary.write_bytes(summary)
    return verification


def _verify_candidate(run: RunDirectory, trust: TrustConfig) -> tuple[Verification, Audit]:
    try:
        verification = verify_run(run, trust.verifier, policy=trust.policy)
    except VerificationError as error:
        raise NotPromotableError(error.message) from None
    if not verification.audit:
        raise NotPromotableError(f"not checked: {verification.skipped_checks[0]}")
    return verification, verification.audit


def _raise_if_rejected(rejection_reasons: Iterable[str]) -> None:
    if reasons := tuple(rejection_reasons):
        raise NotPromotableError(*reasons)
