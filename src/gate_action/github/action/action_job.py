"""Runs one invocation of the Action: all stages, or those of one of the four jobs of a release."""

import json
import os
import shutil
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from gate_action.formats.modes import Mode
from gate_action.formats.shards import Shard
from gate_action.github.action import baseline_selection
from gate_action.github.action.action_inputs import ActionInputs, JobName
from gate_action.github.action.build_comparison import BuildOutput
from gate_action.github.action.checkout import DEFAULT_BRANCH
from gate_action.github.action.containers import ContainerEngine
from gate_action.github.action.event import WorkflowEvent
from gate_action.github.action.job_paths import JobPaths
from gate_action.github.action.runner_files import add_summary, set_outputs
from gate_action.github.action.stage_factory import CliArguments, StageFactory
from gate_action.github.action.stage_runner import StageError, StageRunner
from gate_action.github.action.trusted_policy import MERGE_POLICY_HINT, PolicyPair, load_policies
from gate_action.storage.acceptances import ACCEPTANCES_DIRECTORY
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.stored_report import read_report
from gate_action.storage.user_files import load_config
from gate_action.system.console import print_message
from gate_action.system.directory_tree import copy_regular_files
from gate_action.system.filesystem import resolve_project_path
from gate_core.errors import Exit, GateError, UsageError
from gate_core.escaping import format_code_span

SIGNING_KEY_VARIABLE = "INPUT_SIGNING_KEY"
MAX_ERROR_LINES = 25
_RESULT_EXIT_CODES = (Exit.FAIL, Exit.QUARANTINE, Exit.NEEDS_REVIEW, Exit.INCOMPLETE)


def run_job(
    engine: ContainerEngine, inputs: ActionInputs, temp_directory: Path, output_directory: Path
) -> int:
    event = WorkflowEvent.from_environment()
    mode, paths = event.mode, JobPaths(temp_directory, output_directory, inputs.path)
    if mode is Mode.PR and inputs.job is not JobName.ALL:
        raise UsageError(
            "action_input_invalid",
            f"the input `job` is {inputs.job}, but a pull request requires `all`; omit it",
        )
    if signing_key := os.environ.get(SIGNING_KEY_VARIABLE):
        paths.signing_key.write_text(signing_key, encoding="utf-8")
    has_holdouts = (
        any(pool.is_holdout for pool in inputs.pools) if mode is Mode.MANUAL_AUDIT else mode is not Mode.PR
    )
    stages = StageFactory(paths, inputs, has_holdouts=has_holdouts, can_sign=not event.is_from_fork)
    exit_code = ActionJob(StageRunner(engine, stages), event, paths, inputs).run()
    set_outputs({"mode": mode, "exit-code": str(int(exit_code))})
    return exit_code


@dataclass
class ActionJob:
    runner: StageRunner
    event: WorkflowEvent
    paths: JobPaths
    inputs: ActionInputs
    policies: PolicyPair | None = None
    build_output: BuildOutput | None = None

    def run(self) -> int:
        try:
            if self.event.mode is Mode.PROMOTION_CHECK or self.event.is_review:
                return self._process_stored_run() if self._has_stage(JobName.ATTEST) else Exit.PASS
            return self._run_stages()
        except baseline_selection.NoChangeError:
            return self._publish_result(None, "--unchanged")
        except StageError as error:
            return self._report_failure(
                error.exit_code, f"{error.stage_name.capitalize()} failed", error.cause
            )
        except GateError as error:
            print_message(f"error: {error}")
            return self._report_failure(error.exit_code, "The gate stopped with an error", str(error))
        except Exception as error:  # noqa: BLE001
            # The coordinator has no holdout key, so the traceback cannot contain holdout text.
            traceback.print_exception(error)
            return self._report_failure(
                Exit.INCOMPLETE, "The coordinator failed", f"{type(error).__name__}: {error}"
            )

    def _has_stage(self, job: JobName) -> bool:
        return self.inputs.job in (JobName.ALL, job)

    def _run_stages(self) -> int:
        if self.inputs.job is JobName.EXECUTE:
            return self._execute_shard()
        policies = self._load_policies(will_build=self._has_stage(JobName.BUILD))
        if self._has_stage(JobName.BUILD):
            self._build_project(policies)
        if self._has_stage(JobName.PLAN):
            self._plan_run(policies)
        if self._has_stage(JobName.EXECUTE):
            self._execute_shard()
        return self._attest_run() if self._has_stage(JobName.ATTEST) else Exit.PASS

    def _load_policies(self, *, will_build: bool) -> PolicyPair:
        runner, paths = self.runner, self.paths
        default_project = runner.check_out_revision(
            "the default branch", DEFAULT_BRANCH, paths.temp_directory / "default", is_full=False
        )
        head_project = runner.check_out_revision(
            "the commit", self.event.commit, paths.head_checkout, is_full=will_build
        )
        self.policies = load_policies(
            default_project, head_project, paths.trusted_directory, allow_initial=self.event.mode is Mode.PR
        )
        runner.notes.extend(self.policies.describe_changes())
        if self.policies.is_initial:
            self.runner = replace(runner, stages=replace(runner.stages, can_sign=False))
        return self.policies

    def _build_project(self, policies: PolicyPair) -> None:
        paths = self.paths
        for name in self.inputs.generated:
            if not (source := resolve_project_path(Path(os.environ["GITHUB_WORKSPACE"]), name)).exists():
                raise UsageError(
                    "generated_path_missing",
                    f"the input `generated` names {name}, which does not exist; create it in an earlier step",
                )
            copy_regular_files(source, resolve_project_path(paths.head_checkout, name))
        project = resolve_project_path(paths.head_checkout, paths.project)
        load_config(project)
        self.runner.build_project("the project", paths.head_checkout, paths.build)
        generated = [paths.head_checkout / name for name in self.inputs.generated]
        self.build_output = BuildOutput.from_directory(paths.build, project, policies.trusted, generated)
        set_outputs({"built": "true"})

    def _plan_run(self, policies: PolicyPair) -> None:
        mode, paths, runner = self.event.mode, self.paths, self.runner
        _require_job_artifact(paths.build, "build")
        if mode is Mode.PR:
            assert self.build_output, "a pull request builds and plans in the same job"
            options = baseline_selection.get_pull_request_options(
                runner, self.event, self.build_output, policies.trusted
            )
        else:
            options = ("--run-id", f"{mode}-{os.environ['GITHUB_RUN_ID']}-{os.environ['GITHUB_RUN_ATTEMPT']}")
        if mode is Mode.RELEASE_CANDIDATE:
            runner.run_stage("checking the signer", runner.stages.create_signer_check_stage())
        if mode in (Mode.NIGHTLY, Mode.RELEASE_CANDIDATE):
            self._require_valid_packs()
        if mode is Mode.NIGHTLY:
            options += baseline_selection.get_release_baseline_options(runner, policies.trusted)
        if mode is Mode.MANUAL_AUDIT:
            options += tuple(f"--pool={pool}" for pool in self.inputs.pools)
        if "--baseline" in options:
            options += self._copy_acceptances()
        container = runner.stages.create_plan_stage(paths.build, paths.plan, ("--mode", mode, *options))
        try:
            runner.run_stage("planning", container)
        except StageError as error:
            if (
                "--baseline" in options
            ):  # The invalid input may be the baseline, which is not from this commit.
                error.exit_code = Exit.INCOMPLETE
            raise
        set_outputs({"shards": json.dumps(list(range(1, self.inputs.shards + 1)))})

    def _require_valid_packs(self) -> None:
        if self.runner.run_stage(
            "checking the packs", self.runner.stages.create_pack_check_stage(), Exit.FAIL
        ):
            raise UsageError("pack_check_failed", "the packs are invalid; run `eval-gate bank check` locally")

    def _copy_acceptances(self) -> CliArguments:
        """Copy the head's acceptances, which is safe because each needs a trusted reviewer's signature."""
        source = resolve_project_path(
            self.paths.head_checkout, Path(self.paths.project, ACCEPTANCES_DIRECTORY)
        )
        if not source.is_dir():
            return ()
        target = self.paths.temp_directory / ACCEPTANCES_DIRECTORY
        copy_regular_files(source, target)
        return "--acceptances", target

    def _execute_shard(self) -> int:
        """Return `Exit.PASS` if the shard finished, regardless of its results: `merge` computes the verdict."""
        shard = self.inputs.shard if self.inputs.job is JobName.EXECUTE else Shard(index=1, count=1)
        output = RunDirectory(self.paths.shards / f"{shard.index}-of-{shard.count}")
        _require_job_artifact(self.paths.plan, "plan")
        options = ("--shard", str(shard), *(["--resume"] if self._prepare_resume(output) else []))
        container = self.runner.stages.create_execute_stage(self.paths.plan, output.path, *options)
        self.runner.run_untrusted_stage("executing the cases", container, *_RESULT_EXIT_CODES)
        shutil.rmtree(output.site, ignore_errors=True)  # `merge` copies the site from the plan.
        return (
            Exit.PASS
            if output.shard.exists() and read_record(Shard, output.shard).finished
            else Exit.INCOMPLETE
        )

    def _prepare_resume(self, output: RunDirectory) -> bool:
        """Return whether `output` can be resumed. A re-run keeps its journal, so it cannot erase a violation."""
        plan = RunDirectory(self.paths.plan)
        if output.is_sealed and output.run_manifest.read_bytes() == plan.run_manifest.read_bytes():
            copy_regular_files(plan.site, output.site)
            return True
        shutil.rmtree(output.path, ignore_errors=True)
        return False

    def _attest_run(self) -> int:
        _require_job_artifact(self.paths.plan, "plan")
        _require_job_artifact(self.paths.shards, "execute")
        merge = self.runner.stages.create_merge_stage(sorted(self.paths.shards.iterdir()))
        return self._finalize_run(self.runner.run_stage("judging", merge, *_RESULT_EXIT_CODES))

    def _process_stored_run(self) -> int:
        self._load_policies(will_build=False)
        runner = self.runner
        if not self.event.is_review:
            return runner.run_stage(
                "promoting", runner.stages.create_release_stage(), Exit.BAD_INPUT, *_RESULT_EXIT_CODES
            )
        runner.run_stage(
            "fetching the candidate", runner.stages.create_download_stage(self.paths.run, str(self.event.tag))
        )
        return self._finalize_run(
            runner.run_stage(
                "importing the reviews", runner.stages.create_review_stage(), *_RESULT_EXIT_CODES
            )
        )

    def _finalize_run(self, exit_code: int) -> int:
        run = RunDirectory(self.paths.run)
        report = read_report(run) if run.report.exists() else None
        if exit_code != Exit.from_decision(report.aggregates.decision if report else None):
            return self._report_failure(
                Exit.INCOMPLETE, "Judging did not finish", "the report was not recorded or not signed"
            )
        violations = report.integrity.violations if report else ()
        if self.policies and any(map(self.policies.is_allowed_by_proposed, violations)):
            self.runner.notes.insert(
                0, f"**This branch's policy would allow a violation.** {MERGE_POLICY_HINT}"
            )
        return self._publish_result(run.path) or exit_code

    def _report_failure(self, exit_code: Exit, heading: str, cause: str) -> int:
        lines = [f"- {format_code_span(line)}" for line in cause.splitlines() if line.strip()]
        paragraphs = [f"**{heading}:**", "\n".join(lines[:MAX_ERROR_LINES])]
        if exit_code is Exit.BAD_INPUT and self.policies and self.policies.has_execution_changes:
            paragraphs.append(f"This branch's policy may prevent this error. {MERGE_POLICY_HINT}")
        self.runner.notes[:0] = paragraphs
        if self._has_stage(JobName.ATTEST):
            self._publish_result(None)
        else:
            add_summary("\n\n".join(self.runner.notes).encode())
        return exit_code

    def _publish_result(self, run: Path | None, *options: str) -> int:
        note = self.paths.temp_directory / "note.md"
        note.write_text("\n\n".join(self.runner.notes), encoding="utf-8")
        container = self.runner.stages.create_publish_stage(
            run or self.paths.output_directory / "no-run", note, *options
        )
        exit_code = self.runner.engine.run_container(container).exit_code
        return exit_code if exit_code in (Exit.PASS, *_RESULT_EXIT_CODES) else Exit.INCOMPLETE


def _require_job_artifact(directory: Path, job: str) -> None:
    if not directory.is_dir() or not any(directory.iterdir()):
        raise UsageError("job_artifact_missing", f"{directory} has no output of the {job} job; see its log")
