"""A project's pack files, and the restrictions on where their key and plaintext may be written."""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gate_action.formats.policy import Policy
from gate_action.storage.user_files import load_policy_and_directory
from gate_action.system.filesystem import write_atomic_file
from gate_core.errors import UsageError
from prompt_bank.case import Pool
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.packs.pack import HOLDOUT_POOLS, Pack, open_pack


def is_ci() -> bool:
    return bool(os.environ.get("CI"))


def require_non_ci() -> None:
    if is_ci():
        raise UsageError(
            "holdout_in_ci",
            "CI is set, and CI logs and artifacts would leak holdouts; run this command locally",
        )


@dataclass(frozen=True)
class PackStore:
    project: Path
    policy: Policy
    paths: dict[Pool, Path]

    @classmethod
    def from_project(cls, project: Path, policy_path: Path | None) -> Self:
        if not project.is_dir():
            raise UsageError("project_not_found", f"{project} is not a directory; pass the project root")
        policy, directory = load_policy_and_directory(project, policy_path)
        paths = {pool: directory / getattr(policy.holdouts, pool) for pool in HOLDOUT_POOLS}
        if len({path.resolve() for path in paths.values()}) < len(paths):
            raise UsageError(
                "pack_path_duplicated",
                "[holdouts] shadow and sealed must be different paths: "
                f"got {[str(path) for path in paths.values()]!r:.500}",
            )
        return cls(project.resolve(), policy, paths)

    def open(self, pool: Pool, key: HoldoutKey) -> Pack:
        return open_pack(self.paths[pool], key, pool)

    def save(self, pack: Pack, key: HoldoutKey) -> None:
        """Write `pack` atomically, since the file may be the only copy of its families."""
        path = self.paths[pack.pool]
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic_file(path, pack.encrypt(key))

    def generate_key_path(self) -> Path:
        config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return config_home / "eval-gate" / f"{self.project.name}-{secrets.token_hex(4)}.key"

    def validate_secret_path(self, path: Path, option: str) -> Path:
        """Return `path` resolved. Raise if it exists, or if a secret there could be committed or served."""
        ancestors = (self.project, *self.project.parents)
        root = next((directory for directory in ancestors if (directory / ".git").exists()), self.project)
        if path.resolve().is_relative_to(root):
            raise UsageError(
                "secret_path_unsafe",
                f"{path} could be committed or served; set {option} to a path outside {root}",
            )
        if os.path.lexists(path):
            raise UsageError("output_exists", f"{path} exists; set {option} to a new path")
        return path.resolve()
