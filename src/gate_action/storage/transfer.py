"""Copies files from one stage's output directory to the next."""

import shutil
from pathlib import Path

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.run_markers import POINTER_FILE
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.filesystem import path_exists, write_atomic_file
from gate_core.errors import CorruptDataError


def require_contained_file(directory: RunDirectory, path: Path) -> Path:
    """Return `path`, rejecting symlinks: project code can write to `directory` and could link to a secret."""
    if not path.is_file():
        raise CorruptDataError(
            "file_missing", f"{path} is missing; copy the whole directory, including hidden files"
        )
    if path.resolve() != directory.path.resolve() / path.relative_to(directory.path):
        raise CorruptDataError(
            "irregular_file", f"{path} is reached through a symlink; pass the unmodified output directory"
        )
    return path


def copy_site(source: RunDirectory, target: RunDirectory, artifacts: ArtifactManifest) -> None:
    for name in artifacts.files:
        source_path, target_path = require_contained_file(source, source.site / name), target.site / name
        target_path.parent.mkdir(parents=True, exist_ok=True)
        (_link_or_copy_file if name == artifacts.app.model else shutil.copyfile)(source_path, target_path)


def _link_or_copy_file(source_path: Path, target_path: Path) -> None:
    try:
        target_path.hardlink_to(source_path)
    except OSError:  # Cross-device link, or no hard link support.
        shutil.copyfile(source_path, target_path)


def copy_plan(source: RunDirectory, target: RunDirectory, artifacts: ArtifactManifest) -> None:
    """Copy the plan except run-manifest.json, which `copy_run_manifest` must add last."""
    copy_site(source, target, artifacts)
    # `glob` treats an unreadable directory as empty, which would make a signed plan appear unsigned.
    attestations = AttestationPaths(source).path
    optional_paths = (
        *(attestations.iterdir() if path_exists(attestations) else ()),
        *source.path.glob(POINTER_FILE),
    )
    for path in (source.artifact_manifest, source.probe, source.slots, *optional_paths):
        target_path = target.path / path.relative_to(source.path)
        target_path.parent.mkdir(exist_ok=True)
        shutil.copyfile(require_contained_file(source, path), target_path)


def copy_run_manifest(source: RunDirectory, target: RunDirectory) -> None:
    write_atomic_file(target.run_manifest, require_contained_file(source, source.run_manifest).read_bytes())
