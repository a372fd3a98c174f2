"""Extracts the answers from a journal without a verdict, for use as a baseline."""

from collections.abc import Iterable

from gate_action.formats.events import Attempt, Event
from gate_action.formats.slots import Plan
from gate_action.judge.pending_slot import PendingSlot
from gate_action.judge.verdict import Outcome


def collect_public_outcomes(plan: Plan, events: Iterable[Event]) -> dict[str, Outcome | None]:
    """Score each public slot with the current scorer. A slot with no finished attempt maps to None."""
    outcomes: dict[str, Outcome | None] = {
        slot.id: None for slot in plan.slots.values() if not slot.pool.is_holdout
    }
    pending_slots: dict[str, PendingSlot] = {}
    for event in events:
        if not isinstance(event, Attempt) or event.slot not in outcomes or outcomes[event.slot]:
            continue
        slot = pending_slots.setdefault(event.slot, PendingSlot(plan, plan.slots[event.slot]))
        # A check that is newer than the run must not discard its answers, so violations are ignored.
        list(slot.add_attempt(event))
        if not slot.get_pending_engines():
            outcomes[event.slot] = pending_slots.pop(event.slot).build_outcome()
    return outcomes
