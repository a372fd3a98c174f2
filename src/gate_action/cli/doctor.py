"""`eval-gate doctor`."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from gate_action.cli.options import ProjectArgument
from gate_action.cli.output import print_output
from gate_core.errors import Exit, GateError
lazy from gate_action.execution.build import cargo, snapshot
lazy from gate_action.execution.build.sources import SourceTree
lazy from gate_action.formats.environment import BrowserName
lazy from gate_action.formats.project_config import CONFIG_NAME
lazy from gate_action.pipeline.onboarding.calibration import describe_context
lazy from gate_action.pipeline.run_options import parse_choice
lazy from gate_action.storage.user_files import find_policy, load_config, load_policy
lazy from gate_action.system.browsers import find_browser
lazy from gate_action.system.install import install_browser, install_rust
lazy from gate_action.system.rust import find_rust


def check_environment(
    project: ProjectArgument = Path(),
    *,
    install: Annotated[
        bool, typer.Option("--install", help="Install a missing browser or Rust toolchain.")
    ] = False,
    browser: Annotated[str, typer.Option(help="chrome or firefox.")] = "chrome",
) -> None:
    """Check this machine and the config, and print how to install missing tools."""
    name = parse_choice(BrowserName, "--browser", browser)
    results = [
        _run_check(
            "browser", lambda: find_browser(name), (lambda: install_browser(name)) if install else None
        ),
        _run_check("rust", lambda: find_rust(project).version, install_rust if install else None),
    ]
    if (project / CONFIG_NAME).exists():
        file_results = [
            _run_check("config", lambda: load_config(project).app.page),
            _run_check("policy", lambda: load_policy(find_policy(project, None)).version),
        ]
        results.append(all(file_results) and _check_artifacts(project))
    raise typer.Exit(Exit.PASS if all(results) else Exit.BAD_INPUT)


def _check_artifacts(project: Path) -> bool:
    config, policy = load_config(project), load_policy(find_policy(project, None))
    read_source = cache(lambda: SourceTree(project, config))
    checks: dict[str, Callable[[], object]] = {
        "page": lambda: f"{len(snapshot.list_page_files(read_source()))} files to serve",
        "module": lambda: (
            config.build.wasm
            or f"Cargo.lock {cargo.digest_lockfile(cargo.find_manifest(project, config.build))[:12]}"
        ),
        "model": lambda: describe_context(snapshot.list_model_files(read_source())[config.app.model], policy),
    }
    return all([_run_check(label, check) for label, check in checks.items()])  # noqa: C419


def _run_check(label: str, check: Callable[[], object], install: Callable[[], None] | None = None) -> bool:
    try:
        print_output(f"ok       {label}: {check()}")
    except GateError as error:
        if install:
            install()
            return _run_check(label, check)
        print_output(f"problem  {label}: {error}")
        return False
    return True
