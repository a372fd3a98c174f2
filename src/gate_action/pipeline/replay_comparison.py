"""Compare a replay with the original run case by case, for `replay.json`."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist, fmean, stdev

from gate_action.formats.eval_report import CaseEntry, Report
from gate_action.formats.replay_policy import ReplayPolicy
from gate_action.formats.replay_result import CaseDifference, ReplayComparison, ScoreDistance
from gate_action.formats.slots import Plan, Slot
from gate_action.judge.reviews import REJECTED

MAX_LISTED_DIFFERENCES = 200


def find_changed_requests(plan: Plan) -> list[str]:
    """Return the ids of the slots whose request digest, recomputed by this harness, differs from the sealed one."""
    return [
        case_id
        for case_id, slot in plan.slots.items()
        if Slot.from_case(slot.plaintext_case, slot.sample, plan.profile, plan.run_keys).request_sha256
        != slot.request_sha256
    ]


def compare_replay(plan: Plan, original: Report, replay: Report) -> ReplayComparison:
    manifest, requests = plan.manifest, set(find_changed_requests(plan))
    before, after = _index_scored_cases(original), _index_scored_cases(replay)
    pairs = [(case, after[case_id]) for case_id, case in before.items() if case_id in after]
    changed = {old.case_id: tuple(_find_changed_fields(old, new)) for old, new in pairs}
    differences = []
    for case_id in plan.slots:
        fields = changed.get(case_id, ())
        if fields := (("request", *fields) if case_id in requests else fields):
            differences.append(CaseDifference(case_id=case_id, fields=fields))
    reasons = [f"{len(requests)} requests differ from the sealed ones"] if requests else []
    reasons += _find_integrity_changes(original, replay)
    distance, expected, actual = None, original.aggregates.decision, replay.aggregates.decision
    if manifest.reproducibility_class == "EXACT":
        if count := sum(map(bool, changed.values())):
            reasons.append(f"{count} of {len(pairs)} cases differ")
        elif not reasons and not original.aggregates.was_reviewed and expected != actual:
            reasons.append(f"decision mismatch: expected {expected}, got {actual}")
    elif pairs:
        changes = [abs(old.score - new.score) for old, new in pairs]
        distance = compute_distance(changes, manifest.policy.replay)
        if distance.high > distance.limit:
            reasons.append(f"score distance {distance.high:.2f} exceeds max-distance {distance.limit:g}")
    return ReplayComparison(
        matches=not reasons,
        reasons=tuple(reasons),
        compared=len(pairs),
        different=len(differences),
        differences=tuple(differences[:MAX_LISTED_DIFFERENCES]),
        distance=distance,
    )


def compute_distance(changes: Sequence[float], rules: ReplayPolicy) -> ScoreDistance:
    mean = fmean(changes)
    standard_error = stdev(changes) / math.sqrt(len(changes)) if len(changes) > 1 else mean
    margin = NormalDist().inv_cdf((1 + rules.confidence) / 2) * standard_error
    return ScoreDistance(
        mean=mean,
        low=max(0, mean - margin),
        high=mean + margin,
        confidence=rules.confidence,
        limit=rules.max_distance,
    )


def _index_scored_cases(report: Report) -> dict[str, CaseEntry]:
    """Index the cases by id, excluding those that a reviewer rejected, since a replay has no reviews."""
    return {
        case.case_id: case
        for case in report.cases
        if case.decision != "invalid_due_to_integrity" and REJECTED not in case.fatal_flags
    }


def _find_changed_fields(old: CaseEntry, new: CaseEntry) -> Iterator[str]:
    if old.diagnostics["disposition"] != new.diagnostics["disposition"]:
        yield "disposition"
    for field in ("output_hash", "metrics", "score", "fatal_flags"):
        if getattr(old, field) != getattr(new, field):
            yield field


def _find_integrity_changes(original: Report, replay: Report) -> Iterator[str]:
    """Require only one violation code in common, since a run stops at its first violation."""
    before, after = original.integrity.critical_failures, replay.integrity.critical_failures
    if (before or after) and not {*before} & {*after}:
        yield f"violation mismatch: expected {', '.join(before) or 'none'}, got {', '.join(after) or 'none'}"
