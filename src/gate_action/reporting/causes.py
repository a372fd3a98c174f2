"""Maps a verdict to the cases that caused it and to their remedies."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate_action.formats.decisions import Decision
from gate_action.formats.violations import EXPLANATIONS
from gate_action.judge.decision import has_quality_claim
from gate_action.judge.pending_slot import CUT_CHARACTER
from gate_action.judge.thresholds import get_result, iter_missed_thresholds, select_scored_outcomes
from gate_action.storage.run_result import RunResult
from prompt_bank.case import Pool

_SMOKE_REMEDIES = {
    "timeout": "A smoke case timed out in both engines. Check for an infinite loop, or raise `[limits]`.",
    "context_overflow": "A smoke prompt exceeds the context length. Raise it, or shorten the chat template.",
    "refused_by_page": "The page rejected a smoke prompt. See the case details for its error message.",
}
_DEFAULT_SMOKE_REMEDY = "The module trapped or returned an error on a smoke case. See the case details."

Cause = tuple[str, list[str]]
"""A remedy, as Markdown without subject-controlled text, and the ids of the slots that it applies to."""


@dataclass(frozen=True)
class Causes:
    remedies: tuple[str, ...]
    slots: frozenset[str]


def find_causes(result: RunResult) -> Causes:
    causes = list(_iter_causes(result))
    remedies = tuple(dict.fromkeys(remedy for remedy, _ in causes))
    return Causes(remedies, frozenset(slot for _, slots in causes for slot in slots))


def _iter_causes(result: RunResult) -> Iterator[Cause]:
    verdict = result.verdict
    for violation in verdict.violations:
        yield EXPLANATIONS[violation.code], [violation.slot] if violation.slot else []
    match verdict.decision:
        case None:
            yield "Resume with `eval-gate run --resume --out RUN`, or merge shards: `eval-gate merge`.", []
        case Decision.NEEDS_REVIEW:
            yield "Review the pending cases with `eval-gate review RUN`.", list(verdict.pending_reviews)
        case Decision.FAIL:
            yield from _iter_smoke_failures(result)
            if rejected := [outcome.slot.id for outcome in verdict.outcomes if outcome.is_rejected]:
                yield "Fix the cases that the reviewer rejected, and rerun the gate.", rejected
            yield from _iter_regressions(result)
            yield from _iter_missed_thresholds(result)


def _iter_smoke_failures(result: RunResult) -> Iterator[Cause]:
    for outcome in result.verdict.outcomes:
        if outcome.slot.pool is Pool.SMOKE and outcome.failure and outcome.failure != CUT_CHARACTER:
            yield _SMOKE_REMEDIES.get(outcome.failure, _DEFAULT_SMOKE_REMEDY), [outcome.slot.id]


def _iter_regressions(result: RunResult) -> Iterator[Cause]:
    comparison = result.verdict.comparison
    if comparison and any(comparison.list_regressions()) and not result.verdict.acceptances:
        remedy = (
            "Inspect the regressed areas and answers, and fix or revert the change. "
            "If the regression is intended, a reviewer listed in the policy can accept it "
            "with `eval-gate review RUN --accept-regression`."
        )
        yield remedy, [pair.slot for pair in comparison.worsened_pairs]


def _iter_missed_thresholds(result: RunResult) -> Iterator[Cause]:
    manifest = result.plan.manifest
    for pool in manifest.dataset.deciding_pools if has_quality_claim(manifest) else ():
        outcomes = select_scored_outcomes(result.verdict.outcomes, [pool])
        if any(iter_missed_thresholds(pool, outcomes, manifest.policy.thresholds)):
            remedy = (
                "Start with the failing cases of the lowest-scoring area. If the model is not expected to meet "
                "these thresholds, `eval-gate calibrate RUN` proposes a profile that it can meet."
            )
            yield remedy, [outcome.slot.id for outcome in outcomes if get_result(outcome).decision != "pass"]
