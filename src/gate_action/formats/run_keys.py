"""Encryption and keyed digests that keep holdout data out of public files."""

import base64
import hmac
import json
import os
from dataclasses import dataclass, field
from typing import Self

lazy from cryptography.exceptions import InvalidTag
lazy from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from gate_action.formats.digests import digest_bytes
from gate_core.errors import CorruptDataError, UsageError
from prompt_bank.case import Pool
lazy from prompt_bank.packs.holdout_key import HoldoutKey

_NONCE_BYTES = 12
_MIN_PADDED_BYTES = 1024


@dataclass(frozen=True)
class RunKeys:
    """The keys of one run. A seed is disclosed when its pack retires; the cipher key never is."""

    seeds: dict[Pool, bytes] = field(repr=False)
    cipher_key: bytes = field(repr=False)

    def wrap(self, key: HoldoutKey) -> str:
        """Encrypt the run keys with the holdout `key`, so that the run stays readable after pack rotation."""
        keys = {
            "seeds": {pool: seed.hex() for pool, seed in self.seeds.items()},
            "cipher_key": self.cipher_key.hex(),
        }
        return base64.b64encode(key.encrypt(json.dumps(keys).encode())).decode()

    @classmethod
    def from_wrapped(cls, wrapped: str, key: HoldoutKey) -> Self:
        try:
            keys = json.loads(key.decrypt(base64.b64decode(wrapped)))
        except ValueError:
            raise CorruptDataError(
                "run_keys_malformed", "run-manifest.json has a corrupt wrapped_vault; restore it or run again"
            ) from None
        seeds = {Pool(pool): bytes.fromhex(seed) for pool, seed in keys["seeds"].items()}
        return cls(seeds, bytes.fromhex(keys["cipher_key"]))

    def encrypt(self, json_text: bytes) -> str:
        # Padding to a power of two prevents the ciphertext length from leaking the answer.
        padded = json_text.ljust(max(_MIN_PADDED_BYTES, 1 << len(json_text).bit_length()))
        nonce = os.urandom(_NONCE_BYTES)
        return base64.b64encode(
            nonce + ChaCha20Poly1305(self.cipher_key).encrypt(nonce, padded, None)
        ).decode()

    def decrypt(self, ciphertext: str) -> bytes:
        try:
            raw = base64.b64decode(ciphertext)
            return ChaCha20Poly1305(self.cipher_key).decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], None)
        except InvalidTag, ValueError:
            raise UsageError(
                "holdout_key_mismatch", "the holdout key cannot decrypt this run; use the key that planned it"
            ) from None


def compute_pool_digest(pool: Pool, data: bytes, run_keys: RunKeys | None) -> str:
    """Hash `data` for a public file. Holdouts use an HMAC, as a short answer could be brute-forced."""
    if not pool.is_holdout:
        return digest_bytes(data)
    assert run_keys, "run_keys is required for a holdout pool"
    return hmac.new(run_keys.seeds[pool], b"digest\0" + data, "sha256").hexdigest()
