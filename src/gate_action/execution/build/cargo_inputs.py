"""Lists the files that a cargo build read, excluding the dependencies that Cargo.lock pins."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gate_action.execution.build.cargo_errors import CargoMessage

_SETTINGS_NAMES = (
    ".cargo/config",
    ".cargo/config.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    "Cargo.lock",
)
_UNESCAPED_SPACE = re.compile(r"(?<!\\) ")


@dataclass(frozen=True)
class CargoInputs:
    files: tuple[Path, ...]
    """Sources, included files and manifests."""
    settings: tuple[Path, ...]
    """Files that cargo finds by searching parent directories."""
    directories: tuple[Path, ...]
    """Directories that a build script names in `rerun-if-changed`."""
    script_packages: tuple[Path, ...]
    """The packages with a build script or a procedural macro, which may read a file without declaring it."""
    absent_paths: tuple[Path, ...]
    """Paths that cargo would have read if they existed, as they may outside a sparse checkout."""


def list_inputs(
    manifest: Path, messages: Sequence[CargoMessage], wasm: Path, target_directory: Path
) -> CargoInputs:
    artifacts = [
        message
        for message in messages
        if message["reason"] == "compiler-artifact" and "path+file://" in message["package_id"]
    ]
    manifests = {manifest, *(Path(artifact["manifest_path"]) for artifact in artifacts)}
    # A build script often watches .git for the commit id, and writes its output into `target_directory`.
    dependencies = [
        path
        for path in _read_dep_info(wasm.with_suffix(".d"))
        if ".git" not in path.parts and not path.resolve().is_relative_to(target_directory.resolve())
    ]
    files = {*manifests, *filter(Path.is_file, dependencies)}
    files |= {Path(artifact["target"]["src_path"]) for artifact in artifacts}
    settings = {directory / name for directory in manifest.parents for name in _SETTINGS_NAMES}
    settings |= {directory / "Cargo.toml" for path in manifests for directory in path.parents}
    directories = {path.resolve() for path in dependencies if path.is_dir()}
    script_packages = {
        Path(artifact["manifest_path"]).parent.resolve()
        for artifact in artifacts
        if {"custom-build", "proc-macro"} & {*artifact["target"]["kind"]}
    }
    optional_paths = {*settings, *dependencies, *(path.with_name("build.rs") for path in manifests)}
    return CargoInputs(
        tuple(sorted(files)),
        tuple(sorted(filter(Path.is_file, settings))),
        tuple(sorted(directories)),
        tuple(sorted(script_packages)),
        tuple(sorted(path.resolve() for path in optional_paths if not path.exists())),
    )


def _read_dep_info(path: Path) -> Iterator[Path]:
    """Parse cargo's Makefile rule, whose paths are relative to the file system's root."""
    rule = path.read_text(encoding="utf-8", errors="surrogateescape").removesuffix("\n")
    return (Path("/", name.replace("\\ ", " ")) for name in _UNESCAPED_SPACE.split(rule)[1:])
