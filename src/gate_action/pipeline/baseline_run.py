"""Load an earlier run as a baseline, and compute both models' likelihood of the reference answers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gate_action.execution.engines import load_model
from gate_action.execution.workers.messages import ComputeBitsPerByte, LikelihoodResult
from gate_action.execution.workers.worker import Worker
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.baseline import (
    BaseAnswer,
    Baseline,
    BaselineStatus,
    Likelihood,
    compute_behavior_digest,
    list_changed_components,
)
from gate_action.formats.events import Failure
from gate_action.formats.policy import Policy
from gate_action.formats.profile import Profile
from gate_action.formats.slots import Plan
from gate_action.formats.violations import Code
from gate_action.judge.answers import collect_public_outcomes
from gate_action.judge.judge import Judge
from gate_action.judge.regression import get_family_id
from gate_action.judge.thresholds import select_scored_outcomes
from gate_action.judge.verdict import Outcome
from gate_action.judge.version import describe_version_mismatch
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RUN_MARKER, RunDirectory
from gate_action.storage.stored_report import read_report
from gate_action.system.concurrency import open_task_group
from gate_action.system.progress import Progress
from gate_core.errors import CorruptDataError, GateError, InfrastructureError, UsageError
from prompt_bank.case import Case, Pool
from prompt_bank.public_bank import draw_public_cases
from prompt_bank.seeds import convert_int_to_seed

# The cost of a reference that the head model cannot evaluate: a uniform distribution over bytes.
_UNIFORM_BITS_PER_BYTE = 8.0
_MAX_TIMEOUT_PERCENT = 10


@dataclass(frozen=True)
class BaselineRun:
    directory: RunDirectory
    plan: Plan
    outcomes: tuple[Outcome, ...]
    """The outcomes of the public cases; empty if the run was quarantined."""

    @property
    def cases(self) -> tuple[Case, ...]:
        return tuple(outcome.slot.plaintext_case for outcome in self.outcomes if outcome.slot.sample == 0)


def read_baseline_run(path: Path) -> BaselineRun:
    """Score the answers in the run's journal with the current scorer. Its verdict is not recomputed."""
    directory = RunDirectory(path)
    if not (directory.is_sealed or (path / RUN_MARKER).exists()):
        raise UsageError("run_not_found", f"{path} is not a run directory; pass the --out of `eval-gate run`")
    with _wrap_baseline_errors():
        plan = load_plan(directory)
        if _is_quarantined(plan, directory):
            return BaselineRun(directory, plan, ())
        outcomes = collect_public_outcomes(plan, get_journal(plan, directory).read())
    finished = tuple(filter(None, outcomes.values()))
    if len(finished) < len(outcomes):
        raise InfrastructureError(
            "baseline_incomplete",
            f"{path} is incomplete: {len(finished)} of {len(outcomes)} public cases have an answer; "
            f"finish it with `eval-gate run --resume --out {path}`, or pass another run",
        )
    if not any(outcome.slot.pool is Pool.PUBLIC_DEV for outcome in finished):
        raise UsageError("baseline_without_public_cases", f"{path} has no public_dev case; pass another run")
    return BaselineRun(directory, plan, finished)


def read_comparable_baseline(path: Path) -> BaselineRun:
    """Read the run at `path`, and require enough measured cases for the paired test."""
    base = read_baseline_run(path)
    outcomes = select_scored_outcomes(base.outcomes, [Pool.PUBLIC_DEV])
    timeout_count = sum(outcome.failure == Failure.TIMEOUT for outcome in outcomes)
    if timeout_count * 100 > len(outcomes) * _MAX_TIMEOUT_PERCENT:
        raise InfrastructureError(
            "baseline_incomplete",
            f"{timeout_count} of {len(outcomes)} public_dev cases in {path} timed out (maximum "
            f"{_MAX_TIMEOUT_PERCENT}%); run the baseline again, or raise limits.case-seconds",
        )
    return base


@contextmanager
def _wrap_baseline_errors() -> Iterator[None]:
    """Convert a read error to `InfrastructureError`, so that it never waives the regression test."""
    try:
        yield
    except GateError as error:
        if error.code.startswith("holdout_key_"):
            raise
        raise InfrastructureError("baseline_unreadable", f"cannot read the baseline: {error}") from None


def _is_quarantined(plan: Plan, directory: RunDirectory) -> bool:
    """Return whether the stored report lists a violation by the subject; `policy_weakened` is not one."""
    if not directory.report.exists():
        return False
    report = read_report(directory)
    if report.run.started_at_utc != plan.manifest.sealed_at:
        raise CorruptDataError(
            "report_run_mismatch",
            f"{directory.report} belongs to another run; restore it"
            f" (run.started_at_utc is {str(report.run.started_at_utc)[:40]!r}, "
            f"expected {str(plan.manifest.sealed_at)[:40]!r})",
        )
    codes = set(report.integrity.critical_failures) - {Code.POLICY_WEAKENED}
    is_encrypted = plan.manifest.seeds.wrapped_run_keys and not plan.run_keys
    if not codes or is_encrypted or describe_version_mismatch(dict(plan.manifest.harness)):
        return bool(codes)
    violations = Judge(plan, get_journal(plan, directory).read()).compute_verdict().violations
    if codes.isdisjoint(violation.code for violation in violations):
        raise CorruptDataError(
            "verdict_mismatch",
            f"{directory.report} does not match the verdict recomputed from the journal; restore it",
        )
    return True


@dataclass(frozen=True)
class ComparedBuild:
    site: Path
    artifacts: ArtifactManifest
    profile: Profile


async def measure_baseline(
    base: BaselineRun, head: ComparedBuild, policy: Policy, progress: Progress
) -> Baseline:
    plan = base.plan
    changes = list_changed_components((plan.artifacts, plan.profile), (head.artifacts, head.profile))
    likelihoods: tuple[Likelihood, ...] = ()
    is_waived = policy.weights_check.waived or plan.manifest.policy.weights_check.waived
    if base.outcomes and {"model", "template"} & set(changes) and not is_waived:
        candidates = _list_reference_cases(base, policy)
        cases = [case for case in candidates if case.reference and not case.mutation_of]
        progress.report_stage(f"Computing bits per byte of {len(cases)} reference answers with both models")
        async with open_task_group() as group:
            tasks = [
                group.create_task(_compute_baseline_bits(base, cases, policy)),
                group.create_task(_compute_bits_per_byte(head, cases, policy)),
            ]
        likelihoods = tuple(
            Likelihood(
                family=get_family_id(case),
                focus_area=case.focus_area,
                base=base_bits,
                bytes=len((case.reference or "").encode()),
                head=_UNIFORM_BITS_PER_BYTE if head_bits is None else head_bits,
            )
            for case, base_bits, head_bits in zip(cases, tasks[0].result(), tasks[1].result(), strict=True)
            if base_bits is not None
        )
    return Baseline(
        status=BaselineStatus.COMPARED if base.outcomes else BaselineStatus.BROKEN,
        run_id=plan.manifest.run_id,
        manifest_sha256=plan.manifest_sha256,
        git_commit=plan.artifacts.build.git_commit,
        changes=changes,
        # A timeout is not a measurement: as a score of 0 it would lower the baseline and hide a regression.
        answers={
            outcome.slot.id: BaseAnswer(output=outcome.output, failure=outcome.failure)
            for outcome in base.outcomes
            if outcome.failure != Failure.TIMEOUT
        },
        likelihoods=likelihoods,
        behavior_sha256=compute_behavior_digest(plan.artifacts, plan.profile),
    )


def _list_reference_cases(base: BaselineRun, policy: Policy) -> Sequence[Case]:
    """Return the custom cases, or else the full public pool, since a likelihood needs no generation."""
    if base.plan.manifest.dataset.has_custom_cases:
        return base.cases
    seed = convert_int_to_seed(base.plan.manifest.seeds.public)
    return list(draw_public_cases(seed, policy.cases.get_counts(Pool.PUBLIC_DEV)))


async def _compute_baseline_bits(
    base: BaselineRun, cases: Sequence[Case], policy: Policy
) -> list[float | None]:
    with _wrap_baseline_errors():
        build = ComparedBuild(base.directory.site, base.plan.artifacts, base.plan.profile)
        return await _compute_bits_per_byte(build, cases, policy)


async def _compute_bits_per_byte(
    build: ComparedBuild, cases: Sequence[Case], policy: Policy
) -> list[float | None]:
    worker = Worker("weights_check")
    try:
        await load_model(worker, build.site, build.artifacts.app, build.artifacts.files, policy)
        requests = (
            ComputeBitsPerByte(
                prompt=build.profile.build_request(case, 0).prompt,
                reference=case.reference or "",
                pairing=build.profile.pairings[0],
            )
            for case in cases
        )
        return [(await worker.send_request(request, LikelihoodResult)).bits_per_byte for request in requests]
    finally:
        await worker.close()
