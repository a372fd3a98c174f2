"""Compiles the wasm module with `cargo build --locked`. No other build output is used."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from gate_action.execution.build.cargo_errors import (
    CARGO_ERROR_STATUS,
    STALE_LOCK_MESSAGE,
    CargoMessage,
    classify_build_failure,
    list_errors,
)
from gate_action.execution.build.cargo_inputs import CargoInputs, list_inputs
from gate_action.formats.digests import digest_bytes
from gate_action.formats.project_config import BuildConfig
from gate_action.system.cache import ensure_cache_directory
from gate_action.system.file_lock import LockHeldError, lock_path
from gate_action.system.filesystem import digest_file, resolve_project_path
from gate_action.system.launcher import launch_process
from gate_action.system.rust import TARGET, build_rust_environment, find_rust
from gate_core.errors import SubjectError

MAX_ERROR_LINES = 60
_LOCK_RETRY_SECONDS = 0.1
_METADATA_ARGUMENTS = ("metadata", "--offline", "--no-deps", "--format-version=1")
_MESSAGE_PREFIXES = (b'{"reason":"compiler-artifact"', b'{"reason":"compiler-message"')


@dataclass(frozen=True)
class CompileResult:
    wasm: Path
    rustc_version: str
    inputs: CargoInputs


def find_manifest(project: Path, config: BuildConfig) -> Path:
    manifest = resolve_project_path(project, config.manifest_path)
    if not manifest.is_file():
        raise SubjectError(
            "cargo_manifest_missing",
            f"[build] manifest-path is {config.manifest_path}, which does not exist; correct the path",
        )
    return manifest


def digest_lockfile(manifest: Path) -> str:
    for directory in manifest.parents:
        if (directory / "Cargo.lock").is_file():
            return digest_file(directory / "Cargo.lock")
    raise SubjectError(
        "cargo_lock_missing",
        f"{manifest} has no Cargo.lock; run `cargo generate-lockfile` and commit the file",
    )


def _get_target_directory(manifest: Path) -> Path:
    return ensure_cache_directory("targets", digest_bytes(bytes(manifest))[:16])


@asynccontextmanager
async def lock_target_directory(manifest: Path) -> AsyncIterator[None]:
    """Cargo releases its own lock on exit, so a concurrent build could replace the module before it is copied."""
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(lock_path(_get_target_directory(manifest)))
                break
            except LockHeldError:
                await asyncio.sleep(_LOCK_RETRY_SECONDS)
        yield


async def compile_module(manifest: Path, config: BuildConfig, variables: dict[str, str]) -> CompileResult:
    toolchain = find_rust(manifest.parent)
    target_directory = _get_target_directory(manifest)
    options: list[str | Path] = ["--locked", "--release", "--target", TARGET]
    options += ["--manifest-path", manifest, "--target-dir", target_directory]
    options += ["--message-format", "json", "--color", "never", "--quiet"]
    options += ["--package", config.package] if config.package else []
    options += ["--features", ",".join(config.features)] if config.features else []
    environment = {**build_rust_environment(), "PATH": toolchain.path_variable, **variables}
    environment["CARGO_BUILD_DEP_INFO_BASEDIR"] = "/"  # Overrides the project's config, for `list_inputs`.

    async def run_cargo(*arguments: str | Path) -> tuple[int, bytes, str]:
        command = [toolchain.bin_directory / "cargo", *arguments]
        with tempfile.TemporaryFile() as log:
            async with launch_process(command, environment, stderr=log, cwd=manifest.parent) as cargo:
                stdout, _ = await cargo.communicate(b"")
            log.seek(0)
            return await cargo.wait(), stdout, log.read().decode(errors="replace")

    status, stdout, stderr_text = await run_cargo("build", *options)
    # A procedural macro can print here too, so only cargo's own messages are parsed.
    messages = [json.loads(line) for line in stdout.splitlines() if line.startswith(_MESSAGE_PREFIXES)]
    if status == 0:
        wasm = _find_built_module(messages, target_directory)
        return CompileResult(wasm, toolchain.version, list_inputs(manifest, messages, wasm, target_directory))
    diagnostics_text = "".join(error["rendered"] or "" for error in list_errors(messages))
    details = format_build_errors(diagnostics_text + stderr_text)
    failure = classify_build_failure(status, messages, stderr_text, details)
    # An invalid cargo config, which may belong to the host, fails `cargo metadata` too but names no manifest.
    if failure.code == "build_failed" and not messages and "Cargo.toml" in stderr_text:
        metadata_status, *_ = await run_cargo(*_METADATA_ARGUMENTS, "--manifest-path", manifest)
        if metadata_status == CARGO_ERROR_STATUS:
            raise SubjectError("cargo_manifest_invalid", details)
    raise failure


def digest_code(wasm: Path, stamps: Iterable[str]) -> str:
    """Return the SHA-256 of `wasm` with `stamps`, the embedded build id and commit id, zeroed."""
    code = wasm.read_bytes()
    for stamp in stamps:
        code = code.replace(stamp.encode(), bytes(len(stamp)))
    return digest_bytes(code)


def format_build_errors(errors: str) -> str:
    if STALE_LOCK_MESSAGE in errors:
        return "Cargo.lock is out of date; run `cargo update --workspace` and commit the file"
    lines = errors.splitlines()
    start = next((index for index, line in enumerate(lines) if line.startswith("error")), 0)
    return "\n".join(["cargo could not build the module:", *lines[start : start + MAX_ERROR_LINES]])


def _find_built_module(messages: list[CargoMessage], target_directory: Path) -> Path:
    modules = [
        resolve_project_path(target_directory, name)
        for message in messages
        if message["reason"] == "compiler-artifact" and "cdylib" in message["target"]["crate_types"]
        for name in message["filenames"]
        if name.endswith(".wasm")
    ]
    if len(modules) != 1:
        names = ", ".join(module.name for module in modules) or "none"
        raise SubjectError(
            "build_output_ambiguous",
            f"expected one wasm module from cargo, got {names}; "
            'set [build] package to a crate with crate-type = ["cdylib"]',
        )
    return modules[0]
