"""The build stage: snapshot, compile, validate and probe. It runs project code and needs no secret."""

import asyncio
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from gate_action.execution.build import snapshot, validation
from gate_action.execution.build.builders import select_builder
from gate_action.execution.build.sources import INCLUSION_REMEDY, SourceTree
from gate_action.execution.build.uncommitted import CommitCheck
from gate_action.execution.engines import EngineSet
from gate_action.execution.probe import probe_app
from gate_action.execution.workers.messages import ModelInfo
from gate_action.execution.workers.worker import WorkerError
from gate_action.formats.artifacts import ArtifactManifest, ServedFile
from gate_action.formats.events import Finding
from gate_action.formats.policy import Policy
from gate_action.formats.profile import Probe, Profile
from gate_action.formats.project_config import AppConfig, ProjectConfig
from gate_action.formats.violations import Code
from gate_action.runtimes.adapter import get_adapter
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.concurrency import open_task_group, run_in_thread
from gate_action.system.progress import Progress
from gate_core.errors import GateError, SubjectError, UsageError

_MAX_SHOWN_PATHS = 5


@dataclass(frozen=True)
class Project:
    path: Path
    config: ProjectConfig
    model: Path | None = None
    """The value of `--model`, which overrides the configured model."""
    generated: tuple[Path, ...] = ()
    """Build outputs in addition to those that the config declares."""

    def read_source(self) -> SourceTree:
        return SourceTree(self.path, self.config, self.generated)


async def build_project(
    project: Project,
    run_directory: RunDirectory,
    engines: EngineSet,
    progress: Progress,
    *,
    cases_follow: bool,
) -> tuple[ArtifactManifest, Probe]:
    app, source = project.config.app, project.read_source()
    files = snapshot.store_files(snapshot.list_page_files(source), run_directory.site)
    check = CommitCheck(source, _list_gate_paths(source.project, engines.policy))
    uncommitted = list(islice(check.list_uncommitted_sources(files), _MAX_SHOWN_PATHS))
    model_files = snapshot.list_model_files(source, project.model)
    engines.browser_session.on_missing_file = partial(_report_omitted_file, source, progress)
    async with open_task_group() as group:
        browser_task = group.create_task(engines.start_browser())
        await asyncio.gather(engines.weights_checker.start(), engines.replay.worker.start())
        files |= await run_in_thread(lambda: snapshot.store_files(model_files, run_directory.site))
        if project.model and (
            origin := await run_in_thread(lambda: check.find_overridden_model(files[app.model].sha256))
        ):
            progress.report_stage(f"--model differs from {origin}, so it counts as an uncommitted change")
            uncommitted.append(project.model.resolve())
        model_task = group.create_task(_load_model(engines, model_files[app.model], app, files))
        await asyncio.sleep(0)  # Starts `model_task` before rustc blocks the event loop.
        artifacts = await _build_artifacts(check, uncommitted, files, engines, progress)
        write_record(run_directory.artifact_manifest, artifacts)
        changes = await run_in_thread(
            lambda: list(validation.find_changed_files(run_directory.site, artifacts))
        )
        findings = (*changes, *validation.check_build_metadata(artifacts))
        if cases_follow and not findings:
            group.create_task(_prestart_instance(engines, artifacts))
        await browser_task
        try:
            probe = None if findings else await probe_app(engines, artifacts, progress)
        except GateError:
            # An invalid model or a sidecar mismatch is conclusive, whatever the error of the probe.
            if not (await model_task).sidecar_mismatches:
                raise
            probe = None
    model_info = model_task.result()
    findings += tuple(
        Finding(code=Code.ARTIFACT_MISMATCH, detail=text) for text in model_info.sidecar_mismatches
    )
    if findings or not probe:
        observations = (*findings, *(probe.observations if probe else ()))
        probe = Probe(profile=Profile(), decoder=engines.policy.decoder, observations=observations)
    probe = probe.model_copy(update={"tokenizer_sha256": model_info.tokenizer_sha256})
    write_record(run_directory.probe, probe)
    return artifacts, probe


def _list_gate_paths(project: Path, policy: Policy) -> list[Path]:
    names = (policy.holdouts.shadow, policy.holdouts.sealed, policy.registry.directory)
    return [project / name for name in names if name]


def _report_omitted_file(source: SourceTree, progress: Progress, name: str) -> None:
    if source.is_omitted(name):
        path = Path(source.config.app.root, name)
        progress.report_stage(
            f"The page requested {path}, which is untracked and so not served; {INCLUSION_REMEDY}"
        )


async def _load_model(
    engines: EngineSet, source: Path, app: AppConfig, files: dict[str, ServedFile]
) -> ModelInfo:
    try:
        return await engines.load_model(app, files)
    except SubjectError as error:
        raise error.with_message(f"{source}: {error}") from None


async def _prestart_instance(engines: EngineSet, artifacts: ArtifactManifest) -> None:
    """Start a replay instance during the probe, which leaves a core idle. Most pages use the default startup."""
    try:
        await engines.replay.load_artifacts(
            artifacts, get_adapter(artifacts).build_default_startup(artifacts)
        )
    except TimeoutError, WorkerError:
        await engines.replay.worker.close()  # The first case retries, and records any failure.


async def _build_artifacts(
    check: CommitCheck,
    uncommitted: list[Path],
    snapshot_files: dict[str, ServedFile],
    engines: EngineSet,
    progress: Progress,
) -> ArtifactManifest:
    source, policy = check.source, engines.policy
    app, timeout_seconds = source.config.app, policy.limits.build_seconds
    try:
        async with asyncio.timeout(timeout_seconds):
            result = await select_builder(source.config.build).build_artifacts(source, engines.site, progress)
    except TimeoutError:
        raise UsageError(
            "build_timeout",
            f"build timed out after {timeout_seconds:g} s; raise [limits] build-seconds in the policy",
        ) from None
    if result.inputs and not uncommitted:
        uncommitted = list(islice(check.list_uncommitted_inputs(result.inputs), _MAX_SHOWN_PATHS))
    if uncommitted:
        _report_uncommitted_paths(source, uncommitted, progress)
    artifacts = ArtifactManifest(
        app=app,
        ui=source.config.ui,
        files=dict(sorted((snapshot_files | result.files).items())),
        build=result.record.model_copy(update={"uncommitted_changes": bool(uncommitted)}),
        module=await engines.replay.compile_module(app.wasm, result.files[app.wasm]),
    )
    policy.require.check_artifacts(artifacts)
    return artifacts


def _report_uncommitted_paths(source: SourceTree, paths: list[Path], progress: Progress) -> None:
    names = dict.fromkeys(str(path.relative_to(source.project, walk_up=True)) for path in paths)
    progress.report_stage(f"The build has uncommitted changes, including {', '.join(names)}")
    if source.is_root_ignored and any(
        p.is_relative_to(source.root) and not source.is_output(p) for p in paths
    ):
        setting = f'outputs = ["{source.config.app.root}"]'
        progress.report_stage(f"Git ignores [app] root; if a build step writes it, add {setting} to [build]")
