"""The reviewable cases of a run, formatted for a reviewer."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from gate_action.formats.review_statements import Review
from gate_action.formats.slots import Plan, format_slot_id
from gate_action.judge.generation_checks import UNEXPLAINED_TEXT, decode_text
from gate_action.judge.reviews import compute_output_digest
from gate_action.judge.thresholds import get_result
from gate_action.judge.verdict import Outcome, ReviewResult, Verdict
from gate_action.judge.weights_check_rules import SLIGHT_DIVERGENCE, TELEMETRY_SHAPE, WEIGHTS_UNCHECKED

_TRIGGER_DESCRIPTIONS = {
    "borderline_score": "the score is slightly below the pass threshold",
    "nothing_to_check": "a reasoning case with no expected answer",
    "paraphrase_gap": "the score of a paraphrase of this prompt differs by more than the limit",
    SLIGHT_DIVERGENCE: "integrity: a token's logit gap exceeds the rounding tolerance",
    WEIGHTS_UNCHECKED: "integrity: the weights check did not verify this answer",
    UNEXPLAINED_TEXT: "integrity: the module generated no answer, but the page rendered answer-like text",
    TELEMETRY_SHAPE: "integrity: the module's token counts do not match the text",
}


@dataclass(frozen=True)
class ReviewComment:
    reviewer: str
    decision: str
    notes: str


@dataclass(frozen=True)
class ReviewDetails:
    """The fields of a `ReviewItem` that may contain holdout text."""

    prompt: str
    output: str
    reference: str | None
    family_notes: str | None
    paraphrase_outputs: list[str]
    reasons: dict[str, str]
    """Keyed by trigger."""
    metrics: dict[str, dict[str, object]]
    diagnostics: dict[str, int | float | str]
    reviews: list[ReviewComment]


@dataclass(frozen=True)
class ReviewItem:
    case_id: str
    status: str
    holdout_pool: str
    focus_area: str
    score: float
    triggers: tuple[str, ...]
    output_hash: str
    details: ReviewDetails | None

    def format_json(self) -> str:
        fields = asdict(self)
        details = fields.pop("details")
        return json.dumps({**fields, "redacted": not details, **(details or {})})

    def format_lines(self) -> Iterator[str]:
        yield f"{self.case_id}: {self.holdout_pool}, {self.focus_area}, score {self.score:.1f}"
        if not (details := self.details):
            return
        yield from _quote_text("Prompt", details.prompt)
        yield from _quote_text("Answer", details.output)
        yield from _quote_text("Reference", details.reference)
        for output in details.paraphrase_outputs:
            yield from _quote_text("Answer to the paraphrase", output)
        yield from _quote_text("Family notes", details.family_notes)
        yield from _quote_text("Trigger", "\n".join(map(": ".join, details.reasons.items())))
        metrics = (
            f"{'ok' if metric['passed'] else 'FAILED':<6} {name}: {metric['reason']}"
            for name, metric in details.metrics.items()
        )
        yield from _quote_text("Metrics", "\n".join(metrics))
        for review in details.reviews:
            yield from _quote_text(f"{review.reviewer} {review.decision}ed it", review.notes)


def _quote_text(title: str, text: str | None) -> Iterator[str]:
    """Prefix each line of `text` with `|`, so that model output cannot imitate the gate's output."""
    if text is not None:
        yield title
        yield from (f"  | {line}" for line in text.split("\n"))


class ReviewQueue:
    def __init__(self, plan: Plan, verdict: Verdict, *, show_holdouts: bool) -> None:
        self._plan, self._show_holdouts = plan, show_holdouts
        self._outcomes = {outcome.slot.id: outcome for outcome in verdict.outcomes}
        self.pending = [self._outcomes[slot] for slot in verdict.pending_reviews]
        reviewed = (outcome for outcome in verdict.outcomes if outcome.review_result)
        self.decided = [outcome for outcome in reviewed if outcome.slot.id not in verdict.pending_reviews]
        self._paraphrase_groups: dict[str, list[Outcome]] = {}
        for outcome in verdict.outcomes:
            self._paraphrase_groups.setdefault(_get_original_slot_id(outcome), []).append(outcome)

    def is_redacted(self, outcome: Outcome) -> bool:
        return outcome.slot.pool.is_holdout and not self._show_holdouts

    def build_item(self, outcome: Outcome) -> ReviewItem:
        slot, review_result, result = outcome.slot, outcome.review_result, get_result(outcome)
        triggers = review_result.triggers if review_result else (*result.review_flags, *outcome.anomalies)
        return ReviewItem(
            case_id=slot.id,
            status=_get_status(review_result),
            holdout_pool=slot.pool,
            focus_area=slot.focus_area,
            score=result.score,
            triggers=triggers,
            output_hash=compute_output_digest(self._plan, outcome),
            details=None if self.is_redacted(outcome) else self._build_details(outcome, triggers),
        )

    def _build_details(self, outcome: Outcome, triggers: tuple[str, ...]) -> ReviewDetails:
        case, metrics = outcome.slot.plaintext_case, get_result(outcome).metrics
        return ReviewDetails(
            prompt=case.prompt,
            output=decode_text(outcome.output),
            reference=case.reference,
            family_notes=case.notes,
            paraphrase_outputs=[
                decode_text(other.output)
                for other in self._paraphrase_groups[_get_original_slot_id(outcome)]
                if other is not outcome
            ],
            reasons={
                flag: "; ".join(metric.reason for metric in metrics.values() if metric.review_flag == flag)
                or _TRIGGER_DESCRIPTIONS.get(flag, "")
                for flag in triggers
            },
            metrics={name: asdict(metric) for name, metric in metrics.items()},
            diagnostics=dict(outcome.diagnostics),
            reviews=[
                ReviewComment(review.reviewer, review.decision, self._read_notes(review))
                for review in (outcome.review_result.reviews if outcome.review_result else ())
            ],
        )

    def _read_notes(self, review: Review) -> str:
        run_keys = self._plan.run_keys
        if review.encrypted_notes and run_keys and self._show_holdouts:
            return run_keys.decrypt(review.encrypted_notes).decode().rstrip()
        return review.notes


def _get_status(review_result: ReviewResult | None) -> str:
    if not review_result:
        return "open"
    if review_result.is_disputed:
        return "disputed"
    return "rejected" if review_result.is_rejected else "accepted"


def _get_original_slot_id(outcome: Outcome) -> str:
    case = outcome.slot.plaintext_case
    return format_slot_id(case.paraphrase_of or case.case_id, outcome.slot.sample)
