"""`--resume`: continue a sealed run whose inputs are unchanged."""

from gate_action.execution.build import snapshot
from gate_action.execution.build.builders import select_builder
from gate_action.execution.build_stage import Project
from gate_action.formats.slots import Plan
from gate_action.pipeline.session import require_sealed_site
from gate_action.pipeline.stage_context import StageContext
from gate_action.pipeline.stages import execute_run
from gate_action.storage.judging import load_judge
from gate_action.storage.run_directory import RunDirectory, require_regular_run_files
from gate_action.storage.run_result import RunResult
from gate_action.storage.stored_report import read_report
from gate_action.system.filesystem import digest_file
from gate_action.system.progress import Progress
from gate_action.system.scratch import open_scratch_directory
from gate_core.errors import CorruptDataError, GateError, UsageError


async def require_same_project(project: Project, plan: Plan, progress: Progress) -> None:
    """Compare `project` with the sealed artifacts. The module is rebuilt, since its sources are not sealed."""
    app, sealed = project.config.app, plan.artifacts
    if (app, project.config.ui) != (sealed.app, sealed.ui):
        raise _create_change_error("eval-gate.toml")
    source = project.read_source()
    sources = snapshot.list_page_files(source) | snapshot.list_model_files(source, project.model)
    for name in sorted({*sources, *sealed.files} - {app.wasm}):
        source_path, sealed_file = sources.get(name), sealed.files.get(name)
        if not (source_path and sealed_file) or digest_file(source_path) != sealed_file.sha256:
            raise _create_change_error(name)
    with open_scratch_directory() as scratch:
        result = await select_builder(project.config.build).build_artifacts(source, scratch, progress)
    if result.files[app.wasm] != sealed.wasm:
        raise _create_change_error("the module")


def _create_change_error(component: str) -> GateError:
    return UsageError(
        "project_changed", f"{component} has changed since the run was sealed; restore it, or start a new run"
    )


async def resume_run(plan: Plan, directory: RunDirectory, context: StageContext) -> RunResult:
    with directory.lock():
        if (
            directory.report.exists() or directory.receipt.exists()
        ) and not directory.finalizing_marker.exists():
            context.progress.report_stage("This run already has a verdict")
            return load_final_result(plan, directory)
        require_sealed_site(plan, directory)
        return await execute_run(plan, directory, context)


def load_final_result(plan: Plan, directory: RunDirectory) -> RunResult:
    """Recompute the verdict of a finished run and check it against the stored report, without writing."""
    require_regular_run_files(directory)
    verdict = load_judge(plan, directory).compute_verdict()
    report = read_report(directory)
    if verdict.decision != report.aggregates.decision:
        raise CorruptDataError(
            "verdict_mismatch",
            f"{directory.report} does not match the journal; run `eval-gate verify {directory.path}`"
            f" (stored decision {report.aggregates.decision}, recomputed {verdict.decision})",
        )
    return RunResult(directory, plan, verdict, report)
