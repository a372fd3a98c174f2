import hashlib
import hmac
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from prompt_bank.seeds import (
    SeededRandom,
    compute_commitment,
    convert_int_to_seed,
    convert_seed_to_int,
    derive_public_seed,
    derive_secret_seed,
)

PREFIX = b"\0" * 7


def test_public_seed_hashes_length_prefixed_inputs():
    message = PREFIX + b"\2v1" + PREFIX + b"\3abc" + PREFIX + b"\1r" + PREFIX + b"\2\xc3\xa9"
    assert derive_public_seed("v1", "abc", "r", "é") == hashlib.sha256(message).digest()


def test_secret_seed_is_an_hmac_of_length_prefixed_inputs():
    message = b"".join(PREFIX + b"\1" + part for part in (b"v", b"a", b"r", b"c", b"d"))
    assert derive_secret_seed(b"key", "v", "a", "r", "c", "d") == hmac.digest(b"key", message, "sha256")


def test_moving_a_character_between_inputs_changes_the_seed():
    assert derive_public_seed("v", "a", "run1", "2") != derive_public_seed("v", "a", "run", "12")


def test_commitment_is_sha256_of_seed():
    assert compute_commitment(b"abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


@given(st.binary(min_size=32, max_size=32))
def test_seed_integer_is_exact_in_json_and_round_trips(seed):
    number = convert_seed_to_int(seed)
    assert float(number) == number < 2**53
    assert convert_seed_to_int(convert_int_to_seed(number)) == number


@given(st.binary(), st.integers(1, 30))
def test_sample_is_a_prefix_of_the_full_permutation(seed, count):
    permutation = SeededRandom(seed).sample(range(30), 30)
    assert sorted(permutation) == list(range(30))
    assert SeededRandom(seed).sample(range(30), count) == permutation[:count]


def test_permutations_are_uniformly_distributed():
    rng = SeededRandom(b"orders")
    permutation_counts = Counter(tuple(rng.sample("abc", 3)) for _ in range(6000))
    assert len(permutation_counts) == 6
    assert all(880 < count < 1120 for count in permutation_counts.values())
