import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from native_crosscheck.decoding import LOGIT_VIOLATION_THRESHOLD, DecodingRules, Sampling
from native_crosscheck.weights_check.sampler import Sampler
from tests.native_crosscheck.models import EOS
from tests.native_crosscheck.weights_check.reference import iter_uniform_draws, sample_naively
from tests.native_crosscheck.weights_check.tokenizers import TOKENIZERS

SAMPLINGS = st.builds(
    Sampling,
    temperature=st.sampled_from([0, 0.001, 0.05, 0.8, 5]),
    top_k=st.sampled_from([1, 2, 3, 40, 1024]),
    top_p=st.sampled_from([0.01, 0.5, 0.95, 1]),
    seed=st.integers(0, 2**64 - 1),
)


def sample_first_step(logits, sampling):
    return Sampler(TOKENIZERS["BTOK"], DecodingRules(), sampling, EOS).sample_step(np.float32(logits), [])


@settings(max_examples=400)
@given(SAMPLINGS, st.integers(0, 999), st.sampled_from([0, 1e-5, 1e-3, 1e-2]), st.sampled_from([2, 8, 1000]))
def test_logit_gap_is_bounded_by_logit_noise(sampling, seed, noise, level_count):
    """A small `level_count` gives ties at the top-k, top-p and draw boundaries."""
    random = np.random.RandomState(seed)
    logits = np.float32(random.randint(level_count, size=260) * 4 / level_count)
    noisy = np.float32(logits + random.uniform(-noise / 2, noise / 2, 260))
    token = sample_naively(noisy, sampling, next(iter_uniform_draws(sampling.seed)))
    step = sample_first_step(logits, sampling)
    assert step.compute_logit_gap(token) <= noise + 1e-6
    assert token in step.find_tokens_within(LOGIT_VIOLATION_THRESHOLD)


@pytest.mark.parametrize("temperature", [1e-6, 0.5, 1.5])
@pytest.mark.parametrize("top_p", [0.7, 1])
def test_only_sampled_token_is_within_threshold(temperature, top_p):
    logits = np.arange(8.0)
    sampling = Sampling(temperature=temperature, top_k=5, top_p=top_p, seed=0)
    sampled_token = sample_naively(np.float32(logits), sampling, next(iter_uniform_draws(sampling.seed)))
    step = sample_first_step(logits, sampling)
    assert (step.expected_token, step.find_tokens_within(LOGIT_VIOLATION_THRESHOLD)) == (
        sampled_token,
        [sampled_token],
    )
    assert all(
        step.compute_logit_gap(token) >= LOGIT_VIOLATION_THRESHOLD
        for token in range(8)
        if token != sampled_token
    )
