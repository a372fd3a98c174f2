"""Offline signing with a key from `cosign generate-key-pair`."""

import base64
import hashlib
import os
import re
from pathlib import Path
from typing import Literal, Self

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from pydantic import Field
lazy from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
lazy from nacl.exceptions import CryptoError
lazy from nacl.secret import SecretBox

from gate_action.attestation import bundles
from gate_action.attestation.bundles import Base64, CamelModel
from gate_action.formats.signatures import _PREHASHED_ECDSA
from gate_action.formats.trust_policy import TrustedSigner, format_key_name, parse_public_key
from gate_core.errors import UsageError
from gate_core.user_input import read_text

PASSWORD_VARIABLE = "COSIGN_PASSWORD"  # noqa: S105

_PRIVATE_KEY = re.compile(r"-----BEGIN ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY-----([^-]+)-----END")


class _ScryptParams(CamelModel):
    n: Literal[32768, 65536, 131072] = Field(alias="N")
    r: Literal[8]
    p: Literal[1]


class _Kdf(CamelModel):
    name: Literal["scrypt"]
    params: _ScryptParams
    salt: Base64


class _Cipher(CamelModel):
    name: Literal["nacl/secretbox"]
    nonce: Base64


class _EncryptedKey(CamelModel):
    kdf: _Kdf
    cipher: _Cipher
    ciphertext: Base64

    def decrypt(self, password: bytes) -> bytes:
        derived_key = Scrypt(self.kdf.salt, SecretBox.KEY_SIZE, **dict(self.kdf.params)).derive(password)
        return SecretBox(derived_key).decrypt(self.ciphertext, self.cipher.nonce)


def read_key(path: Path) -> str:
    if "KEY-----" in str(path):  # The file-not-found error would print the key.
        raise UsageError(
            "key_not_a_path", "--key takes the path of a key file, not the key; write it to a file"
        )
    return read_text(path)


class KeySigner:
    workflow = None

    def __init__(self, key: ec.EllipticCurvePrivateKey) -> None:
        self._key = key
        self._public_key_der = key.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        self.public_key = base64.b64encode(self._public_key_der).decode()
        self.identity = format_key_name(self.public_key)
        self.trust_entry = TrustedSigner(key=self.public_key)

    @classmethod
    def load(cls, path: Path) -> Self:
        pem_match = _PRIVATE_KEY.search(read_key(path))
        try:
            encrypted = _EncryptedKey.model_validate_json(base64.b64decode(pem_match[1] if pem_match else ""))
        except ValueError:
            raise UsageError(
                "private_key_invalid",
                f"{path} is not a cosign private key; pass the cosign.key from `cosign generate-key-pair`",
            ) from None
        password = os.environ.get(PASSWORD_VARIABLE, "")
        try:
            key = serialization.load_der_private_key(encrypted.decrypt(os.fsencode(password)), None)
        except CryptoError:
            cause = "does not decrypt" if password else "is not set, but is required to decrypt"
            raise UsageError(
                "key_password_invalid", f"{PASSWORD_VARIABLE} {cause} {path}; set it to the key's password"
            ) from None
        if not (isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1)):
            raise UsageError(
                "key_algorithm_unsupported",
                f"{path} is not an ECDSA P-256 key; create one with `cosign generate-key-pair`",
            )
        return cls(key)

    def sign_blob(self, sha256: str) -> bytes:
        digest = bytes.fromhex(sha256)
        signature = bundles.MessageSignature(
            message_digest=bundles.MessageDigest(algorithm="SHA2_256", digest=digest),
            signature=self._key.sign(digest, _PREHASHED_ECDSA),
        )
        return self._build_bundle(signature, None)

    def sign_statement(self, statement: bytes) -> bytes:
        signature = self._key.sign(bundles.encode_dsse_payload(statement), ec.ECDSA(SHA256()))
        envelope = bundles.Envelope(
            payload=statement,
            payload_type=bundles.IN_TOTO_PAYLOAD_TYPE,
            signatures=(bundles.EnvelopeSignature(sig=signature),),
        )
        return self._build_bundle(None, envelope)

    def _build_bundle(
        self, signature: bundles.MessageSignature | None, envelope: bundles.Envelope | None
    ) -> bytes:
        hint = bundles.KeyHint(hint=hashlib.sha256(self._public_key_der).digest())
        bundle = bundles.Bundle(
            media_type=bundles.MEDIA_TYPE,
            verification_material=bundles.VerificationMaterial(public_key=hint),
            message_signature=signature,
            dsse_envelope=envelope,
        )
        return bundle.model_dump_json(by_alias=True, exclude_none=True).encode()


def read_public_key(path: Path) -> TrustedSigner:
    try:
        return TrustedSigner(key=parse_public_key(read_key(path)))
    except ValueError as error:
        raise UsageError("public_key_invalid", f"{path} is {error}") from None
