"""A second app: other element ids, another directory layout and no chat template."""

import shutil
from pathlib import Path

from tests.support import EXAMPLE
from tinyrustlm_example.modeltools.tiny import write_tiny_model


def copy_notebook(target):
    shutil.copytree(Path(__file__).parent, target, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    (target / "engine").mkdir()
    for name in ("Cargo.toml", "Cargo.lock"):
        shutil.copy(EXAMPLE / name, target / "engine")
    for name in ("src", ".cargo"):
        shutil.copytree(EXAMPLE / name, target / "engine" / name)
    (target / "weights").mkdir()
    write_tiny_model(target / "weights" / "notebook.slm", seed=3, quantization="q4_0")
    (target / "weights" / "notebook.slm.manifest").unlink()
    return target
