"""The owner's holdout key: an age identity.

The public key is secret too, since anyone who has it can encrypt a pack that this key decrypts.
"""

import hmac
import os
from functools import partial
from pathlib import Path
from typing import Self

import pyrage  # type: ignore[import-untyped]

from gate_core.errors import GateError, UsageError
from gate_core.user_input import read_text

KEY_VARIABLE = "EVAL_GATE_HOLDOUT_KEY"

_PREFIX = "AGE-SECRET-KEY-1"


class HoldoutKey:
    def __init__(self, identity: pyrage.x25519.Identity) -> None:
        self._identity = identity

    @classmethod
    def generate(cls) -> Self:
        return cls(pyrage.x25519.Identity.generate())

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Parse the output of `age-keygen`: one identity, with optional comments and blank lines."""
        lines = [line.strip() for line in text.removeprefix("\ufeff").splitlines()]
        try:
            [identity] = [line for line in lines if line and not line.startswith("#")]
            return cls(pyrage.x25519.Identity.from_str(identity.upper()))
        except ValueError, pyrage.IdentityError:
            raise UsageError(
                "holdout_key_invalid",
                f"{KEY_VARIABLE} does not contain exactly one age identity; "
                f"set it to the complete {_PREFIX}... line, or to the path of the key file",
            ) from None

    def save(self, path: Path) -> None:
        """Write the identity to a new file at `path` with mode 0600."""
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "x", encoding="ascii", opener=partial(os.open, mode=0o600)) as file:
            file.write(f"{self._identity}\n")

    def derive_secret(self, label: str) -> bytes:
        """Derive a secret from `label` that is stable across rotations and reveals nothing about the key."""
        return hmac.digest(str(self._identity).encode(), label.encode(), "sha256")

    def encrypt(self, plaintext: bytes) -> bytes:
        return bytes(pyrage.encrypt(plaintext, [self._identity.to_public()]))

    def decrypt(self, ciphertext: bytes) -> bytes:
        try:
            return bytes(pyrage.decrypt(ciphertext, [self._identity]))
        except pyrage.DecryptError, OSError:
            raise UsageError(
                "holdout_key_mismatch",
                f"the key in {KEY_VARIABLE} cannot decrypt the file; use the key that encrypted it, or restore it",
            ) from None


def find_key() -> HoldoutKey | None:
    # An unset secret reaches a workflow as an empty string.
    value = os.environ.get(KEY_VARIABLE, "").strip()
    if not value:
        return None
    if _PREFIX in value.upper():
        return HoldoutKey.from_text(value)
    try:
        text = read_text(Path(os.path.expanduser(value)))  # noqa: PTH111  # Path's raises on an unknown user
    except GateError:
        # The value may be a malformed key, so it is not quoted as a path.
        raise UsageError(
            "holdout_key_invalid",
            f"{KEY_VARIABLE} is neither an age identity nor the path of a readable key file; set it to either",
        ) from None
    return HoldoutKey.from_text(text)


def require_key() -> HoldoutKey:
    if key := find_key():
        return key
    raise UsageError(
        "holdout_key_missing",
        f"holdouts require a key, but {KEY_VARIABLE} is not set; "
        "set it to your key or its path, or create a key and packs with `eval-gate bank new`",
    )
