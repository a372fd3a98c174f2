"""Starts or resumes a run, prints its result and exits with the code of its verdict."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import typer

from gate_action.attestation.signer import find_signer
from gate_action.cli.interrupts import format_options, format_positional, suggest_continuation
from gate_action.cli.table import print_result
from gate_action.execution.build_stage import Project
from gate_action.formats.policy import Policy
from gate_action.formats.project_config import CONFIG_NAME
from gate_action.formats.shards import Shard
from gate_action.formats.slots import Plan
from gate_action.pipeline import registry_hooks, run_resume, stages
from gate_action.pipeline.option_check import require_matching_options
from gate_action.pipeline.run_options import RunOptions, build_run_config
from gate_action.pipeline.seal import RunConfig
from gate_action.pipeline.stage_context import StageContext
from gate_action.storage.run_directory import RunDirectory, get_default_output_directory
from gate_action.storage.run_result import RunResult
from gate_action.storage.user_files import find_policy, load_config
from gate_action.system.console import TerminalProgress, print_message
from gate_action.system.filesystem import digest_file
from gate_core.errors import Exit, UsageError


@dataclass
class RunArguments:
    """The options of `run`. A default `out` is assigned as soon as it is known, for the resume command."""

    project: Path | None
    model: Path | None
    options: RunOptions
    out: Path | None
    key: Path | None = None
    plan: Path | None = None
    shard: Shard | None = None
    resume: bool = False
    has_started: bool = False
    """Whether this command created the run in `out`. Otherwise `out` may contain another run."""

    def get_continuation_arguments(self) -> list[str]:
        """Return the arguments that resume this run, or that start it if it has no directory yet."""
        is_sealed = self.out is not None and RunDirectory(self.out).is_sealed
        has_directory = is_sealed or (self.out is not None and self.out.is_dir())
        # The manifest stores these options, and --cases may have been a pipe.
        run_options = RunOptions(policy=self.options.policy) if is_sealed else self.options
        options = {
            "--mode": run_options.mode,
            "--model": self.model,
            "--policy": run_options.policy,
            "--run-id": run_options.run_id,
            "--nonce": run_options.nonce,
            "--cases": run_options.cases,
            "--pool": run_options.pools,
            "--browser": run_options.browser,
            "--baseline": run_options.baseline,
            "--baseline-status": run_options.baseline_status,
            "--key": self.key,
            "--plan": self.plan,
            "--shard": self.shard,
            "--out": self.out,
        }
        project = [format_positional(self.project)] if self.project else []
        resume = ["--resume"] if self.resume or (has_directory and self.has_started) else []
        return ["run", *project, *format_options(options), *resume]


def build_validated_config(project: Path, run_options: RunOptions) -> RunConfig:
    config = build_run_config(project, run_options)
    return registry_hooks.apply_registry_state(config, config.policy_directory, print_message)


def create_stage_context(policy: Policy, key: Path | None) -> StageContext:
    return StageContext(TerminalProgress(), find_signer(key, policy.trust))


def exit_with_result(result: RunResult) -> NoReturn:
    print_result(result)
    raise typer.Exit(
        Exit.QUARANTINE if result.verdict.violations else Exit.from_decision(result.verdict.decision)
    )


def run_and_exit(arguments: RunArguments) -> NoReturn:
    with suggest_continuation(arguments.get_continuation_arguments):
        result = _resume_run(arguments) if arguments.resume else _start_run(arguments)
    exit_with_result(result)


def _start_run(arguments: RunArguments) -> RunResult:
    if arguments.plan:
        source = RunDirectory(arguments.plan)
        plan = stages.open_plan(source)
        _require_same_options(arguments, plan)
        context = create_stage_context(plan.manifest.policy, arguments.key)
        out = _assign_output(arguments, _get_default_output(plan, arguments.shard))
        return asyncio.run(
            stages.run_plan(plan, source, out, context, arguments.shard, restart=arguments.resume)
        )
    path = arguments.project or Path()
    project = Project(path.resolve(), load_config(path), arguments.model)
    config = build_validated_config(path, arguments.options)
    context = create_stage_context(config.policy, arguments.key)
    out = _assign_output(arguments, get_default_output_directory(config.run_id))
    return asyncio.run(stages.run_all_stages(project, config, out, context, restart=arguments.resume))


def _assign_output(arguments: RunArguments, default: Path) -> Path:
    arguments.out = arguments.out or default
    arguments.has_started = not RunDirectory(arguments.out).is_sealed
    return arguments.out


def _resume_run(arguments: RunArguments) -> RunResult:
    arguments.out = arguments.out or _find_resume_directory(arguments)
    directory = RunDirectory(arguments.out)
    if not directory.is_sealed:
        return _restart_run(arguments, directory)
    plan, shard = stages.open_plan(directory), stages.read_shard(directory)
    if arguments.shard and str(arguments.shard) != str(shard):
        raise UsageError(
            "shard_mismatch",
            f"{directory.path} is not shard {arguments.shard}; omit --shard"
            f" (its shard is {shard or 'not set'})",
        )
    if arguments.plan and digest_file(RunDirectory(arguments.plan).run_manifest) != plan.manifest_sha256:
        raise UsageError(
            "plan_mismatch",
            f"{directory.path} was not started from {arguments.plan}; pass its original plan"
            f" (expected manifest digest {plan.manifest_sha256}, "
            f"got {digest_file(RunDirectory(arguments.plan).run_manifest)})",
        )
    _require_same_options(arguments, plan)
    context = create_stage_context(plan.manifest.policy, arguments.key)
    # Resuming needs no project, but one that is present must match, or it would get another project's verdict.
    if not arguments.plan and (arguments.project or Path(CONFIG_NAME).exists()):
        _require_same_project(arguments, plan, context)
    return asyncio.run(run_resume.resume_run(plan, directory, context))


def _get_default_output(plan: Plan, shard: Shard | None) -> Path:
    return get_default_output_directory(
        plan.manifest.run_id, f"-shard-{shard.index}-of-{shard.count}" if shard else ""
    )


def _find_resume_directory(arguments: RunArguments) -> Path:
    if arguments.plan:
        return _get_default_output(stages.open_plan(RunDirectory(arguments.plan)), arguments.shard)
    if arguments.options.run_id:
        return get_default_output_directory(arguments.options.run_id)
    raise UsageError("option_missing", "--resume requires the run directory; add --out RUN")


def _restart_run(arguments: RunArguments, directory: RunDirectory) -> RunResult:
    if not arguments.plan and (arguments.shard or directory.shard.exists()):
        raise UsageError(
            "option_missing", f"{directory.path} was interrupted before its plan was copied; add --plan"
        )
    directory.require_restartable()
    print_message("Restarting the run, which was interrupted before it was sealed")
    return _start_run(arguments)


def _require_same_options(arguments: RunArguments, plan: Plan) -> None:
    require_matching_options(arguments.options, plan)
    if arguments.model and digest_file(arguments.model) != plan.artifacts.model.sha256:
        raise UsageError(
            "model_changed",
            f"{arguments.model} is not the model that was sealed; restore it, or start a new run"
            f" (expected sha256 {plan.artifacts.model.sha256}, got {digest_file(arguments.model)})",
        )


def _require_same_project(arguments: RunArguments, plan: Plan, context: StageContext) -> None:
    path = arguments.project or Path()
    policy = find_policy(path, arguments.options.policy)
    if not policy and plan.manifest.policy_sha256 != Policy().sha256:
        raise UsageError(
            "policy_changed",
            f"the run was sealed with a policy that is not in {path}; pass it as --policy"
            f" (policy_sha256 {plan.manifest.policy_sha256})",
        )
    require_matching_options(RunOptions(policy=policy), plan)
    project = Project(path.resolve(), load_config(path), arguments.model)
    asyncio.run(run_resume.require_same_project(project, plan, context.progress))
