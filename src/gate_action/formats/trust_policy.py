"""The policy's `[trust]` table: who may sign a run, and who may review one."""

import base64
import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator
lazy from cryptography.exceptions import UnsupportedAlgorithm
lazy from cryptography.hazmat.primitives.asymmetric import ec
lazy from cryptography.hazmat.primitives.serialization import load_der_public_key

from gate_action.formats.digests import digest_bytes
from gate_core.user_input import UserModel

GITHUB_ISSUER = "https://token.actions.githubusercontent.com"

_PEM_ARMOR = re.compile(r"-----(BEGIN|END) PUBLIC KEY-----|\s")
_WORKFLOW = re.compile(r"\*|([\w.-]+/[\w.-]+/)?\.github/workflows/[^/@]+(?(1)(@.+)?)")


def parse_public_key(text: str) -> str:
    """Validate a `cosign.pub`, with or without PEM armor, and return its base64 body."""
    body = _PEM_ARMOR.sub("", text)
    try:
        key = load_der_public_key(base64.b64decode(body, validate=True))
    except ValueError, UnsupportedAlgorithm:
        raise ValueError("not a public key; use the text of a cosign.pub") from None
    if not (isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1)):
        raise ValueError("not an ECDSA P-256 key; create one with `cosign generate-key-pair`")  # noqa: TRY004
    return body


PublicKey = Annotated[str, AfterValidator(parse_public_key)]
NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


def format_key_name(key: str) -> str:
    return f"key sha256:{digest_bytes(base64.b64decode(key))}"


class TrustedSigner(UserModel):
    """A public key, or a GitHub workflow that signs keyless. `workflow` and `ref` may contain `*`."""

    key: PublicKey | None = None
    repository: NonEmptyText | None = None
    workflow: NonEmptyText | None = None
    ref: NonEmptyText | None = None
    issuer: NonEmptyText = GITHUB_ISSUER

    @model_validator(mode="after")
    def _validate_key_or_workflow(self) -> Self:
        if self.key:
            if self.repository or self.workflow or self.ref or self.issuer != GITHUB_ISSUER:
                raise ValueError("`key` cannot be combined with repository, workflow, ref or issuer")
        elif not (self.repository and self.workflow and self.ref):
            raise ValueError("set `key`, or all of repository, workflow and ref")
        elif not re.fullmatch(r"[\w.-]+/[\w.-]+", self.repository):
            raise ValueError(f"repository must be OWNER/NAME, got {self.repository!r}")
        elif not _WORKFLOW.fullmatch(self.workflow):
            raise ValueError(
                "workflow must be .github/workflows/FILE, "
                f"or OWNER/NAME/.github/workflows/FILE[@REF] if reusable, got {self.workflow!r}"
            )
        elif not self.ref.startswith(("refs/", "*")):
            raise ValueError(
                f"ref must be a full name such as refs/heads/main or refs/tags/v*, got {self.ref!r}"
            )
        return self


class Reviewer(UserModel):
    name: NonEmptyText
    key: PublicKey

    @property
    def signer(self) -> TrustedSigner:
        return TrustedSigner(key=self.key)


class Trust(UserModel):
    signers: tuple[TrustedSigner, ...] = ()
    reviewers: tuple[Reviewer, ...] = ()
    keyless_when_private: bool = Field(
        default=False, description="Allow a private repository's name in the transparency log."
    )

    @model_validator(mode="after")
    def _validate_unique_reviewers(self) -> Self:
        names = {reviewer.name.casefold() for reviewer in self.reviewers}
        keys = {reviewer.key for reviewer in self.reviewers}
        if min(len(names), len(keys)) < len(self.reviewers):
            raise ValueError("two reviewers share a name or a key; each must be unique")
        return self
