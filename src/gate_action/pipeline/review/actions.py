"""The operations of `eval-gate review`."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from gate_action.attestation.audit import require_policy
from gate_action.attestation.plan_signatures import read_stored_plan
from gate_action.attestation.signer import find_signer
from gate_action.attestation.verifier import Verifier
from gate_action.formats.baseline import compute_behavior_digest
from gate_action.formats.project_config import CONFIG_NAME
from gate_action.formats.slots import Plan
from gate_action.judge.verdict import Verdict
from gate_action.pipeline.review.history import require_signed_evidence
from gate_action.pipeline.review.review_input import ReviewInput
from gate_action.pipeline.review.review_queue import ReviewQueue
from gate_action.pipeline.review.review_session import judge_finished_run, open_review_session
from gate_action.pipeline.review.review_signer import ReviewSigner
from gate_action.pipeline.signing import sign_run
from gate_action.storage.acceptances import write_acceptance
from gate_action.storage.judging import load_decrypted_plan
from gate_action.storage.plan_files import get_journal
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_action.storage.user_files import load_policy
from gate_core.errors import UsageError


def list_cases(directory: RunDirectory, *, with_decided: bool) -> Iterator[str]:
    queue = _build_review_queue(*_load_finished_run(directory))
    for outcome in (*queue.pending, *(queue.decided if with_decided else ())):
        yield queue.build_item(outcome).format_json()


def decide_cases(
    directory: RunDirectory,
    key: Path | None,
    get_decisions: Callable[[ReviewQueue], Iterable[ReviewInput]],
    warn: Callable[[str], None],
) -> RunResult:
    plan = load_decrypted_plan(directory)
    with open_review_session(plan, directory) as session:
        session.import_reviews(warn)
        queue = _build_review_queue(plan, session.judge.compute_verdict())
        reviewer = ReviewSigner.from_key(key, plan.manifest.policy.trust)
        session.decide_cases(get_decisions(queue), reviewer)
        return session.finalize_run(warn)


def import_registry_reviews(
    directory: RunDirectory, key: Path | None, policy: Path | None, warn: Callable[[str], None]
) -> RunResult:
    """Import reviews, and sign the new verdict if a signer is available. May raise `VerificationError`."""
    plan, trusted_policy = load_decrypted_plan(directory), load_policy(policy)
    if not plan.manifest.seeds.packs:
        raise UsageError(
            "option_conflict", "only a run with holdouts is in the registry; omit --from-registry"
        )
    if policy:
        require_policy(read_stored_plan(plan, directory).manifest, trusted_policy)
    signer = find_signer(key, trusted_policy.trust)
    with open_review_session(plan, directory) as session:
        if signer:
            require_signed_evidence(directory, Verifier([signer.trust_entry, *trusted_policy.trust.signers]))
        session.import_reviews(warn)
        result = session.finalize_run(warn)
        if signer and not result.report.attestation.signed:
            return sign_run(directory, signer, trusted_policy if policy else None)
        return result


def accept_regression(directory: RunDirectory, key: Path | None, project: Path, notes: str) -> Iterator[str]:
    plan, verdict = _load_finished_run(directory)
    baseline = plan.manifest.baseline
    regressions = tuple(verdict.comparison.list_regressions()) if verdict.comparison else ()
    if not (regressions and baseline and baseline.behavior_sha256):
        raise UsageError(
            "regression_missing", "--accept-regression: the run has no regression against a baseline"
        )
    if not (project / CONFIG_NAME).is_file():
        raise UsageError(
            "config_missing",
            f"{project.resolve()} has no {CONFIG_NAME}; set --project to the project directory",
        )
    reviewer = ReviewSigner.from_key(key, plan.manifest.policy.trust)
    head = compute_behavior_digest(plan.artifacts, plan.profile)
    acceptance = reviewer.sign_acceptance(head, baseline.behavior_sha256, regressions, notes)
    path = write_acceptance(project, acceptance)
    yield from (f"Accepted by {reviewer.name}: {regression}" for regression in regressions)
    if not verdict.acceptances:
        yield from (f"Still fails: {reason}" for reason in verdict.reasons if reason not in regressions)
    yield f"Commit {path}, and run the gate again"


def _load_finished_run(directory: RunDirectory) -> tuple[Plan, Verdict]:
    plan = load_decrypted_plan(directory)
    return plan, judge_finished_run(plan, get_journal(plan, directory), directory).compute_verdict()


def _build_review_queue(plan: Plan, verdict: Verdict) -> ReviewQueue:
    is_ci = "CI" in os.environ or "GITHUB_ACTIONS" in os.environ
    return ReviewQueue(plan, verdict, show_holdouts=not is_ci)
