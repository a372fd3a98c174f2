import hashlib
from types import SimpleNamespace

import numpy as np

from native_crosscheck.decoding import DecodingRules, Sampling
from native_crosscheck.weights_check import SlmReader, WeightsChecker
from native_crosscheck.weights_check.sampler import Sampler
from tests.native_crosscheck.models import TOKENIZER_SPECS, build_random_model
from tests.native_crosscheck.weights_check.tokenizers import TOKENIZERS


def iter_constant_logits(tokens, first, _pairing):
    for _ in tokens[first:]:
        logits = np.zeros(260, np.float32)
        logits[list(b"ab")] = 9, 5
        yield logits


def create_masking_sampler(tokenizer, _rules, sampling, eos_id):
    return Sampler(tokenizer, DecodingRules(masked_tokens=(ord("a"),)), sampling, eos_id)


def test_checker_uses_injected_reader_and_sampler():
    reader = SimpleNamespace(
        context_length=16,
        create_tokenizer=lambda: TOKENIZERS["BTOK"],
        create_logits_model=lambda: SimpleNamespace(iter_logits=iter_constant_logits),
    )
    results = [
        WeightsChecker(reader, DecodingRules(), factory).check_answer(
            b"x", b"bb", Sampling(), 2, ["adjacent"]
        )
        for factory in (Sampler, create_masking_sampler)
    ]
    assert [(result.logit_gap, result.unchecked) for result in results] == [(4, None), (0, None)]


def test_slm_reader_digests_tokenizer_section(load_slm):
    spec = TOKENIZER_SPECS["GBPE"]
    reader = SlmReader(load_slm(build_random_model(spec).to_bytes()))
    assert reader.tokenizer_sha256 == hashlib.sha256(spec.pack_section()).hexdigest()
