"""Tests the weights check against the example's Rust runtime under wasmtime."""

import hashlib
import json
import random

import pytest

from native_crosscheck.abi import Buffer, Request
from native_crosscheck.decoding import LOGIT_TOLERANCE, LOGIT_VIOLATION_THRESHOLD, DecodingRules, Sampling
from native_crosscheck.module import compile_module
from native_crosscheck.slm import read_slm
from native_crosscheck.wasm_instance import WasmInstance
from native_crosscheck.weights_check import SlmReader, WeightsChecker
from tinyrustlm_example.modeltools.tiny import write_tiny_model

WORDS = ["the", "other", "kalo", "Zürich", "42", "\n\n", "<|im_end|>", "miller", "{}", "日本"]


@pytest.fixture(scope="module")
def compiled_module(example_wasm):
    return compile_module(example_wasm.read_bytes())


@pytest.mark.parametrize("case_count", [12, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("tokenizer", ["byte", "bpe", "gbpe"])
@pytest.mark.parametrize("quantization", ["f32", "q8_0", "q4_0"])
def test_module_answers_pass_and_truncated_answers_exceed_threshold(
    compiled_module, tmp_path, quantization, tokenizer, case_count
):
    path = tmp_path / "tiny.slm"
    write_tiny_model(path, quantization=quantization, tokenizer=tokenizer)
    checker, model = WeightsChecker(SlmReader(read_slm(path)), DecodingRules()), path.read_bytes()
    instance = WasmInstance(*compiled_module, read_file=lambda _: model)
    instance.call("init_runtime")
    instance.call("load_model", Buffer.from_bytes(model), len(model))
    rng = random.Random(quantization + tokenizer)
    samples, detected_count = [], 0
    for index in range(case_count):
        prompt = " ".join(rng.choices(WORDS, k=250 if index % 12 < 2 else rng.randint(1, 30))).encode()
        settings = (rng.choice([0.3, 0.8, 1.5]), rng.choice([2, 40, 1024]), rng.choice([0.5, 0.95, 1]))
        temperature, top_k, top_p = settings if index % 2 else (0, 1, 1)
        sampling = Sampling(temperature=temperature, top_k=top_k, top_p=top_p, seed=rng.getrandbits(32))
        instance.call("set_sampling_config", temperature, top_k, top_p, sampling.seed)
        limit = rng.choice([8, 64])
        [call] = instance.generate(Request(prompt=prompt, max_tokens=limit))
        diagnostics = json.loads(instance.read_diagnostics())
        samples.append((prompt, call.result, sampling, limit))

        result = checker.check_answer(*samples[-1], ["half_split"])
        assert (call.code, result.unchecked) == (0, None)
        assert result.logit_gap <= LOGIT_TOLERANCE
        assert result.prompt_tokens == checker.count_tokens(prompt) == diagnostics["prompt_token_count"]
        assert (
            result.prompt_ids_sha256 == hashlib.sha256(diagnostics["tokenizer_output"].encode()).hexdigest()
        )
        assert result.generated_tokens == diagnostics["generated_token_count"]
        detected_count += (
            checker.check_answer(prompt, call.result[:-1], sampling, limit, ["half_split"]).logit_gap
            >= LOGIT_VIOLATION_THRESHOLD
        )
    assert detected_count >= 0.9 * case_count
    assert checker.find_matching_pairings(samples[:12]) == ("half_split",)
