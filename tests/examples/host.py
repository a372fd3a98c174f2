"""Builds the example's module and calls it under wasmtime."""

import json
import os
import subprocess
from functools import cache

import wasmtime

from gate_action.system.rust import find_rust


@cache
def get_engine():
    """Create the engine lazily: pytest's faulthandler would replace trap handlers installed at import time."""
    return wasmtime.Engine()


def build_module(project, target, **variables):
    environment = (
        os.environ | {"PATH": find_rust().path_variable, "CARGO_TARGET_DIR": str(target)} | variables
    )
    subprocess.run(["cargo", "build", "--locked", "--release"], cwd=project, env=environment, check=True)
    return wasmtime.Module.from_file(
        get_engine(), target / "wasm32-unknown-unknown/release/tinyrustlm_runtime.wasm"
    )


def format_chatml(text):
    return f"<|im_start|>user\n{text}<|im_end|>\n<|im_start|>assistant\n"


class Host:
    def __init__(self, module):
        self.store = wasmtime.Store(get_engine())
        self.exports = wasmtime.Instance(self.store, module, []).exports(self.store)
        self.memory = self.exports["memory"]

    def call(self, name, *arguments):
        return self.exports[name](self.store, *arguments)

    def read_text(self, name):
        start = self.call(f"{name}_ptr")
        return self.memory.read(self.store, start, start + self.call(f"{name}_len")).decode()

    def call_with_result(self, name, *arguments):
        return self.call(name, *arguments), self.read_text("last_result")

    def call_with_buffer(self, name, data, *arguments):
        pointer = self.call("alloc", len(data))
        self.memory.write(self.store, data, pointer)
        outcome = self.call_with_result(name, pointer, len(data), *arguments)
        self.call("dealloc", pointer, len(data))
        return outcome

    def generate(self, prompt, max_tokens=64):
        return self.call_with_buffer("generate", prompt.encode(), max_tokens)

    def generate_next_token(self):
        return self.call_with_result("generate_next_token")

    def get_diagnostics(self):
        return json.loads(self.read_text("get_diagnostics"))

    def get_prompt_ids(self):
        return [int(token) for token in self.get_diagnostics()["tokenizer_output"].split(",")]

    def get_top_logits(self):
        pairs = (pair.split(":") for pair in self.get_diagnostics()["top_k_candidates"].split(", "))
        return {int(token): float(logit) for token, logit in pairs}
