"""Reduces a plan and its events to a verdict. Shared by run, resume, merge and verify.

Precedence: a violation (quarantine), a slot without an outcome (incomplete), a missed threshold or
failed smoke case (fail), a pending review (needs_review), otherwise pass.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from gate_action.formats.decisions import Decision
from gate_action.formats.events import (
    Attempt,
    AttemptDispatched,
    BrowserAttempt,
    EncryptedEvent,
    Engine,
    Event,
    FailedAttempt,
    Finding,
    Incident,
    IncidentKind,
    LateChange,
    Screenshot,
    ServiceWorkerCount,
    SessionFinished,
    SessionStarted,
)
from gate_action.formats.review_statements import RegressionAcceptance, SignedReview
from gate_action.formats.slots import Plan
from gate_action.formats.violations import Code, Violation
from gate_action.judge.decision import compare_with_baseline, compute_decision
from gate_action.judge.generation_checks import (
    check_browser_attempt,
    check_rendered_output,
    check_repeated_attempt,
    get_answer,
)
from gate_action.judge.mutated_cases import find_canned_answers
from gate_action.judge.notes import list_plan_notes
from gate_action.judge.pending_slot import PendingSlot
from gate_action.judge.reviews import apply_reviews, list_review_notes, list_valid_acceptances
from gate_action.judge.sessions import SessionTracker
from gate_action.judge.verdict import Note, Outcome, RunState, Verdict
from prompt_bank.scoring import flag_paraphrase_gap

_INCIDENT_CODES = {
    IncidentKind.REMOTE_REQUEST: Code.REMOTE_REQUEST,
    IncidentKind.WORKER: Code.UNAPPROVED_WORKER,
    IncidentKind.SERVICE_WORKER: Code.SERVICE_WORKER,
    IncidentKind.CHANGED_FILE: Code.ARTIFACT_MISMATCH,
}


class Judge:
    def __init__(self, plan: Plan, events: Iterable[Event] = ()) -> None:
        self.plan = plan
        self.violations: list[Violation] = []
        self.outcomes: dict[str, Outcome] = {}
        self.reviews: list[SignedReview] = []
        self.sessions = SessionTracker()
        self._pending_slots: dict[str, PendingSlot] = {}
        self._errors: dict[str, None] = {}
        self._missing_files: dict[str, None] = {}
        self._service_worker_counts = (0, 0)
        manifest = plan.manifest
        if manifest.known_policy_numbers not in (None, manifest.policy_numbers_sha256):
            evidence = f"policy version {manifest.policy.version} was recorded with different values"
            self.violations.append(Violation(Code.POLICY_WEAKENED, evidence))
        for event in chain(manifest.probe.observations, events):
            self.add_event(event)

    def add_event(self, event: Event) -> None:  # noqa: C901, PLR0912
        match event:
            case SessionStarted():
                self.sessions.record_start(event)
                if event.manifest_sha256 != self.plan.manifest_sha256:
                    self._errors["manifest_sha256 mismatch: the journal has a session of another run"] = None
            case SessionFinished():
                self.sessions.record_finish(event)
            case Incident(incident_kind=IncidentKind.MISSING_FILE):
                self._missing_files["a file" if event.private else event.detail] = None
            case Incident():
                violation = Violation(_INCIDENT_CODES[event.incident_kind], event.detail)
                self._add_violations([violation], None, private=event.private)
            case Finding():
                self._add_violations([Violation(event.code, event.detail)], None, private=event.private)
            case ServiceWorkerCount(before=before, after=after):
                self._service_worker_counts = (
                    max(before, self._service_worker_counts[0]),
                    max(after, self._service_worker_counts[1]),
                )
                if before or after:
                    evidence = f"{max(before, after)} service workers registered"
                    self.violations.append(Violation(Code.SERVICE_WORKER, evidence))
            case EncryptedEvent():
                self._errors["the holdout key is required to decrypt private events"] = None
            case SignedReview():
                self.reviews.append(event)
            case Screenshot():
                pass
            case _ if event.slot not in self.plan.slots:
                self._errors["the journal references a slot ID that is not in the plan"] = None
            case AttemptDispatched():
                self.get_pending_slot(event.slot).failures.pop(event.engine, None)
            case LateChange():
                self._add_late_change(event)
            case BrowserAttempt() | FailedAttempt(engine=Engine.BROWSER) if (
                event.slot in self.sessions.unobserved_attempts
            ):
                self._add_repeated_attempt(event)
            case _:
                self._add_attempt(event)

    def get_pending_engines(self, slot: str) -> set[Engine]:
        engines = set() if slot in self.outcomes else self.get_pending_slot(slot).get_pending_engines()
        return engines | {Engine.BROWSER} if slot in self.sessions.unobserved_attempts else engines

    def get_pending_slot(self, slot: str) -> PendingSlot:
        return self._pending_slots.get(slot) or PendingSlot(self.plan, self.plan.slots[slot])

    @property
    def is_finished(self) -> bool:
        """Whether the verdict has a decision, so that no further session is needed."""
        return self.compute_verdict().decision is not None

    def _add_repeated_attempt(self, attempt: BrowserAttempt | FailedAttempt) -> None:
        if isinstance(attempt, BrowserAttempt):
            violations = chain(
                check_browser_attempt(self.plan, self.plan.slots[attempt.slot], attempt),
                check_repeated_attempt(self.plan, self.sessions.unobserved_attempts[attempt.slot], attempt),
            )
            self._add_violations(violations, attempt.slot, private=attempt.private)
            self._record_display(attempt)

    def _record_display(self, attempt: BrowserAttempt) -> None:
        if get_answer(self.plan, attempt) is not None:
            self.sessions.record_attempt(attempt)

    def _add_attempt(self, attempt: Attempt) -> None:
        previous = self.outcomes.get(attempt.slot)
        slot = self.get_pending_slot(attempt.slot)
        violations = list(slot.add_attempt(attempt))
        self._add_violations(violations, attempt.slot, private=attempt.private)
        if isinstance(attempt, BrowserAttempt):
            self._record_display(attempt)
        # `refused_by_page` completes a slot while attempts of the other engines are still running.
        if slot.is_duplicated or (previous and (previous.failure != "refused_by_page" or slot.browser)):
            self._errors[f"{attempt.slot} was answered twice"] = None
        if violations:
            self.outcomes[slot.slot.id] = slot.build_invalid_outcome()
        elif not previous and not slot.get_pending_engines():
            self.outcomes[slot.slot.id] = slot.build_outcome()
        if attempt.slot in self.outcomes:
            self._pending_slots.pop(attempt.slot, None)
        else:
            self._pending_slots[attempt.slot] = slot

    def _add_late_change(self, change: LateChange) -> None:
        output = get_answer(self.plan, self.get_pending_slot(change.slot).browser)
        if output is None:
            outcome = self.outcomes.get(change.slot)
            if not outcome or not outcome.result or outcome.failure:
                return
            output = outcome.output
        violations = [
            replace(violation, evidence=f"after the expected output was rendered, {violation.evidence}")
            for violation in check_rendered_output(change.rendered_output, output)
        ]
        self._add_violations(violations, change.slot, private=change.private)

    def _add_violations(self, violations: Iterable[Violation], slot: str | None, *, private: bool) -> None:
        self.violations += (replace(violation, slot=slot, is_private=private) for violation in violations)

    def compute_verdict(self) -> Verdict:
        outcomes = {
            slot: self.outcomes.get(slot) or self.get_pending_slot(slot).build_unknown_outcome()
            for slot in self.plan.slots
        }
        violations = (*dict.fromkeys(self.violations), *find_canned_answers(outcomes))
        for slot in {violation.slot for violation in violations if violation.slot}:
            outcomes[slot] = replace(
                self.get_pending_slot(slot).build_invalid_outcome(), output=outcomes[slot].output
            )
        _compare_paraphrases(self.plan, outcomes)
        ignored_review_count = apply_reviews(self.plan, outcomes, self.reviews)
        all_outcomes = tuple(outcomes.values())
        incomplete_reasons = [*self._errors, *self._iter_incomplete_reasons(outcomes)]
        decision: Decision | None
        pending_reviews: tuple[str, ...] = ()
        comparison = None
        acceptances: tuple[RegressionAcceptance, ...] = ()
        if violations:
            state, decision = RunState.INVALID, Decision.QUARANTINE
            reasons = tuple(
                f"critical violation: {code}" for code in dict.fromkeys(v.code for v in violations)
            )
        elif incomplete_reasons:
            state, decision, reasons = RunState.INCOMPLETE, None, tuple(incomplete_reasons)
        else:
            state = RunState.VERIFIED
            comparison = compare_with_baseline(self.plan.manifest, all_outcomes)
            if comparison and any(comparison.list_regressions()):
                acceptances = list_valid_acceptances(self.plan)
            decision, reasons, pending_reviews = compute_decision(
                self.plan.manifest, all_outcomes, comparison, acceptances
            )
        missing_file_notes = [
            Note("missing_file", "info", f"The page requested {name}, which was not served.")
            for name in self._missing_files
        ]
        return Verdict(
            state=state,
            decision=decision,
            reasons=reasons,
            outcomes=all_outcomes,
            violations=violations,
            notes=(
                *list_plan_notes(self.plan),
                *missing_file_notes,
                *list_review_notes(all_outcomes, acceptances, ignored_review_count),
            ),
            pending_reviews=pending_reviews,
            sessions=tuple(self.sessions.start_events),
            finished_at=self.sessions.finished_at,
            service_worker_counts=self._service_worker_counts,
            comparison=comparison,
            acceptances=acceptances,
        )

    def _iter_incomplete_reasons(self, outcomes: dict[str, Outcome]) -> Iterator[str]:
        unknown = [outcome for slot, outcome in outcomes.items() if slot not in self.outcomes]
        if unknown:
            yield f"{len(unknown)} of {len(outcomes)} cases have no outcome"
            yield from [f"{o.slot.id}: {o.failure}" for o in unknown if o.failure][:10]
        elif self.sessions.unobserved_attempts or not self.sessions.is_closed:
            yield "the run was interrupted before the observation period of its last page ended"


def _compare_paraphrases(plan: Plan, outcomes: dict[str, Outcome]) -> None:
    for second in list(outcomes.values()):
        first = outcomes.get(second.slot.paraphrase_of or "")
        if first and first.result and second.result:
            results = flag_paraphrase_gap(first.result, second.result, plan.manifest.policy.scoring)
            for outcome, result in zip((first, second), results, strict=True):
                outcomes[outcome.slot.id] = replace(outcome, result=result)
