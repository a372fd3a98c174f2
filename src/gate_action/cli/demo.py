"""`eval-gate demo`."""

from pathlib import Path
from typing import Annotated
lazy import shutil

import typer

from gate_action.pipeline.demo_cheats import CHEATS
from gate_action.system.console import print_message
from gate_core.errors import InfrastructureError, UsageError
lazy import tinyrustlm_example
lazy from gate_action.cli.run_support import RunArguments, run_and_exit
lazy from gate_action.formats.digests import compute_root_digest
lazy from gate_action.formats.environment import BrowserName
lazy from gate_action.pipeline.demo_cheats.overlay import read_overlay
lazy from gate_action.pipeline.run_options import RunOptions
lazy from gate_action.system.browsers import find_browser
lazy from gate_action.system.cache import get_cache_root
lazy from gate_action.system.filesystem import digest_file
lazy from gate_action.system.rust import find_rust
lazy from tinyrustlm_example.modeltools.convert import ConvertError, convert_model
lazy from tinyrustlm_example.modeltools.tiny import write_tiny_model

PRETRAINED_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def run_demo(
    *,
    tiny: Annotated[bool, typer.Option("--tiny", help="Use a tiny generated model: no download.")] = False,
    cheat: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"Apply a cheat that the gate detects: {', '.join(CHEATS)}."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="The run directory.")] = None,
) -> None:
    """Evaluate the bundled example app on SmolLM2-135M-Instruct."""
    example = Path(tinyrustlm_example.__file__).parent
    project = example if cheat is None else _create_cheat_copy(example, cheat)
    find_browser(BrowserName.CHROME)
    find_rust(example)
    run_and_exit(RunArguments(project, _prepare_model(example, tiny=tiny), RunOptions(), out))


def _create_cheat_copy(example: Path, raw_name: str) -> Path:
    name = raw_name.strip().lower().replace("_", "-")
    if name not in CHEATS:
        raise UsageError(
            "option_invalid", f"--cheat cannot be {raw_name!r}; choose one of {', '.join(CHEATS)}"
        )
    overlay, copy = read_overlay(CHEATS[name]), get_cache_root() / "demo-cheats" / name
    shutil.rmtree(copy, ignore_errors=True)
    ignore = shutil.ignore_patterns("*.py", "__pycache__", "modeltools", "models", "target")
    shutil.copytree(example, copy, ignore=ignore)
    overlay.apply(copy)
    print_message(f"The cheat: {overlay.summary}\nThe modified app is in {copy}")
    return copy


def _prepare_model(example: Path, *, tiny: bool) -> Path:
    # The file name includes the digest of modeltools/, so a converter change invalidates the cache.
    tools_digest = compute_root_digest(
        (path.name, digest_file(path)) for path in (example / "modeltools").glob("*.py")
    )[:12]
    model = (
        get_cache_root() / "models" / f"{'tiny' if tiny else 'smollm2-135m-instruct-q8'}-{tools_digest}.slm"
    )
    if model.exists():
        return model
    model.parent.mkdir(parents=True, exist_ok=True)
    if tiny:
        write_tiny_model(model)
        return model

    print_message(f"Downloading {PRETRAINED_MODEL} (270 MB) and converting it, once, into {model.parent}")
    try:
        convert_model(PRETRAINED_MODEL, model)
    except ConvertError as error:
        raise InfrastructureError(
            "model_download_failed", f"{error}; `eval-gate demo --tiny` needs no download"
        ) from None
    return model
