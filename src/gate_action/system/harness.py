"""Identifies the gate's own code and dependencies, so that runs of different versions are never merged."""

import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

import gate_action
import gate_core
import native_crosscheck
import prompt_bank
from gate_action.formats.digests import compute_root_digest
from gate_action.formats.manifest import Harness
from gate_action.judge.version import JUDGE_VERSION
from gate_action.system.filesystem import digest_file
from prompt_bank.public_bank import PROMPT_SET_VERSION
from prompt_bank.scoring import SCORER_VERSION

_VERDICT_DEPENDENCIES = (
    "ahocorasick-rs",
    "jinja2",
    "jsonschema",
    "jsonschema-rs",
    "numpy",
    "pydantic",
    "pystemmer",
    "rapidfuzz",
    "wasmtime",
)


@cache
def get_current_harness() -> Harness:
    roots = [
        Path(package.__path__[0]) for package in (gate_action, gate_core, native_crosscheck, prompt_bank)
    ]
    file_digests = (
        (path.relative_to(root.parent).as_posix(), digest_file(path))
        for root in roots
        for path in root.rglob("*")
        if path.suffix in (".py", ".js", ".toml", ".txt", ".wat")
    )
    return Harness(
        version=gate_action.__version__,
        source_sha256=compute_root_digest(file_digests),
        judge_version=JUDGE_VERSION,
        scorer_version=SCORER_VERSION,
        prompt_set_version=PROMPT_SET_VERSION,
        python=platform.python_version(),
        dependency_lock={name: metadata.version(name) for name in _VERDICT_DEPENDENCIES},
        image=os.environ.get("EVAL_GATE_IMAGE"),
    )


def describe_harness_change(sealed: Harness) -> str | None:
    """Describe the first difference from `sealed`. Python's patch level varies by runner and affects no result."""
    stored, current = (
        harness.model_dump(exclude={"dependency_lock"})
        | harness.dependency_lock
        | {"python": harness.python.rpartition(".")[0]}
        for harness in (sealed, get_current_harness())
    )
    for name in stored | current:
        if stored.get(name) != current.get(name):
            return f"{name} was {stored.get(name)}, and is {current.get(name)}"
    return None
