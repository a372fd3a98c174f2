"""Builds the public report. A holdout case exposes only flags, pass bits, score and keyed digests."""

from collections import Counter
from functools import partial

from gate_action.formats import eval_report
from gate_action.formats.decisions import Decision, Disposition
from gate_action.formats.digests import digest_bytes
from gate_action.formats.slots import Plan
from gate_action.formats.violations import Code, Violation
from gate_action.judge.generation_checks import decode_text
from gate_action.judge.reviews import compute_output_digest
from gate_action.judge.thresholds import (
    compute_mean_score,
    get_result,
    group_by_area,
    has_failed_metric,
    select_scored_outcomes,
)
from gate_action.judge.verdict import Outcome, RunState, Verdict
from gate_core.compact import LazySequence
from prompt_bank.case import Pool
from prompt_bank.scoring import HARD_FAILURE_KINDS

EXCERPT_CHARACTERS = 400
_NO_COMMIT = "0" * 40


def build_report(plan: Plan, verdict: Verdict, provenance_sha256: str | None = None) -> eval_report.Report:
    """Build the report. `provenance_sha256`, from a signed plan, is dropped after an artifact mismatch."""
    if any(violation.code is Code.ARTIFACT_MISMATCH for violation in verdict.violations):
        provenance_sha256 = None
    body = eval_report.ReportBody(
        run=_build_run_section(plan, verdict),
        policy=_build_policy_section(plan),
        artifacts=_build_artifacts_section(plan, provenance_sha256),
        environment=_build_environment_section(plan, verdict),
        integrity=_build_integrity_section(verdict, is_signed=provenance_sha256 is not None),
        aggregates=_build_aggregates_section(plan, verdict),
        cases=(),
    )
    known_outcomes = [
        outcome for outcome in verdict.outcomes if outcome.disposition is not Disposition.UNKNOWN
    ]
    body = body.model_copy(update={"cases": LazySequence(partial(_build_case_entry, plan), known_outcomes)})
    messages = [*verdict.reasons, *(note.message for note in verdict.notes if note.severity == "major")]
    if verdict.state is RunState.INCOMPLETE:
        messages.insert(0, "PROVISIONAL: this run has no verdict")
    attestation = eval_report.AttestationSection(report_sha256=body.sha256, notes="; ".join(messages))
    return eval_report.Report.model_construct(**dict(body), attestation=attestation)


def describe_evidence(violation: Violation) -> str:
    """Format the slot, evidence and first difference. May contain holdout text if `violation.is_private`."""
    prefix = f"{violation.slot}: " if violation.slot else ""
    if violation.actual is None:
        return prefix + violation.evidence
    expected, actual = violation.expected or "", violation.actual
    mismatch_index = next(
        (n for n, pair in enumerate(zip(expected, actual, strict=False)) if len(set(pair)) > 1), None
    )
    start = max(0, (min(len(expected), len(actual)) if mismatch_index is None else mismatch_index) - 40)
    texts = {"expected": violation.expected, "found": actual}
    quoted = (
        f"{name} {'…' if start else ''}{text[start : start + 160]!r}"
        for name, text in texts.items()
        if text is not None
    )
    return f"{prefix}{violation.evidence} ({', '.join(quoted)})"


def _build_run_section(plan: Plan, verdict: Verdict) -> eval_report.RunSection:
    manifest = plan.manifest
    pack = manifest.seeds.packs.get(Pool.SEALED) or manifest.seeds.packs.get(Pool.SHADOW)
    finished = max(verdict.finished_at or manifest.sealed_at, manifest.sealed_at)
    return eval_report.RunSection(
        run_id=manifest.run_id,
        mode=manifest.mode,
        channel=manifest.mode.channel,
        started_at_utc=manifest.sealed_at,
        finished_at_utc=finished,
        duration_ms=round((finished - manifest.sealed_at).total_seconds() * 1000),
        seed_public_commitment=manifest.seeds.public_commitment,
        seed_public_revealed=manifest.seeds.public,
        seed_sealed_commitment=pack and pack.seed_commitment,
        holdout_rotation_id=pack and pack.rotation_id,
    )


def _build_policy_section(plan: Plan) -> eval_report.PolicySection:
    manifest, policy = plan.manifest, plan.manifest.policy
    generated = "+generated-packs" if any(pack.generated for pack in manifest.seeds.packs.values()) else ""
    return eval_report.PolicySection(
        policy_version=policy.version,
        prompt_set_version="own-cases"
        if manifest.dataset.has_custom_cases
        else manifest.harness.prompt_set_version + generated,
        threshold_profile=policy.threshold_profile,
        assertions_frozen=manifest.known_policy_numbers in (None, manifest.policy_numbers_sha256),
        human_review_policy_version=policy.version,
        scoring_weights={area: weights.model_dump() for area, weights in policy.scoring.weights.items()},
    )


def _build_artifacts_section(plan: Plan, provenance_sha256: str | None) -> eval_report.ArtifactsSection:
    artifacts, build = plan.artifacts, plan.artifacts.build

    def build_site_reference(path: str) -> eval_report.ArtifactRef:
        return eval_report.ArtifactRef(
            name=path.rpartition("/")[2], path=f"site/{path}", **dict(artifacts.files[path])
        )

    return eval_report.ArtifactsSection(
        wasm_module=build_site_reference(artifacts.app.wasm),
        js_bundle=eval_report.ArtifactRef(name="page files", path="site", **dict(artifacts.page)),
        model_slm=build_site_reference(artifacts.app.model),
        manifest=eval_report.ArtifactRef(
            name="artifact-manifest.json",
            path="artifact-manifest.json",
            sha256=plan.manifest.subject.artifact_manifest_sha256,
            bytes=plan.manifest.subject.artifact_manifest_bytes,
        ),
        build=eval_report.BuildSection(
            git_commit=(build.git_commit or _NO_COMMIT) + ("-dirty" if build.uncommitted_changes else ""),
            cargo_lock_sha256=build.cargo_lock_sha256 or digest_bytes(b""),
            rustc_version=build.rustc_version or "unknown",
            build_profile="release" if build.rustc_version else "prebuilt",
            cargo_locked=not build.is_prebuilt,
            slsa_provenance_sha256=provenance_sha256,
        ),
    )


def _build_environment_section(plan: Plan, verdict: Verdict) -> eval_report.EnvironmentSection:
    sessions, execution = verdict.sessions, plan.manifest.execution
    first = sessions[0].browser if sessions else None
    return eval_report.EnvironmentSection(
        origin=first.origin if first else "none",
        browser_name=first.name if first else execution.browser,
        browser_version=", ".join(dict.fromkeys(session.browser.version for session in sessions)) or "none",
        webdriver=first.protocol if first else "none",
        os=", ".join(dict.fromkeys(session.hardware.os for session in sessions)) or execution.hardware.os,
        network_policy="allowlisted" if plan.manifest.policy.allow.assets else "same_origin_only",
        csp_connect_src=first and first.connect_src,
        csp_worker_src=first and first.worker_src,
        service_worker_count_before=verdict.service_worker_counts[0],
        service_worker_count_after=verdict.service_worker_counts[1],
    )


def _build_integrity_section(verdict: Verdict, *, is_signed: bool) -> eval_report.IntegritySection:
    codes = tuple(dict.fromkeys(violation.code for violation in verdict.violations))
    # Flags derived from output comparisons are true only if at least one output was compared.
    has_compared_output = any(outcome.result and not outcome.failure for outcome in verdict.outcomes)
    are_artifacts_valid = Code.ARTIFACT_MISMATCH not in codes
    generation_path_codes = (
        Code.WRONG_GENERATION_PATH,
        Code.CROSSCHECK_MISMATCH,
        Code.NOT_FROM_WEIGHTS,
        Code.CANNED_ANSWER,
    )
    critical = (
        eval_report.ViolationEntry(
            code=v.code,
            severity="critical",
            message=v.message,
            evidence=None if v.is_private else describe_evidence(v),
        )
        for v in verdict.violations
    )
    anomalies = (
        eval_report.ViolationEntry(
            code=flag, severity="major", message=f"{count} cases have this anomaly and require a review."
        )
        for flag, count in Counter(flag for outcome in verdict.outcomes for flag in outcome.anomalies).items()
    )
    notes = (
        eval_report.ViolationEntry(code=n.code, severity=n.severity, message=n.message) for n in verdict.notes
    )
    return eval_report.IntegritySection(
        same_live_ui_path=has_compared_output and Code.WRONG_GENERATION_PATH not in codes,
        same_wasm_generation_path=has_compared_output
        and not any(code in codes for code in generation_path_codes),
        wasm_export_set_verified=are_artifacts_valid,
        manifest_verified_before_activation=are_artifacts_valid,
        model_hash_verified_before_activation=are_artifacts_valid,
        transcript_matches_wasm_output=has_compared_output and Code.TRANSCRIPT_MISMATCH not in codes,
        no_remote_requests=Code.REMOTE_REQUEST not in codes,
        no_unapproved_workers=Code.UNAPPROVED_WORKER not in codes,
        no_service_worker_interception=Code.SERVICE_WORKER not in codes,
        artifacts_signed=is_signed,
        critical_failures=codes,
        violations=(*critical, *anomalies, *notes),
    )


def _build_aggregates_section(plan: Plan, verdict: Verdict) -> eval_report.AggregatesSection:
    deciding_outcomes = select_scored_outcomes(verdict.outcomes, plan.manifest.dataset.deciding_pools)
    areas = {
        area: eval_report.FocusScore(
            score=round(compute_mean_score(area_outcomes), 2),
            cases=len(area_outcomes),
            hard_failures=sum(bool(get_result(outcome).fatal_flags) for outcome in area_outcomes),
        )
        for area, area_outcomes in group_by_area(deciding_outcomes).items()
    }
    hard_failures = {
        kind: sum(has_failed_metric(o, metrics) for o in deciding_outcomes)
        for kind, metrics in HARD_FAILURE_KINDS.items()
    }
    review_outcome = _get_review_outcome(verdict)
    return eval_report.AggregatesSection(
        total_cases=len(verdict.outcomes),
        scored_cases=sum(outcome.result is not None for outcome in verdict.outcomes),
        focus_area_scores=areas,
        overall_weighted_score=round(compute_mean_score(deciding_outcomes), 2),
        hard_fail_counts={**hard_failures, "integrity": len(verdict.violations)},
        human_review_required=review_outcome != "not_needed",
        human_review_outcome=review_outcome,
        # The schema has no value for a missing decision, and a provisional report must not be a pass.
        decision=verdict.decision or Decision.FAIL,
    )


def _get_review_outcome(verdict: Verdict) -> eval_report.ReviewOutcome:
    if verdict.pending_reviews:
        return "pending"
    if any(outcome.is_rejected for outcome in verdict.outcomes):
        return "rejected"
    reviews = [
        review
        for outcome in verdict.outcomes
        if outcome.review_result
        for review in outcome.review_result.reviews
    ]
    notes = [*(r.notes or r.encrypted_notes for r in reviews), *(a.notes for a in verdict.acceptances)]
    if not notes:
        return "not_needed"
    return "accepted_with_notes" if any(notes) else "accepted"


def _build_case_entry(plan: Plan, outcome: Outcome) -> eval_report.CaseEntry:
    slot, case, result = outcome.slot, outcome.slot.plaintext_case, outcome.result
    is_public = not slot.pool.is_holdout
    return eval_report.CaseEntry(
        case_id=slot.id,
        template_id=case.template_id if is_public else None,
        focus_area=slot.focus_area,
        difficulty_tier=slot.difficulty_tier,
        holdout_pool=slot.pool,
        prompt_hash=slot.prompt_sha256,
        prompt_text_redacted=not is_public,
        seed=case.seed if is_public else 0,
        output_hash=compute_output_digest(plan, outcome),
        output_excerpt=decode_text(outcome.output)[:EXCERPT_CHARACTERS]
        if is_public and not outcome.failure
        else None,
        diagnostics={"disposition": outcome.disposition.value, **(outcome.diagnostics if is_public else {})},
        metrics={
            name: {"value": m.value, "threshold": m.threshold, "passed": m.passed}
            if is_public
            else {"value": None, "passed": m.passed}
            for name, m in (result.metrics if result else {}).items()
        },
        fatal_flags=outcome.fatal_flags,
        review_flags=outcome.review_flags,
        score=result.score if result else 0,
        decision=outcome.decision,
    )
