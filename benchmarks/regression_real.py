"""Shows the regression gate on SmolLM2: a wrong RoPE base fails a pull request, and a comment passes.

Usage: python benchmarks/regression_real.py DIRECTORY [BASE_RUN]
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

import tinyrustlm_example
from gate_action.cli.demo import PRETRAINED_MODEL
from tinyrustlm_example.modeltools.convert import convert_model

WRONG_ROPE_BASE = 10_000


def run_gate(title: str, *arguments: object) -> None:
    print(f"\n== {title}", flush=True)
    process = subprocess.run([sys.executable, "-m", "gate_action", "run", *map(str, arguments)], check=False)
    print(f"exit {process.returncode}", flush=True)


def main(directory: Path, base: Path | None = None) -> None:
    app, source = directory / "app", directory / "source"
    shutil.copytree(Path(tinyrustlm_example.__file__).parent, app)
    shutil.copytree(
        snapshot_download(PRETRAINED_MODEL, allow_patterns=["*.json", "model.safetensors"]), source
    )
    convert_model(str(source), directory / "sound.slm")
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(json.dumps(config | {"rope_theta": WRONG_ROPE_BASE}))
    convert_model(str(source), directory / "damaged.slm")

    if base is None:
        base = directory / "base"
        run_gate("the base", app, "--model", directory / "sound.slm", "--out", base)
    run_gate(
        "a wrong RoPE base",
        app,
        "--model",
        directory / "damaged.slm",
        "--baseline",
        base,
        "--out",
        directory / "rope",
    )
    with (app / "web" / "app.js").open("a") as script:
        script.write("// A comment.\n")
    run_gate(
        "a comment",
        app,
        "--model",
        directory / "sound.slm",
        "--baseline",
        base,
        "--out",
        directory / "comment",
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
