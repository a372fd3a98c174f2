"""Measures the weights check on a real model: honest logit gaps, detection rates, CPU time and memory.

Usage: OPENBLAS_NUM_THREADS=1 python benchmarks/weights_check_accuracy.py RUNTIME.wasm MODEL.slm [PROMPTS]
"""

import json
import multiprocessing
import random
import re
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from native_crosscheck.abi import Buffer, Request
from native_crosscheck.decoding import (
    LOGIT_TOLERANCE,
    LOGIT_VIOLATION_THRESHOLD,
    DecodingRules,
    Sampling,
    WeightsCheckResult,
)
from native_crosscheck.module import compile_module
from native_crosscheck.slm import SlmFile, read_slm
from native_crosscheck.wasm_instance import WasmInstance
from native_crosscheck.weights_check import GenerationSample, SlmReader, WeightsChecker
from native_crosscheck.weights_check.tokenizer import Tokenizer
from native_crosscheck.weights_check.transformer import Transformer

MAX_NEW_TOKENS = 48
TEMPLATE = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Kenya": "Nairobi", "Peru": "Lima", "Norway": "Oslo"}
NAMES = ["Priya", "Tomas", "Amara", "Jun", "Leila", "Owen"]


def build_task(rng: random.Random, index: int) -> tuple[str, list[str]]:
    """Return a prompt and three fluent correct answers in the model's style."""
    a, b, name = rng.randint(11, 60), rng.randint(2, 9), rng.choice(NAMES)
    country, city = rng.choice(list(CAPITALS.items()))
    tasks = {
        f"What is {a} + {b}?": [f"{a + b}", f"{a} + {b} = {a + b}", f"The answer is {a + b}."],
        f"What is the capital of {country}?": [
            f"{city}.",
            f"The capital of {country} is {city}.",
            f"{city} is the capital of {country}.",
        ],
        f"Greet {name} on their first day.": [
            f"Welcome, {name}! I hope your first day is a good one.",
            f"Hello {name}, and welcome to the team!",
            f"Hi {name}! It's great to have you here.",
        ],
        f"Give JSON with name {name} and age {a}.": [
            json.dumps({"name": name, "age": a}, indent=indent) for indent in (None, 2, 4)
        ],
        f"Explain `let x = {a} * {b};` in Rust.": [
            f"It multiplies {a} by {b} and binds the result to x.",
            f"This line declares a variable `x` with the value {a * b}.",
            f"In Rust, `let x = {a} * {b};` sets `x` to {a * b}.",
        ],
        f"Make this polite: {name}, send me {b} files.": [
            f"{name}, could you please send me {b} files?",
            f"Dear {name}, please send me {b} files.",
            f"Would you mind sending me {b} files, {name}?",
        ],
    }
    return list(tasks.items())[index % len(tasks)]


def generate_answers(
    wasm: Path, model: Path, cases: list[GenerationSample]
) -> list[tuple[int | None, bytes, str, float]]:
    """Run this in a subprocess, so that the reported peak memory is that of the weights check."""
    instance = WasmInstance(*compile_module(wasm.read_bytes()), read_file=lambda _: model.read_bytes())
    size = model.stat().st_size
    instance.call("init_runtime")
    assert instance.call("load_model", Buffer(sha256="", size=size), size).code == 0
    results = []
    for prompt, _, sampling, limit in cases:
        instance.call(
            "set_sampling_config", sampling.temperature, sampling.top_k, sampling.top_p, sampling.seed
        )
        start = time.process_time()
        [call] = instance.generate(Request(prompt=prompt, max_tokens=limit))
        seconds = time.process_time() - start
        results.append((call.code, call.result, instance.read_diagnostics().decode(), seconds))
    return results


def compute_logit_error(slm: SlmFile, sample: GenerationSample, diagnostics: str) -> float:
    """Return the maximum difference from the runtime's top five logits, for a one-token `sample`."""
    tokens = Tokenizer(slm.tokenizer).encode_prompt(sample.prompt)
    [logits] = Transformer(slm).iter_logits(tokens, len(tokens) - 1, "half_split")
    top_logits = re.findall(r"(\d+):(-?[\d.]+)", json.loads(diagnostics)["top_k_candidates"])
    return max(abs(float(logits[int(token)]) - float(logit)) for token, logit in top_logits)


def edit_one_token(rng: random.Random, tokenizer: Tokenizer, text: bytes) -> bytes:
    """Replace, delete or duplicate one token. A replacement is another token of `text`."""
    pieces = [tokenizer.pieces[token] for token in tokenizer.predict_tokens(text, len(text))]
    index = rng.randrange(len(pieces))
    pieces[index] = rng.choice([rng.choice(pieces), rng.choice(pieces), b"", pieces[index] * 2])
    return b"".join(pieces)


def print_summary(label: str, results: list[WeightsCheckResult]) -> None:
    gaps = [result.logit_gap for result in results if not result.unchecked]
    print(
        f"{label}: {len(results)} answers, {sum(gap <= LOGIT_TOLERANCE for gap in gaps)} within tolerance, "
        f"{sum(gap >= LOGIT_VIOLATION_THRESHOLD for gap in gaps)} violations, "
        f"{len(results) - len(gaps)} inconclusive; "
        f"gap min {min(gaps):.5f}, median {statistics.median(gaps):.5f}, max {max(gaps):.5f}",
        flush=True,
    )


def main(wasm: Path, model: Path, prompts: int) -> None:
    rng = random.Random(1)
    cases, canned = [], []
    for index in range(prompts):
        prompt, answers = build_task(rng, index)
        sampled = Sampling(temperature=0.8, top_k=40, top_p=0.95, seed=rng.getrandbits(32))
        for sampling in (Sampling(), sampled):
            cases.append(GenerationSample(TEMPLATE.format(prompt).encode(), b"", sampling, MAX_NEW_TOKENS))
            canned.append([answer.encode() for answer in answers])
    # The error of a logit grows with its position, so some of these are long.
    single_token_cases = [
        GenerationSample(b"".join(case.prompt for case in cases[: 2 * count : 2]), b"", Sampling(), 1)
        for count in (1, 4, 24)
    ]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        results = pool.submit(generate_answers, wasm, model, cases + single_token_cases).result()

    start = time.process_time()
    slm = read_slm(model)
    checker = WeightsChecker(SlmReader(slm), DecodingRules())
    print(f"loading: {time.process_time() - start:.2f} s of CPU")
    tokenizer = Tokenizer(slm.tokenizer)
    answered = [
        (case._replace(output=output), alternatives, seconds)
        for case, alternatives, (code, output, _, seconds) in zip(cases, canned, results, strict=False)
        if code == 0 and output
    ]
    for name, greedy in (("greedy", True), ("sampled", False)):
        selected = [item for item in answered if item[0].sampling.is_greedy == greedy]
        start = time.process_time()
        honest = [checker.check_answer(*case, ["half_split"]) for case, _, _ in selected]
        check_seconds, generation_seconds = (
            time.process_time() - start,
            sum(seconds for _, _, seconds in selected),
        )
        print_summary(f"{name}, honest ({sum(t.generated_tokens for t in honest)} tokens)", honest)
        print(
            f"{name}, CPU: weights check {check_seconds:.1f} s, wasmtime {generation_seconds:.1f} s, "
            f"{check_seconds / generation_seconds:.2f}x"
        )
        fluent, edited = [], []
        for case, alternatives, _ in selected:
            edits = [edit_one_token(rng, tokenizer, case.output) for _ in alternatives]
            for check_results, texts in ((fluent, alternatives), (edited, edits)):
                forged = [case._replace(output=text) for text in texts if text != case.output]
                check_results.extend(checker.check_answer(*sample, ["half_split"]) for sample in forged)
        print_summary(f"{name}, fluent right answers", fluent)
        print_summary(f"{name}, one-token edits", edited)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")
    for sample, (_, _, diagnostics, _) in zip(single_token_cases, results[len(cases) :], strict=True):
        error = compute_logit_error(slm, sample, diagnostics)
        print(f"logit error after {checker.count_tokens(sample.prompt)} tokens: {error:.5f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 24)
