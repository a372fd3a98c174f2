"""Downloads a build's dependencies without running project code, so that the build needs no network."""

from pathlib import Path

from gate_action.execution.build.builders import select_builder
from gate_action.execution.build.snapshot import find_model
from gate_action.storage.user_files import load_config
from gate_core.errors import GateError, InfrastructureError


def fetch_dependencies(checkout: Path, project: Path, rustup_home: Path) -> None:
    config = load_config(project)
    if config.model.url:
        try:
            find_model(project, config)
        except GateError as error:
            raise InfrastructureError("model_download_failed", str(error)) from None
    select_builder(config.build).fetch_dependencies(checkout, project, rustup_home)
