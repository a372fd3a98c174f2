"""Finds a Rust toolchain that can build for wasm32."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gate_action.system.cache import get_cache_root
from gate_action.system.launcher import build_clean_environment
from gate_core.errors import UsageError

TARGET = "wasm32-unknown-unknown"


@dataclass(frozen=True)
class RustToolchain:
    bin_directory: Path
    version: str

    @property
    def path_variable(self) -> str:
        return os.pathsep.join([str(self.bin_directory), os.environ.get("PATH", os.defpath)])


def get_managed_rust_prefix() -> Path:
    return get_cache_root() / "rust"


def find_rust(project: Path | None = None) -> RustToolchain:
    """Return the toolchain on PATH, as rustup selects it in `project`, or else the one that the gate installed."""
    cargo = shutil.which("cargo")
    for bin_directory in [*([Path(cargo).parent] if cargo else []), get_managed_rust_prefix() / "bin"]:
        library_path = _run_rustc(bin_directory, project, "--print", "target-libdir", "--target", TARGET)
        if library_path and Path(library_path).is_dir():
            return RustToolchain(
                bin_directory, _run_rustc(bin_directory, project, "--version").removeprefix("rustc ")
            )
    raise UsageError(
        "toolchain_not_found",
        f"no Rust toolchain with the {TARGET} target was found; "
        f"run `eval-gate doctor --install`, or `rustup target add {TARGET}`",
    )


def _run_rustc(bin_directory: Path, project: Path | None, *arguments: str) -> str:
    rustc = shutil.which("rustc", path=bin_directory)
    if not rustc:
        return ""
    command, environment = [rustc, *arguments], build_rust_environment()
    result = subprocess.run(
        command, cwd=project, env=environment, capture_output=True, text=True, check=False
    )
    return result.stdout.strip() if result.returncode == 0 else ""


def build_rust_environment() -> dict[str, str]:
    """Return the variables that cargo needs to find its toolchain and fetch crates, and no secrets."""
    return build_clean_environment(
        *("HOME", "CARGO_HOME", "CARGO_NET_OFFLINE"),
        *("RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTUP_AUTO_INSTALL", "RUSTUP_DIST_SERVER"),
        *("SSL_CERT_FILE", "SSL_CERT_DIR", "CARGO_HTTP_CAINFO", "HTTPS_PROXY", "https_proxy", "no_proxy"),
    )
