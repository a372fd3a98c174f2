"""The `Builder` interface and its implementations: cargo, and a prebuilt module."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from gate_action.execution.build import cargo, snapshot
from gate_action.execution.build.cargo_fetch import fetch_toolchain_and_crates
from gate_action.execution.build.cargo_inputs import CargoInputs
from gate_action.execution.build.sources import SourceTree
from gate_action.formats.artifacts import BuildRecord, ServedFile
from gate_action.formats.digests import digest_json
from gate_action.formats.project_config import BuildConfig
from gate_action.system.filesystem import digest_file, resolve_project_path
from gate_action.system.progress import Progress


@dataclass(frozen=True)
class BuildResult:
    record: BuildRecord
    """`uncommitted_changes` is True until the caller has checked the inputs against the commit."""
    files: dict[str, ServedFile]
    inputs: CargoInputs | None = None


class Builder(Protocol):
    def fetch_dependencies(self, checkout: Path, project: Path, toolchain_directory: Path) -> None:
        """Download what an offline build of `project` needs. No project code may run."""

    async def build_artifacts(self, source: SourceTree, site: Path, progress: Progress, /) -> BuildResult:
        """Build `source` and store the artifacts below `site`. Project code may run."""


def select_builder(config: BuildConfig) -> Builder:
    return PrebuiltBuilder(config.wasm) if config.wasm else CargoBuilder(config)


@dataclass(frozen=True)
class PrebuiltBuilder:
    wasm_path: str

    def fetch_dependencies(self, checkout: Path, project: Path, toolchain_directory: Path) -> None:
        """A prebuilt module has no dependencies."""

    async def build_artifacts(self, source: SourceTree, site: Path, _progress: Progress, /) -> BuildResult:
        name = source.config.app.wasm
        wasm = snapshot.store_file(snapshot.find_prebuilt_module(source, self.wasm_path), site / name)
        record = BuildRecord(
            build_id=wasm.sha256[:16],
            code_sha256=wasm.sha256,
            git_commit=source.commit,
            uncommitted_changes=True,
        )
        return BuildResult(record, {name: wasm})


@dataclass(frozen=True)
class CargoBuilder:
    config: BuildConfig

    def fetch_dependencies(self, checkout: Path, project: Path, toolchain_directory: Path) -> None:
        fetch_toolchain_and_crates(checkout, cargo.find_manifest(project, self.config), toolchain_directory)

    async def build_artifacts(self, source: SourceTree, site: Path, progress: Progress) -> BuildResult:
        app, commit = source.config.app, source.commit
        manifest = cargo.find_manifest(source.project, self.config)
        lockfile_sha256 = cargo.digest_lockfile(manifest)
        committed_wasm = resolve_project_path(source.project, Path(app.root, app.wasm))
        committed_sha256 = digest_file(committed_wasm) if committed_wasm.is_file() else None
        build_id = digest_json([commit, lockfile_sha256, list(self.config.features)])[:16]
        progress.report_stage("Building the module")
        variables = {"EVAL_GATE_BUILD_ID": build_id, "EVAL_GATE_GIT_COMMIT": commit or "unknown"}
        async with cargo.lock_target_directory(manifest):
            compiled = await cargo.compile_module(manifest, self.config, variables)
            wasm = snapshot.store_file(compiled.wasm, site / app.wasm)
        record = BuildRecord(
            build_id=build_id,
            code_sha256=cargo.digest_code(site / app.wasm, variables.values()),
            git_commit=commit,
            uncommitted_changes=True,
            cargo_lock_sha256=lockfile_sha256,
            rustc_version=compiled.rustc_version,
            features=self.config.features,
            committed_wasm_sha256=committed_sha256,
        )
        return BuildResult(record, {app.wasm: wasm}, compiled.inputs)
