"""Reads `eval-gate.toml` and `eval-policy.toml`."""

import os
from pathlib import Path

from gate_action.formats.policy import POLICY_NAME, Policy
from gate_action.formats.project_config import CONFIG_NAME, ProjectConfig
from gate_action.system.filesystem import resolve_project_path
from gate_core.errors import SubjectError, UsageError
from gate_core.toml import read_toml


def load_config(project: Path) -> ProjectConfig:
    if not resolve_project_path(project, CONFIG_NAME).is_file():
        raise SubjectError(
            "config_missing", f"no {CONFIG_NAME} in {project}; run `eval-gate init` there to write one"
        )
    try:
        return read_toml(ProjectConfig, project / CONFIG_NAME)
    except UsageError as error:
        if error.code == "file_unreadable":
            raise  # A permission or I/O error is not caused by the subject.
        raise SubjectError(error.code, error.message) from None


def load_policy(path: Path | None) -> Policy:
    return read_toml(Policy, path) if path else Policy()


def load_policy_and_directory(project: Path, explicit_path: Path | None) -> tuple[Policy, Path]:
    """Return the policy and the base directory of its relative paths."""
    path = find_policy(project, explicit_path)
    return load_policy(path), path.parent if path else project


def find_policy(project: Path, explicit_path: Path | None) -> Path | None:
    path = project / POLICY_NAME
    if explicit_path or not os.path.lexists(path):
        return explicit_path
    if not path.is_file():
        raise UsageError(
            "policy_not_a_file", f"{path} is not a file, or is a broken symlink; replace or remove it"
        )
    return path
