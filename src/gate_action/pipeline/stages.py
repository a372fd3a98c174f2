"""Entry points that run all stages in one process, or the build, plan or execute stage alone."""

from contextlib import ExitStack
from pathlib import Path

from gate_action.attestation.plan_signatures import check_plan_signatures, sign_plan
from gate_action.execution.build_stage import Project, build_project
from gate_action.execution.engines import open_engines
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.baseline import Baseline, compute_behavior_digest
from gate_action.formats.environment import BrowserName
from gate_action.formats.policy import Policy
from gate_action.formats.profile import Probe
from gate_action.formats.shards import Shard
from gate_action.formats.slots import Plan
from gate_action.judge.judge import Judge
from gate_action.pipeline import registry_hooks
from gate_action.pipeline.baseline_run import ComparedBuild, measure_baseline
from gate_action.pipeline.build_import import import_build
from gate_action.pipeline.seal import RunConfig, seal_plan
from gate_action.pipeline.session import run_session, validate_artifacts
from gate_action.pipeline.session_close import close_session, is_run_finished
from gate_action.pipeline.stage_context import StageContext
from gate_action.storage.acceptances import find_acceptances
from gate_action.storage.judging import load_judge
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.record_files import read_record, write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_action.storage.transfer import copy_plan, copy_run_manifest
from gate_action.system.harness import describe_harness_change
from gate_action.system.progress import Progress
from gate_core.errors import UsageError


async def run_all_stages(
    project: Project, config: RunConfig, output_path: Path, context: StageContext, *, restart: bool = False
) -> RunResult:
    with RunDirectory.open_new(output_path, restart=restart) as directory, ExitStack() as stack:
        async with open_engines(directory.site, config.policy, config.browser) as engines:
            artifacts, probe = await build_project(
                project, directory, engines, context.progress, cases_follow=True
            )
            plan = await _create_sealed_plan(config, artifacts, probe, directory, context)
            journal = get_journal(plan, directory)
            stack.enter_context(journal.open_for_append())
            judge = Judge(plan)
            findings = check_plan_signatures(plan, directory, context.signer)
            await run_session(judge, journal, engines, context.progress, findings=findings)
        # The engines have exited and released their memory before the report is written and signed.
        return close_session(judge, journal, directory, context.signer)


async def run_build_stage(
    project: Project, policy: Policy, browser: BrowserName, output_path: Path, progress: Progress
) -> Probe:
    with RunDirectory.open_new(output_path) as directory:
        async with open_engines(directory.site, policy, browser) as engines:
            _, probe = await build_project(project, directory, engines, progress, cases_follow=False)
        directory.mark_as_build()
    return probe


async def run_plan_stage(
    build: RunDirectory, config: RunConfig, output_path: Path, context: StageContext
) -> Plan:
    with RunDirectory.open_new(output_path) as directory:
        return await _create_sealed_plan(
            config, *import_build(build, directory, config.policy), directory, context
        )


async def _create_sealed_plan(
    config: RunConfig,
    artifacts: ArtifactManifest,
    probe: Probe,
    directory: RunDirectory,
    context: StageContext,
) -> Plan:
    baseline = Baseline(status=config.baseline_status) if config.baseline_status else None
    if config.base and probe.has_no_violations:
        head = ComparedBuild(directory.site, artifacts, probe.profile)
        baseline = await measure_baseline(config.base, head, config.policy, context.progress)
        if config.acceptances:
            digests = (compute_behavior_digest(artifacts, probe.profile), baseline.behavior_sha256)
            trust, warn = config.policy.trust, context.progress.report_stage
            acceptances = find_acceptances(config.acceptances, digests, trust, warn)
            baseline = baseline.model_copy(update={"acceptances": tuple(acceptances)})
    plan = seal_plan(config, artifacts, probe, directory, baseline)
    try:
        if context.signer:
            sign_plan(plan, directory, context.signer)
        registry_hooks.record_sealing(config, plan, directory, config.policy_directory)
    except BaseException:
        directory.run_manifest.unlink()  # No case has run, so the directory can be discarded.
        raise
    return plan


def open_plan(directory: RunDirectory) -> Plan:
    """Load a sealed plan for execution, which requires the same harness and the run keys."""
    plan = load_plan(directory)
    if change := describe_harness_change(plan.manifest.harness):
        raise UsageError(
            "harness_changed",
            f"the run was sealed by another harness ({change}); use that harness, or start a new run",
        )
    plan.require_run_keys()
    return plan


async def run_plan(  # noqa: PLR0913
    plan: Plan,
    source: RunDirectory,
    output_path: Path,
    context: StageContext,
    shard: Shard | None = None,
    *,
    restart: bool = False,
) -> RunResult:
    if source.journal.exists():
        raise UsageError(
            "not_a_plan",
            f"{source.path} is a run, not a plan; finish it with --resume, or use `eval-gate replay`",
        )
    with RunDirectory.open_new(output_path, restart=restart) as directory:
        if shard:
            write_record(directory.shard, shard)
        copy_plan(source, directory, plan.artifacts)
        copy_run_manifest(source, directory)
        return await execute_run(plan, directory, context)


async def execute_run(plan: Plan, directory: RunDirectory, context: StageContext) -> RunResult:
    """Execute the slots that are pending in the journal. A run that already has a decision gets no new events."""
    journal, shard, manifest = get_journal(plan, directory), read_shard(directory), plan.manifest
    if not shard:
        registry_hooks.require_sealed(plan, directory)
    with journal.open_for_append():
        judge = load_judge(plan, directory, journal)
        if not is_run_finished(judge, shard):
            async with open_engines(directory.site, manifest.policy, manifest.execution.browser) as engines:
                findings = check_plan_signatures(plan, directory, context.signer)
                initial_events = findings or await validate_artifacts(judge, engines)
                await run_session(
                    judge, journal, engines, context.progress, findings=initial_events, shard=shard
                )
        return close_session(judge, journal, directory, context.signer, shard=shard)


def read_shard(directory: RunDirectory) -> Shard | None:
    return read_record(Shard, directory.shard) if directory.shard.exists() else None
