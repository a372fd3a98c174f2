"""The subset of the Sigstore bundle format that key-based signatures use."""

import base64
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError
from pydantic.alias_generators import to_camel

from gate_core.errors import VerificationError

IN_TOTO_PAYLOAD_TYPE: Final = "application/vnd.in-toto+json"
MEDIA_TYPE: Final = "application/vnd.dev.sigstore.bundle.v0.3+json"


def _decode_base64(value: object) -> bytes:
    return value if isinstance(value, bytes) else base64.b64decode(str(value), validate=True)


Base64 = Annotated[
    bytes, PlainValidator(_decode_base64), PlainSerializer(lambda raw: base64.b64encode(raw).decode())
]


class CamelModel(BaseModel):
    """Base model for third-party formats: camelCase keys, unknown keys ignored."""

    model_config = ConfigDict(frozen=True, alias_generator=to_camel, populate_by_name=True, defer_build=True)


class KeyHint(CamelModel):
    hint: Base64
    """The SHA-256 of the public key."""


class VerificationMaterial(CamelModel):
    public_key: KeyHint | None = None
    """None in a keyless bundle."""


class MessageDigest(CamelModel):
    algorithm: Literal["SHA2_256"]
    digest: Base64


class MessageSignature(CamelModel):
    message_digest: MessageDigest
    signature: Base64


class EnvelopeSignature(CamelModel):
    sig: Base64


class Envelope(CamelModel):
    payload: Base64
    payload_type: Literal["application/vnd.in-toto+json"]
    signatures: tuple[EnvelopeSignature]


class Bundle(CamelModel):
    media_type: Literal[
        "application/vnd.dev.sigstore.bundle.v0.3+json",
        "application/vnd.dev.sigstore.bundle+json;version=0.3",
    ]
    verification_material: VerificationMaterial
    message_signature: MessageSignature | None = None
    dsse_envelope: Envelope | None = None

    @classmethod
    def parse(cls, raw: bytes) -> Self:
        try:
            return cls.model_validate_json(raw)
        except ValidationError as error:
            first_error = error.errors()[0]
            field_path = ".".join(map(str, first_error["loc"])) or "JSON"
            raise VerificationError(
                "bundle_malformed",
                f"not a Sigstore v0.3 bundle ({field_path}: {first_error['msg']}); "
                "if cosign 2 wrote it, sign again with cosign 3 or `eval-gate sign`",
            ) from None


def encode_dsse_payload(payload: bytes) -> bytes:
    """Return the DSSE pre-authentication encoding of `payload`, which the signature covers."""
    payload_type = IN_TOTO_PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(payload_type), payload_type, len(payload), payload)
