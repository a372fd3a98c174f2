"""Run seeds, their commitments, and a deterministic random number generator."""

import hashlib
import hmac
from collections.abc import Sequence

SEED_NUMBER_LIMIT = 2**53


def _encode_length_prefixed(*parts: str) -> bytes:
    encoded = [part.encode() for part in parts]
    return b"".join(len(part).to_bytes(8) + part for part in encoded)


def derive_public_seed(policy_version: str, artifact_sha256: str, run_id: str, nonce: str) -> bytes:
    return hashlib.sha256(_encode_length_prefixed(policy_version, artifact_sha256, run_id, nonce)).digest()


def derive_secret_seed(  # noqa: PLR0913, PLR0917
    secret: bytes, policy_version: str, artifact_sha256: str, run_id: str, channel: str, date_bucket: str
) -> bytes:
    return derive_seed(secret, policy_version, artifact_sha256, run_id, channel, date_bucket)


def derive_seed(seed: bytes, *labels: str) -> bytes:
    """Derive a child seed with HMAC. It reveals nothing about `seed` or about children with other `labels`."""
    return hmac.digest(seed, _encode_length_prefixed(*labels), "sha256")


def compute_commitment(seed: bytes) -> str:
    return hashlib.sha256(seed).hexdigest()


def convert_seed_to_int(seed: bytes) -> int:
    """Reduce `seed` to an integer that a JSON number represents exactly."""
    return int.from_bytes(seed) % SEED_NUMBER_LIMIT


def convert_int_to_seed(number: int) -> bytes:
    return number.to_bytes(32)


class SeededRandom:
    """A generator that depends only on its seed. The algorithms of `random` may change between versions."""

    def __init__(self, seed: bytes, *labels: str) -> None:
        self._state = derive_seed(seed, *labels)

    def draw_integer(self, bound: int) -> int:
        self._state = hashlib.sha256(self._state).digest()
        return int.from_bytes(self._state) % bound

    def sample[ItemT](self, items: Sequence[ItemT], count: int) -> list[ItemT]:
        """Sample by Fisher-Yates, storing only the swaps, so a range of any size costs `count` steps."""
        swaps: dict[int, int] = {}
        selected = []
        for index in range(count):
            swap_index = index + self.draw_integer(len(items) - index)
            selected.append(items[swaps.get(swap_index, swap_index)])
            swaps[swap_index] = swaps.get(index, index)
        return selected
