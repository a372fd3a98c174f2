"""Downloads the pinned Rust toolchain and the locked crates without running project code."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from gate_action.execution.build import cargo
from gate_action.execution.build.cargo_errors import CARGO_ERROR_STATUS, classify_build_failure
from gate_action.system.filesystem import resolve_project_path
from gate_action.system.rust import TARGET, build_rust_environment, find_rust
from gate_action.system.scratch import open_scratch_directory
from gate_core.errors import InfrastructureError, SubjectError, UsageError
from gate_core.toml import read_toml
from gate_core.user_input import read_text

_Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Toolchain(BaseModel):
    channel: _Name
    components: tuple[_Name, ...] = ()


class _ToolchainFile(BaseModel):
    toolchain: Toolchain


class _CargoSource(BaseModel):
    directory: str | None = None


class _CargoRegistry(BaseModel):
    index: Annotated[str, StringConstraints(pattern=r"^(sparse\+)?https?://[!-~]+$")] | None = None


class _CargoConfig(BaseModel):
    registries: dict[_Name, _CargoRegistry] = {}
    source: dict[str, _CargoSource] = {}


def fetch_toolchain_and_crates(checkout: Path, manifest: Path, rustup_home: Path) -> None:
    variables: dict[str, str] = {}
    if toolchain := find_missing_toolchain(checkout, manifest):
        variables = {"RUSTUP_HOME": str(rustup_home), "RUSTUP_TOOLCHAIN": toolchain.channel}
        _install_toolchain(toolchain, variables)
    _fetch_crates(checkout, manifest, variables)


def find_missing_toolchain(checkout: Path, manifest: Path) -> Toolchain | None:
    """Return the toolchain that the project pins, or None if it pins none or the installed one matches."""
    files = _find_in_parents(checkout, manifest, "rust-toolchain", "rust-toolchain.toml")
    if not files:
        return None
    with _classify_as_subject_error("toolchain_file_invalid"):
        channel_match = re.fullmatch(r"\w[\w.-]*", read_text(files[0]).strip())
        pinned = (
            Toolchain(channel=channel_match[0])
            if channel_match
            else read_toml(_ToolchainFile, files[0]).toolchain
        )
    is_installed = f"{find_rust().version.split()[0]}.".startswith(f"{pinned.channel}.")
    return None if is_installed and {*pinned.components} <= {"clippy", "rustfmt"} else pinned


@contextmanager
def _classify_as_subject_error(code: str) -> Iterator[None]:
    """Re-raise invalid file content as `SubjectError(code)`. An I/O error is not caused by the commit."""
    try:
        yield
    except UsageError as error:
        if error.code == "file_unreadable":
            raise
        raise SubjectError(code, error.message) from None


def _find_in_parents(checkout: Path, manifest: Path, *names: str) -> list[Path]:
    """Return the files called `names` in the parents of `manifest` within `checkout`, nearest first."""
    directories = (
        directory for directory in manifest.parents if directory.is_relative_to(checkout.resolve())
    )
    return [
        resolve_project_path(checkout, directory / name)
        for directory in directories
        for name in names
        if (directory / name).is_file()
    ]


def _fetch_crates(checkout: Path, manifest: Path, variables: dict[str, str]) -> None:
    """Run `cargo fetch` with only the registry index URLs of the project's cargo config."""
    paths = _find_in_parents(checkout, manifest, ".cargo/config", ".cargo/config.toml")
    with _classify_as_subject_error("cargo_config_invalid"):
        configs = [read_toml(_CargoConfig, path) for path in reversed(paths)]
    if any(source.directory for config in configs for source in config.source.values()):
        return  # The crates are vendored.
    indexes = {
        f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_INDEX": registry.index
        for config in configs
        for name, registry in config.registries.items()
        if registry.index
    }
    options = ("--locked", "--manifest-path", str(manifest))
    metadata_command = ("cargo", "metadata", "--offline", "--no-deps", "--format-version=1", *options)
    status, stderr = _run_tool(variables | indexes, *metadata_command)
    if status:
        _raise_known_cargo_failure(status, stderr)
        raise SubjectError("cargo_manifest_invalid", cargo.format_build_errors(stderr))
    status, stderr = _run_tool(variables | indexes, "cargo", "fetch", *options)
    if status:
        _raise_known_cargo_failure(status, stderr)
        raise InfrastructureError("crate_download_failed", f"cannot fetch the crates:\n{stderr}")


def _raise_known_cargo_failure(status: int, stderr: str) -> None:
    """Raise unless `status` and `stderr` show an unclassified error that cargo itself reported."""
    failure = classify_build_failure(status, [], stderr, cargo.format_build_errors(stderr))
    if not isinstance(failure, UsageError):
        raise failure
    if status != CARGO_ERROR_STATUS:
        raise InfrastructureError("cargo_crashed", f"cargo exited with status {status}:\n{stderr}")


def _install_toolchain(toolchain: Toolchain, variables: dict[str, str]) -> None:
    if not shutil.which("rustup"):
        raise UsageError(
            "toolchain_unavailable",
            f"the project pins Rust {toolchain.channel}, and this image has no rustup to install it; "
            "use the default image",
        )
    options = ["--profile=minimal", "--no-self-update", f"--target={TARGET}"]
    options += [f"--component={name}" for name in toolchain.components]
    status, stderr = _run_tool(variables, "rustup", "toolchain", "install", toolchain.channel, *options)
    if status:
        raise InfrastructureError(
            "toolchain_download_failed", f"cannot fetch Rust {toolchain.channel}:\n{stderr}"
        )


def _run_tool(variables: dict[str, str], *command: str) -> tuple[int, str]:
    """Run `command` outside the project, whose .cargo/config.toml could name programs for cargo to execute."""
    with open_scratch_directory() as temp_directory:
        process = subprocess.run(
            command,
            cwd=temp_directory,
            env=build_rust_environment() | variables,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    return process.returncode, process.stderr.strip()[-2000:] or f"exit code {process.returncode}"
