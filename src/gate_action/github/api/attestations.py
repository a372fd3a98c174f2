"""Uploads a run's keyless attestations, which `gh attestation verify` looks up by artifact digest."""

import json
from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

from gate_action.attestation.bundles import Base64, Bundle, CamelModel
from gate_action.attestation.signed_directory import read_bundle
from gate_action.attestation.statements import InTotoStatement
from gate_action.github.api.rest_client import GitHubClient
from gate_action.github.api.retries import NotFoundError, retry_transient_errors
from gate_action.storage.attestation_paths import AttestationPaths
from gate_core.errors import CorruptDataError, VerificationError


class _DsseEnvelope(BaseModel):
    payload: Base64


class _StoredBundle(CamelModel):
    dsse_envelope: _DsseEnvelope | None = None


class _StoredAttestation(BaseModel):
    bundle: _StoredBundle | None = None


class _AttestationPage(BaseModel):
    attestations: list[_StoredAttestation] = []


def upload_attestations(client: GitHubClient, paths: AttestationPaths) -> None:
    for path in (paths.provenance, paths.eval_result, paths.verification_summary):
        if not path.exists():
            continue
        try:
            bundle_bytes = read_bundle(path, paths.get_relative_name(path))
            bundle = Bundle.parse(bundle_bytes)
            if bundle.dsse_envelope and not bundle.verification_material.public_key:
                _upload_bundle(client, bundle_bytes, _normalize_statement(bundle.dsse_envelope.payload))
        except VerificationError, ValueError:
            raise CorruptDataError(
                "attestation_invalid", f"{paths.get_relative_name(path)} is not a valid Sigstore bundle"
            ) from None


def _normalize_statement(payload: bytes) -> InTotoStatement:
    """Parse `payload` and clear `timeVerified`, the only field that differs in a repeated promotion."""
    statement = InTotoStatement.parse(payload)
    return statement.model_copy(update={"predicate": statement.predicate | {"timeVerified": None}})


@retry_transient_errors
def _upload_bundle(client: GitHubClient, bundle: bytes, statement: InTotoStatement) -> None:
    subject, *_ = statement.subjects.values()
    if statement not in _iter_stored_statements(client, str(subject)):
        client.send_request("POST", "attestations", json={"bundle": json.loads(bundle)})


def _iter_stored_statements(client: GitHubClient, sha256: str) -> Iterator[InTotoStatement]:
    with suppress(NotFoundError):
        for page in client.iter_pages(_AttestationPage, f"attestations/sha256:{sha256}"):
            for stored in page.attestations:
                # Other tools may have attested the same digest in other formats.
                with suppress(VerificationError):
                    if stored.bundle and stored.bundle.dsse_envelope:
                        yield _normalize_statement(stored.bundle.dsse_envelope.payload)
