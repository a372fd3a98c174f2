"""SHA-256 digests, encoded as lower-case hex."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Any

import rfc8785
from pydantic import StringConstraints

from gate_core.errors import UsageError

Sha256 = Annotated[str, StringConstraints(pattern=r"^[a-f0-9]{64}$")]


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def dump_canonical_json(value: Any) -> bytes:  # noqa: ANN401
    """Serialize `value` as RFC 8785 canonical JSON."""
    try:
        return rfc8785.dumps(value)
    except rfc8785.IntegerDomainError:
        raise UsageError(
            "integer_too_large",
            "an integer is outside JSON's exact range of ±(2**53 - 1); use a smaller value",
        ) from None


def digest_json(value: Any) -> str:  # noqa: ANN401
    return digest_bytes(dump_canonical_json(value))


def compute_root_digest(leaves: Iterable[tuple[str, str]]) -> str:
    """Hash the (name, digest) pairs in `leaves`, independently of their order."""
    root = hashlib.sha256()
    for name, digest in sorted(leaves):
        root.update(f"{len(name.encode())}:{name}{digest}\n".encode())
    return root.hexdigest()
