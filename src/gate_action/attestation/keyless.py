"""Keyless signatures through sigstore-python. It is slow to import, so import this module lazily."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cryptography import x509
from cryptography.hazmat import asn1
from sigstore import dsse, errors, models, sign, verify
from sigstore.hashes import Hashed
from sigstore.oidc import IdentityToken
from sigstore_models.common.v1 import HashAlgorithm

from gate_action.attestation.workflow import CONFIG_VARIABLE, Workflow, WorkflowIdentity, fetch_token
from gate_action.formats.trust_policy import TrustedSigner
from gate_core.errors import GateError, InfrastructureError, UsageError, VerificationError
from gate_core.user_input import read_text

# Fulcio's certificate extensions, under 1.3.6.1.4.1.57264.1.
_ISSUER, _SIGNING_WORKFLOW, _REPOSITORY, _REF, _CALLER_WORKFLOW = 8, 9, 12, 14, 18

# sigstore logs a warning for each offline verification, and all of ours are offline.
logging.getLogger("sigstore").setLevel(logging.ERROR)


def _load_trust_config() -> models.ClientTrustConfig:
    path = os.environ.get(CONFIG_VARIABLE)
    if not path:
        return models.ClientTrustConfig.production(offline=True)
    try:
        return models.ClientTrustConfig.from_json(read_text(Path(path)))
    except ValueError:
        raise UsageError(
            "sigstore_config_invalid",
            f"{path} is not a Sigstore client trust config; correct {CONFIG_VARIABLE}",
        ) from None


def _wrap_digest(sha256: str) -> Hashed:
    return Hashed(algorithm=HashAlgorithm.SHA2_256, digest=bytes.fromhex(sha256))


class KeylessSigner:
    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        self.identity = f"{workflow.server}/{workflow.job_workflow_ref}"
        self.trust_entry = TrustedSigner(
            repository=workflow.repository,
            workflow=workflow.job_workflow_ref,
            ref=workflow.ref,
            issuer=workflow.iss,
        )

    @cached_property
    def _context(self) -> sign.SigningContext:
        # Verification is offline, so signing must use the services of the same built-in trusted root.
        return sign.SigningContext.from_trust_config(_load_trust_config())

    def sign_blob(self, sha256: str) -> bytes:
        return self._create_bundle(lambda signer: signer.sign_artifact(_wrap_digest(sha256)))

    def sign_statement(self, statement: bytes) -> bytes:
        return self._create_bundle(lambda signer: signer.sign_dsse(dsse.Statement(statement)))

    def _create_bundle(self, sign_with: Callable[[sign.Signer], models.Bundle]) -> bytes:
        try:
            # Tokens and certificates expire in minutes and a run can take hours, so fetch one per signature.
            with self._context.signer(IdentityToken(fetch_token())) as signer:
                return sign_with(signer).to_json().encode()
        except GateError:
            raise
        except Exception as error:  # noqa: BLE001  # sigstore's errors have no common base class.
            raise InfrastructureError(
                "signing_failed",
                f"Sigstore signing failed ({type(error).__name__}: {error}); retry, or pass --key",
            ) from None


@dataclass(frozen=True)
class _AnySignerPolicy:
    """A sigstore policy that accepts a certificate matching any of `trusted_signers`."""

    trusted_signers: Sequence[TrustedSigner]

    def verify(self, cert: x509.Certificate) -> None:
        identity = WorkflowIdentity(
            issuer=_read_extension(cert, _ISSUER),
            repository=_strip_origin(_read_extension(cert, _REPOSITORY)),
            ref=_read_extension(cert, _REF),
            caller_workflow=_strip_origin(_read_extension(cert, _CALLER_WORKFLOW)),
            signing_workflow=_strip_origin(_read_extension(cert, _SIGNING_WORKFLOW)),
        )
        reasons = [identity.get_rejection_reason(signer) for signer in self.trusted_signers]
        if all(reasons):
            raise VerificationError(
                "signer_untrusted", f"signer is not trusted: {'; '.join(map(str, reasons))}"
            )


def _read_extension(cert: x509.Certificate, number: int) -> str:
    oid = f"1.3.6.1.4.1.57264.1.{number}"
    try:
        extension = cert.extensions.get_extension_for_oid(x509.ObjectIdentifier(oid))
    except x509.ExtensionNotFound:
        raise VerificationError(
            "signer_untrusted", f"signer is not trusted: certificate lacks extension {oid}"
        ) from None
    return asn1.decode_der(str, extension.value.public_bytes())


def _strip_origin(url: str) -> str:
    return url.split("/", 3)[-1]


class KeylessVerifier:
    def __init__(self, trusted_signers: Sequence[TrustedSigner], trusted_root: Path | None) -> None:
        self._policy = _AnySignerPolicy(trusted_signers)
        try:
            root = (
                models.TrustedRoot.from_file(str(trusted_root))
                if trusted_root
                else _load_trust_config().trusted_root
            )
            self._verifier = verify.Verifier(trusted_root=root)
        except ValueError, errors.Error:
            raise UsageError(
                "trusted_root_invalid",
                f"{trusted_root or CONFIG_VARIABLE} contains no Sigstore trusted root; use a trusted_root.json",
            ) from None

    def verify(self, bundle_json: bytes, blob_sha256: str | None) -> str:
        """Verify the bundle of a blob, or of a statement if `blob_sha256` is `None`. Return the signer."""
        try:
            bundle = models.Bundle.from_json(bundle_json)
            if blob_sha256:
                self._verifier.verify_artifact(_wrap_digest(blob_sha256), bundle, self._policy)
            else:
                self._verifier.verify_dsse(bundle, self._policy)
        except VerificationError:
            raise
        except Exception as error:  # noqa: BLE001  # A malformed certificate raises many exception types.
            raise VerificationError(
                "signature_invalid", f"does not verify against the Sigstore trusted root: {error}"
            ) from None
        return _read_extension(bundle.signing_certificate, _SIGNING_WORKFLOW)
