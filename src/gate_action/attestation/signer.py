"""Selects key-based signing, keyless signing or none."""

from pathlib import Path
from typing import Protocol

from gate_action.attestation.workflow import Workflow
from gate_action.formats.trust_policy import Trust, TrustedSigner
from gate_core.errors import UsageError
lazy from gate_action.attestation.cosign_keys import KeySigner
lazy from gate_action.attestation.keyless import KeylessSigner


class Signer(Protocol):
    """`sign_blob` and `sign_statement` return a Sigstore bundle as JSON."""

    @property
    def identity(self) -> str: ...

    @property
    def trust_entry(self) -> TrustedSigner:
        """The `[trust] signers` entry that matches this signer."""

    @property
    def workflow(self) -> Workflow | None:
        """`None` for a key-based signer."""

    def sign_blob(self, sha256: str) -> bytes: ...

    def sign_statement(self, statement: bytes) -> bytes: ...


def find_signer(key: Path | None, trust: Trust) -> Signer | None:
    """Return the signer, if any. `key` is decrypted now, so that a wrong password fails before the run."""
    if key:
        signer = KeySigner.load(key)
        if trust.signers and signer.trust_entry not in trust.signers:
            raise UsageError(
                "signer_not_listed",
                f"{key} is not among the policy's [trust] signers; add its public key there",
            )
        return signer
    workflow = Workflow.from_environment()
    if not workflow or not (workflow.repository_visibility == "public" or trust.keyless_when_private):
        return None
    if trust.signers and all(
        trusted.key or workflow.identity.get_rejection_reason(trusted) for trusted in trust.signers
    ):
        return None
    return KeylessSigner(workflow)
