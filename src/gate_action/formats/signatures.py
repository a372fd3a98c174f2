"""Verifies an ECDSA P-256 signature."""

import base64

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.hashes import SHA256

_PREHASHED_ECDSA = ec.ECDSA(utils.Prehashed(SHA256()))


def is_signed_by(key: str, digest: bytes, signature: bytes) -> bool:
    public_key = serialization.load_der_public_key(base64.b64decode(key))
    assert isinstance(public_key, ec.EllipticCurvePublicKey)
    try:
        public_key.verify(signature, digest, _PREHASHED_ECDSA)
    except InvalidSignature:
        return False
    return True
