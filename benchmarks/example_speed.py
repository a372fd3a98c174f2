"""Prefill and decode speed of the example runtime under wasmtime: example_speed.py MODULE MODEL."""

import sys
from pathlib import Path
from statistics import median
from time import process_time

import wasmtime

STEPS = 32
SENTENCE = "The quick brown fox jumps over the lazy dog. "


def main(module_path: str, model_path: str) -> None:
    store = wasmtime.Store()
    exports = wasmtime.Instance(store, wasmtime.Module.from_file(store.engine, module_path), []).exports(
        store
    )

    def time_export(name: str, *arguments: int) -> float:
        start = process_time()
        if code := exports[name](store, *arguments):
            sys.exit(f"{name} returned code {code}")
        return process_time() - start

    def write_buffer(data: bytes) -> tuple[int, int]:
        pointer = exports["alloc"](store, len(data))
        exports["memory"].write(store, data, pointer)
        return pointer, len(data)

    time_export("init_runtime")
    print(f"load: {time_export('load_model', *write_buffer(Path(model_path).read_bytes())):.2f} s")
    for repeats in (5, 50):
        # SmolLM2 encodes SENTENCE as ten tokens, and repeats it without generating EOS.
        prompt, tokens = write_buffer((SENTENCE * repeats).rstrip().encode()), 10 * repeats
        prefill = median(time_export("generate", *prompt, 1) for _ in range(3))
        decode = median(time_export("generate_next_token") for _ in range(STEPS))
        print(f"{tokens} prompt tokens: prefill {tokens / prefill:.0f}/s, decode {1 / decode:.0f}/s")


if __name__ == "__main__":
    main(*sys.argv[1:])
