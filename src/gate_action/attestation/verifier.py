"""Verifies one bundle, offline, against the signers that the caller trusts."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gate_action.attestation.bundles import Bundle, encode_dsse_payload
from gate_action.attestation.statements import InTotoStatement
from gate_action.formats.digests import digest_bytes
from gate_action.formats.trust_policy import TrustedSigner, format_key_name
from gate_core.errors import VerificationError
lazy from gate_action.attestation.keyless import KeylessVerifier
lazy from gate_action.formats.signatures import is_signed_by


@dataclass(frozen=True)
class SignedStatement:
    signer: str
    statement: InTotoStatement
    sha256: str


class Verifier:
    """Each `verify_*` method raises `VerificationError` on failure."""

    def __init__(self, signers: Iterable[TrustedSigner], trusted_root: Path | None = None) -> None:
        signers = tuple(signers)
        self._keys = {format_key_name(signer.key): signer.key for signer in signers if signer.key}
        self._workflows = [signer for signer in signers if not signer.key]
        self._trusted_root = trusted_root

    def verify_blob(self, bundle: bytes, sha256: str) -> str:
        """Return the identity that signed the blob whose digest is `sha256`."""
        parsed = Bundle.parse(bundle)
        if not (message_signature := parsed.message_signature):
            raise VerificationError("bundle_malformed", "bundle has no messageSignature")
        if message_signature.message_digest.digest.hex() != sha256:
            raise VerificationError(
                "digest_mismatch",
                "signed digest mismatch: the file was changed, or belongs to another run "
                f"(signed {message_signature.message_digest.digest.hex()[:64]}, computed {sha256})",
            )
        if hint := parsed.verification_material.public_key:
            return self._verify_key_signature(hint.hint, bytes.fromhex(sha256), message_signature.signature)
        return self._keyless_verifier.verify(bundle, sha256)

    def verify_statement(self, bundle: bytes, predicate_type: str) -> SignedStatement:
        """Verify the signature and `predicate_type`. The caller must check the subjects and the predicate."""
        parsed = Bundle.parse(bundle)
        if not (envelope := parsed.dsse_envelope):
            raise VerificationError("statement_malformed", "bundle has no dsseEnvelope")
        if hint := parsed.verification_material.public_key:
            digest = hashlib.sha256(encode_dsse_payload(envelope.payload)).digest()
            signer = self._verify_key_signature(hint.hint, digest, envelope.signatures[0].sig)
        else:
            signer = self._keyless_verifier.verify(bundle, None)
        statement = InTotoStatement.parse(envelope.payload)
        if statement.predicate_type != predicate_type:
            raise VerificationError(
                "predicate_type_mismatch",
                f"predicateType is {statement.predicate_type}, expected {predicate_type}",
            )
        return SignedStatement(signer, statement, digest_bytes(envelope.payload))

    def _verify_key_signature(self, hint: bytes, digest: bytes, signature: bytes) -> str:
        name = f"key sha256:{hint.hex()}"
        if name not in self._keys:
            raise VerificationError("signer_untrusted", f"signer is not trusted: {name}")
        if not is_signed_by(self._keys[name], digest, signature):
            raise VerificationError("signature_invalid", f"signature is invalid for {name}")
        return name

    @cached_property
    def _keyless_verifier(self) -> KeylessVerifier:
        if not self._workflows:
            raise VerificationError(
                "signer_untrusted", "signer is not trusted: it is keyless; expected a key"
            )
        return KeylessVerifier(self._workflows, self._trusted_root)
