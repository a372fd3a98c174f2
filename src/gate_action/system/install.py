"""Installs a missing browser or Rust toolchain with an available package manager, printing each command first."""

import os
import shlex
import shutil
import subprocess
import sys

from gate_action.formats.environment import BrowserName
from gate_action.system.rust import TARGET, get_managed_rust_prefix
from gate_core.errors import UsageError

RUST_VERSION = "1.96"
_DEBIAN_PACKAGE = {BrowserName.CHROME: "chromium", BrowserName.FIREFOX: "firefox-esr"}
_HOMEBREW_CASK = {BrowserName.CHROME: "google-chrome", BrowserName.FIREFOX: "firefox"}


def install_rust() -> None:
    packages = [f"rust={RUST_VERSION}", f"rust-std-{TARGET}={RUST_VERSION}"]
    prefix = get_managed_rust_prefix()
    create = ["create", "-q", "-y", "-p", str(prefix), "--override-channels", "-c", "conda-forge", *packages]
    _run_first_installer(
        f"Rust with the {TARGET} target",
        {
            "micromamba": [["micromamba", *create]],
            "rustup": [["rustup", "target", "add", TARGET]],
            "conda": [["conda", *create]],
        },
    )
    # Build scripts and procedural macros are linked by `cc`, which conda's Rust installs under another name.
    compiler = next(prefix.glob("bin/*-conda-*-cc"), None)
    if compiler and not shutil.which("cc", path=os.pathsep.join([str(compiler.parent), *os.get_exec_path()])):
        compiler.with_name("cc").symlink_to(compiler.name)


def install_browser(name: BrowserName) -> None:
    apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
    _run_first_installer(
        f"the {name} browser",
        {
            "apt-get": [
                [*apt, "update", "-qq"],
                [*apt, "install", "-y", "-qq", "--no-install-recommends", _DEBIAN_PACKAGE[name]],
            ],
            "brew": [["brew", "install", "--cask", _HOMEBREW_CASK[name]]],
        },
    )


def _run_first_installer(component: str, installers: dict[str, list[list[str]]]) -> None:
    for manager, commands in installers.items():
        if not all(shutil.which(program) for program in (manager, commands[0][0])):
            continue
        sys.stderr.write(f"Installing {component}, outside the project directory:\n")
        sys.stderr.writelines(f"  {shlex.join(command)}\n" for command in commands)
        if all(
            subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0 for command in commands
        ):
            return
    raise UsageError(
        "installation_failed",
        f"could not install {component} with any of {', '.join(installers)}; install it manually",
    )
