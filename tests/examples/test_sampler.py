import math
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.examples.models import build_table_model

LOGITS = np.full(260, -100.0)
LOGITS[list(b"abcdef")] = [0.3, 2, 1.1, 2, -0.7, 1.1]


@pytest.fixture(scope="module")
def host(host_factory):
    return host_factory(build_table_model(LOGITS[:, None]))


def iter_xorshift_states(seed):
    state = seed or 0x9E3779B97F4A7C15
    while True:
        state ^= (state << 13) % 2**64
        state ^= state >> 7
        state ^= (state << 17) % 2**64
        yield state


def test_reference_xorshift_yields_published_states():
    assert list(islice(iter_xorshift_states(1), 3)) == [0x40822041, 0x100041060C011441, 0x9B1E842F6E862629]


@given(
    temperature=st.sampled_from([0.3, 1.0, 2.5]),
    top_k=st.sampled_from([2, 3, 5, 40, 1024]),
    top_p=st.sampled_from([0.01, 0.6, 0.9, 1.0]),
    seed=st.sampled_from([0, 1, 2**32 - 1]) | st.integers(0, 2**32 - 1),
)
def test_sampling_matches_reference_and_reseeds_on_each_call(host, temperature, top_k, top_p, seed):
    ranked = np.argsort(-LOGITS, kind="stable")[:top_k]
    sums = np.cumsum(np.exp((LOGITS[ranked] - LOGITS.max()) / temperature))
    nucleus_sum = sums[sums.searchsorted(top_p * sums[-1])]
    draws = [(state >> 40) / 2**24 * nucleus_sum for state in islice(iter_xorshift_states(seed), 20)]
    expected = bytes(ranked[sums.searchsorted(draws)].tolist()).decode()
    assert host.call_with_result("set_sampling_config", temperature, top_k, top_p, seed) == (
        0,
        "sampling configured",
    )
    assert host.generate(">", 20) == host.generate(">", 20) == (0, expected)
    assert host.get_diagnostics()["sampling_seed"] == seed


@pytest.mark.parametrize(("temperature", "top_k"), [(0.0, 40), (5.0, 1)])
def test_greedy_tie_selects_lowest_token_id(host, temperature, top_k):
    host.call_with_result("set_sampling_config", temperature, top_k, 1.0, 99)
    assert host.generate(">", 5) == (0, "bbbbb")


@pytest.mark.parametrize(
    "settings",
    [
        (-1.0, 1, 1.0),
        (math.inf, 1, 1.0),
        (math.nan, 1, 1.0),
        (1.0, 0, 1.0),
        (1.0, 1025, 1.0),
        (1.0, 1, 0.0),
        (1.0, 1, 1.1),
    ],
)
def test_invalid_sampling_config_keeps_previous_config(host, settings):
    host.call_with_result("set_sampling_config", 0.5, 7, 0.25, 3)
    assert host.call_with_result("set_sampling_config", *settings, 4) == (2, "invalid length")
    assert [value for key, value in host.get_diagnostics().items() if key.startswith("sampling_")] == [
        0.5,
        7,
        0.25,
        3,
    ]
