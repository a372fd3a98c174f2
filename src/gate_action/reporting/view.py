"""The view model that all three report files are rendered from, so that they are consistent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gate_action.formats.decisions import Decision
from gate_action.judge.decision import describe_score, has_quality_claim
from gate_action.judge.verdict import RunState
from gate_action.reporting.case_rows import CaseRow, build_case_rows
from gate_action.reporting.causes import find_causes
from gate_action.reporting.integrity import (
    IntegrityCheck,
    ViolationGroup,
    group_violations,
    list_integrity_checks,
    list_screenshots,
)
from gate_action.reporting.scores import ChangeTable, PoolScores, build_change_tables, iter_pool_scores
from gate_action.storage.run_result import RunResult
from gate_core.compact import LazySequence

_HEADLINES = {
    Decision.PASS: "Pass",
    Decision.FAIL: "Fail",
    Decision.QUARANTINE: "Quarantine",
    Decision.NEEDS_REVIEW: "Needs review",
    None: "Incomplete (PROVISIONAL)",
}


@dataclass(frozen=True)
class ReportView:
    run_id: str
    mode: str
    decision: Decision | None
    is_verified: bool
    is_private: bool
    has_holdouts: bool
    reasons: tuple[str, ...]
    score_description: str | None
    """Set only for a pass that was decided by thresholds."""
    caveats: list[str]
    """Limitations of the verdict, as constant strings."""
    signer: str | None
    remedies: tuple[str, ...]
    notes: list[str]
    violation_groups: list[ViolationGroup]
    screenshots: list[str]
    checks: list[IntegrityCheck]
    changes: list[ChangeTable]
    changed_parts: tuple[str, ...]
    pools: list[PoolScores]
    cases: Sequence[CaseRow]
    template: tuple[str, str] | None
    metadata: dict[str, str]
    duration_seconds: float

    @property
    def headline(self) -> str:
        return _HEADLINES[self.decision]

    @cached_property
    def blocking_cases(self) -> Sequence[CaseRow]:
        # `cases` is sorted with the blocking cases first.
        return LazySequence(self.cases.__getitem__, range(sum(case.is_blocking for case in self.cases)))


def build_view(result: RunResult, *, private: bool = False) -> ReportView:
    manifest, verdict, profile = result.plan.manifest, result.verdict, result.plan.profile
    causes, attestation = find_causes(result), result.report.attestation
    is_scored_pass = verdict.decision is Decision.PASS and has_quality_claim(manifest)
    return ReportView(
        run_id=manifest.run_id,
        mode=manifest.mode,
        decision=verdict.decision,
        is_verified=verdict.state is RunState.VERIFIED,
        is_private=private,
        has_holdouts=any(pool.is_holdout for pool in manifest.dataset.pools),
        reasons=verdict.reasons,
        score_description=describe_score(manifest, verdict.outcomes) if is_scored_pass else None,
        caveats=list(_iter_caveats(result)),
        signer=attestation.signer_identity if attestation.signed else None,
        remedies=causes.remedies,
        notes=list(_iter_notes(result)),
        violation_groups=group_violations(result, private=private),
        screenshots=list_screenshots(result, private=private),
        checks=list_integrity_checks(result),
        changes=build_change_tables(result, verdict.comparison) if verdict.comparison else [],
        changed_parts=manifest.baseline.changes if manifest.baseline else (),
        pools=list(iter_pool_scores(result)),
        cases=build_case_rows(result, causes, private=private),
        template=(profile.prefix, profile.suffix) if profile.was_traced else None,
        metadata=dict(_iter_metadata(result)),
        duration_seconds=result.report.run.duration_ms / 1000,
    )


def _iter_caveats(result: RunResult) -> Iterator[str]:
    verdict = result.verdict
    if not verdict.decision:
        yield "PROVISIONAL: this run has no verdict, and none of its results is verified."
    elif verdict.state is not RunState.VERIFIED:
        yield "The run is invalid. Its scores are PROVISIONAL and must not be used."
    elif verdict.decision is Decision.PASS and not has_quality_claim(result.plan.manifest):
        yield "A pull-request pass makes no quality claim: the scores are advisory."


def _iter_notes(result: RunResult) -> Iterator[str]:
    verdict = result.verdict
    for flag, count in Counter(flag for outcome in verdict.outcomes for flag in outcome.anomalies).items():
        yield f"The anomaly {flag} was detected in {count} of the cases."
    by_severity = sorted(verdict.notes, key=lambda note: ("major", "minor", "info").index(note.severity))
    yield from (note.message for note in by_severity)


def _iter_metadata(result: RunResult) -> Iterator[tuple[str, str]]:
    report, profile, baseline = result.report, result.plan.profile, result.plan.manifest.baseline
    sampling, artifacts = profile.sampling, report.artifacts
    decoder = f"temperature {sampling.temperature:g}, top-k {sampling.top_k}, top-p {sampling.top_p:g}"
    decoder = "greedy" if sampling.is_greedy else f"{decoder}, seed {sampling.seed}"
    if sampling.repetition_penalty != 1:
        decoder += f", repetition penalty {sampling.repetition_penalty:g}"
    yield "Decoder", decoder
    if result.plan.artifacts.build.git_commit:
        yield "Commit", artifacts.build.git_commit
    if baseline and baseline.run_id:
        yield "Baseline", baseline.run_id + (f" at {baseline.git_commit}" if baseline.git_commit else "")
    for name, file in (("Model", artifacts.model_slm), ("Module", artifacts.wasm_module)):
        yield name, f"{file.name} sha256:{file.sha256}"
    yield "Policy", f"{report.policy.policy_version} ({report.policy.threshold_profile})"
    yield "Cases", f"{report.policy.prompt_set_version}, public seed {report.run.seed_public_revealed}"
    yield "Browser", f"{report.environment.browser_name} {report.environment.browser_version}"
    yield "Started", f"{report.run.started_at_utc:%Y-%m-%d %H:%M} UTC"
    yield "Report", f"sha256:{report.attestation.report_sha256}"
