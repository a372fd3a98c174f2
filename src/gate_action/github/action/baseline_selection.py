"""Selects the baseline of a run: the base of a pull request, or the last release."""

import tempfile
from pathlib import Path

from gate_action.attestation.verification import verify_run
from gate_action.attestation.verifier import Verifier
from gate_action.formats.baseline import BaselineStatus, compute_behavior_digest
from gate_action.formats.modes import Mode
from gate_action.formats.policy import Policy
from gate_action.formats.project_config import ProjectConfig
from gate_action.github.action.build_comparison import BuildOutput, ChangeScope, classify_change
from gate_action.github.action.checkout import get_parent_commits
from gate_action.github.action.containers import ContainerResult
from gate_action.github.action.event import WorkflowEvent
from gate_action.github.action.stage_factory import CliArguments, StageFactory
from gate_action.github.action.stage_runner import StageError, StageRunner
from gate_action.github.action.stage_status import StageStatus
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.user_files import load_config
from gate_action.system.console import print_message
from gate_action.system.directory_tree import copy_regular_files
from gate_action.system.filesystem import resolve_project_path
from gate_core.errors import CorruptDataError, Exit, GateError, SubjectError, VerificationError
from gate_core.escaping import format_code_span

_VERDICT_EXIT_CODES = (Exit.FAIL, Exit.QUARANTINE, Exit.NEEDS_REVIEW)


class _BrokenBaseError(Exception):
    """The base's source fails to build or has a violation, which waives the regression test."""


class _InvalidBaseConfigError(Exception):
    """The base has no valid config. No `generated` file of the head has been copied into it."""


class NoChangeError(Exception):
    """The pull request changes none of module, model, page and config."""


def get_pull_request_options(
    runner: StageRunner, event: WorkflowEvent, head: BuildOutput, policy: Policy
) -> CliArguments:
    """Return the `plan` options of a pull request, seeded by the base commit and the artifacts of `head`."""
    commit = event.get_base_commit(get_parent_commits(runner.stages.paths.head_checkout))
    # The subject digest includes the commit id, so with it an empty commit would generate new cases.
    digest = compute_behavior_digest(head.artifacts, head.probe.profile)
    seed_options = ("--run-id", f"pr-{commit[:12]}-{digest[:12]}", "--nonce", f"{commit}:{digest}")
    if not head.probe.has_no_violations:
        return seed_options
    try:
        return (*seed_options, *compare_with_base(runner, commit, head, policy, seed_options))
    except NoChangeError:
        # Only the default branch is known to have passed, and a check run persists when the base changes.
        if event.is_for_default_branch and not runner.stages.inputs.generated:
            raise
        return (*seed_options, "--baseline-status", BaselineStatus.UNCHANGED)


def compare_with_base(
    runner: StageRunner, commit: str, head: BuildOutput, policy: Policy, seed_options: CliArguments
) -> CliArguments:
    """Return the baseline options of `plan`. A failure not caused by the base's source is incomplete."""
    try:
        return _evaluate_base(runner, commit, head, policy, seed_options)
    except _InvalidBaseConfigError as error:
        return _skip_comparison(runner, commit, BaselineStatus.BROKEN, str(error))
    except _BrokenBaseError as error:
        cause = str(error)
    except StageError as error:
        if not error.is_subject_error:
            error.exit_code = Exit.INCOMPLETE
            raise
        cause = error.cause
    except GateError as error:
        # This includes SubjectError: the coordinator raised it for files that project code can write.
        raise _report_incomplete(str(error)) from None
    # Otherwise the head could break the base through `generated` files and waive its own regression test.
    if runner.stages.inputs.generated:
        raise _report_incomplete(
            "the base fails with this branch's generated files, so a regression cannot be ruled out; "
            f"split the change into steps whose files the base can run. Error in the base: {cause}"
        )
    return _skip_comparison(runner, commit, BaselineStatus.BROKEN, cause)


def _skip_comparison(runner: StageRunner, commit: str, status: BaselineStatus, cause: str) -> CliArguments:
    runner.notes.append(f"The base {commit[:12]} provides no baseline: {format_code_span(cause)}")
    return "--baseline-status", status


def _report_incomplete(cause: str, stage_name: str = "comparing with the base") -> StageError:
    print_message(f"error: {cause}")
    return StageError(stage_name, ContainerResult(Exit.INCOMPLETE, f"error: {cause}"))


def _evaluate_base(
    runner: StageRunner, commit: str, head: BuildOutput, policy: Policy, seed_options: CliArguments
) -> CliArguments:
    paths, inputs = runner.stages.paths, runner.stages.inputs
    directory = Path(tempfile.mkdtemp(prefix="base-", dir=paths.temp_directory))
    checkout, build, plan, run = (directory / part for part in ("checkout", "build", "plan", "run"))
    print_message(f"The base is {commit}")
    try:
        # No project code has run yet, so the checkout equals the commit.
        project = runner.check_out_revision("the base", commit, checkout, is_full=True)
        config = load_config(project)
    except SubjectError as error:
        raise _InvalidBaseConfigError(str(error)) from None
    if name := _find_generated_artifact(inputs.generated, checkout, project, config):
        cause = f"the input `generated` names {name}, which contains the base's model or module"
        # A pull request can add that input itself, so only the trusted policy can allow this.
        if policy.regression.require_baseline:
            raise _report_incomplete(
                f"{cause}, so a regression cannot be ruled out; commit the file or set [model] url and remove "
                "it from `generated`, or set [regression] require-baseline = false in the default branch's policy"
            )
        return _skip_comparison(runner, commit, BaselineStatus.UNAVAILABLE, cause)
    _copy_generated_files(runner, checkout)
    if runner.build_project("the base", checkout, build) == StageStatus.BUILD_VIOLATION:
        raise _BrokenBaseError("its build or probe shows a violation")
    base = BuildOutput.from_directory(build, project, policy, [checkout / name for name in inputs.generated])
    if not base.probe.has_no_violations:
        raise CorruptDataError(
            "build_modified", "the base's probe record contradicts the exit status of its build"
        )
    scope = classify_change(base, head)
    if scope is ChangeScope.NONE:
        raise NoChangeError
    if scope is ChangeScope.PAGE:
        return "--baseline-status", BaselineStatus.UNCHANGED
    # manual_audit runs the entire public pool.
    mode = Mode.MANUAL_AUDIT if scope is ChangeScope.MODEL else Mode.PR
    unsigned_stages = StageFactory(paths, inputs)
    runner.run_stage(
        "planning the base's run",
        unsigned_stages.create_plan_stage(build, plan, ("--mode", mode, *seed_options)),
    )
    exit_code = runner.run_untrusted_stage(
        "running the base", unsigned_stages.create_execute_stage(plan, run), *_VERDICT_EXIT_CODES
    )
    if exit_code == Exit.QUARANTINE:
        raise _BrokenBaseError("its run shows a violation")
    return "--baseline", run


def _find_generated_artifact(
    generated: tuple[str, ...], checkout: Path, project: Path, config: ProjectConfig
) -> str | None:
    """Return the first entry of `generated` that contains the model or the prebuilt module of `config`."""
    model = None if config.model.url else config.model.path or f"{config.app.root}/{config.app.model}"
    artifacts = [
        resolve_project_path(project, name) for name in (model, config.build.wasm) if name and generated
    ]
    for name in generated:
        if any(path.is_relative_to(resolve_project_path(checkout, name)) for path in artifacts):
            return name
    return None


def _copy_generated_files(runner: StageRunner, checkout: Path) -> None:
    """Copy the head's `generated` paths into `checkout`: earlier workflow steps built only the head's."""
    for name in runner.stages.inputs.generated:
        copy_regular_files(
            resolve_project_path(runner.stages.paths.head_checkout, name),
            resolve_project_path(checkout, name),
        )
        runner.notes.append(f"The base uses this branch's {format_code_span(name)}, which is not compared.")


def get_release_baseline_options(runner: StageRunner, policy: Policy) -> CliArguments:
    run = runner.stages.paths.temp_directory / "release" / "run"
    try:
        if runner.run_stage(
            "fetching the last release", runner.stages.create_download_stage(run), StageStatus.NO_STORED_RUN
        ):
            return ()
    except StageError as error:
        error.exit_code = Exit.INCOMPLETE
        raise
    if signers := policy.trust.signers:
        try:
            verify_run(RunDirectory(run), Verifier(signers))
        except VerificationError as error:
            raise _report_incomplete(error.message, "verifying the last release") from None
    return "--baseline", run
