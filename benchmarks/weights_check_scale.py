"""Times the weights check on the tiny model and on random models of about 500 MB, with its peak memory.

Usage: OPENBLAS_NUM_THREADS=1 python benchmarks/weights_check_scale.py
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from native_crosscheck.decoding import DecodingRules
from native_crosscheck.slm import read_slm
from native_crosscheck.weights_check import SlmReader, WeightsChecker
from tinyrustlm_example.modeltools.quantize import Quantization
from tinyrustlm_example.modeltools.slm_writer import Architecture, Model, write_slm
from tinyrustlm_example.modeltools.tiny import write_tiny_model
from tinyrustlm_example.modeltools.tokenizer_sections import build_byte_tokenizer

ANSWER = b"x" * 64


def write_large_model(path: Path, quantization: Quantization, layers: int) -> None:
    architecture = Architecture(151_936, 896, layers, 14, 2, 64, 4864, 4096, tied_output=True)
    shapes, rng = architecture.get_tensor_shapes(), np.random.default_rng(0)
    write_slm(
        path,
        Model(
            architecture,
            build_byte_tokenizer(),
            lambda n: rng.random(shapes[n], np.float32) - 0.5,
            quantization,
        ),
    )


def measure_model(label: str, path: Path, prompt_lengths: list[int], rounds: int) -> None:
    start = time.process_time()
    checker = WeightsChecker(SlmReader(read_slm(path)), DecodingRules())
    figures = [f"load {time.process_time() - start:.2f} s"]
    rng = np.random.default_rng(0)
    for length in prompt_lengths:
        start = time.process_time()
        for _ in range(rounds):
            checker.compute_bits_per_byte(rng.bytes(length), ANSWER, "half_split")
        figures.append(f"{length} + 64 tokens {(time.process_time() - start) / rounds * 1000:.0f} ms")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{label}, {path.stat().st_size / 1e6:.1f} MB: {', '.join(figures)}, peak {peak:.0f} MiB", flush=True
    )


def main() -> None:
    context = multiprocessing.get_context("spawn")
    with (
        TemporaryDirectory() as directory,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as executor,
    ):
        path = Path(directory, "model.slm")
        write_tiny_model(path)
        executor.submit(measure_model, "tiny", path, [100, 600, 1500], 20).result()
        for quantization, layers in (("q8_0", 25), ("q4_0", 45)):
            executor.submit(write_large_model, path, quantization, layers).result()
            executor.submit(measure_model, quantization, path, [100], 1).result()


if __name__ == "__main__":
    main()
