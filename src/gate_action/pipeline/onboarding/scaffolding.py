"""The files that `init` writes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

from gate_action.formats.policy import POLICY_NAME
from gate_action.formats.project_config import CONFIG_NAME
from gate_action.pipeline.onboarding.discovery import discover_config

WORKFLOW_PATH = Path(".github", "workflows", "eval-gate.yml")


def format_toml_table(name: str, table: Mapping[str, object]) -> str:
    # JSON strings, numbers and booleans are valid TOML.
    lines = (
        f"{key.replace('_', '-')} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items()
    )
    return (f"[{name}]\n" if name else "") + "".join(lines)


def render_starter_files(project: Path, action_reference: str | None) -> dict[Path, str | None]:
    """Map each path to its text, or to None if it exists. A new workflow requires `action_reference`."""
    project = project.resolve()
    repository = next((path for path in (project, *project.parents) if (path / ".git").exists()), project)
    project_path = project.relative_to(repository).as_posix()
    inputs = "" if project_path == "." else f"        with:\n          path: {json.dumps(project_path)}\n"
    renderers: dict[Path, Callable[[], str]] = {
        project / CONFIG_NAME: lambda: "\n".join(
            format_toml_table(name, table)
            for name, table in asdict(discover_config(project)).items()
            if table
        ),
        project / POLICY_NAME: lambda: _read_template("policy.toml"),
    }
    if action_reference or (repository / WORKFLOW_PATH).exists():
        renderers[repository / WORKFLOW_PATH] = lambda: (
            _read_template("workflow.yml").replace("ACTION_REFERENCE", str(action_reference)) + inputs
        )
    return {path: None if path.exists() else render() for path, render in renderers.items()}


def _read_template(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
