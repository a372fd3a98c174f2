"""Prompts on the terminal for a decision on each pending case."""

import sys
from collections.abc import Iterator

import typer

from gate_action.cli.output import print_output
from gate_action.pipeline.review.review_input import ReviewDecision, ReviewInput, normalize_notes
from gate_action.pipeline.review.review_queue import ReviewQueue
from gate_action.system.console import print_message
from gate_core.errors import GateError, UsageError

_INTRODUCTION = "Your decisions are signed after the last case, or when you quit. Ctrl-C discards them."
_DECISION_PROMPT = "[a]ccept, accept with [n]otes, [r]eject, [s]kip, [q]uit"
_DISPUTED_PROMPT = "The case is pending until all its reviewers reject it: [r]eject, [s]kip, [q]uit"
_DECISIONS_BY_INPUT = {
    **dict.fromkeys(("a", "accept"), ReviewDecision.ACCEPT),
    **dict.fromkeys(("n", "notes", "accept with notes"), ReviewDecision.ACCEPT_WITH_NOTES),
    **dict.fromkeys(("r", "reject"), ReviewDecision.REJECT),
}


def prompt_for_choices(queue: ReviewQueue) -> Iterator[ReviewInput]:
    if any(map(queue.is_redacted, queue.pending)):
        raise UsageError(
            "holdout_in_ci", "holdouts are never printed where CI is set; review this run locally"
        )
    print_message(_INTRODUCTION if queue.pending else "No case is pending review")
    try:
        for number, outcome in enumerate(queue.pending, start=1):
            text = "\n".join(queue.build_item(outcome).format_lines())
            print_output(f"\n[{number}/{len(queue.pending)}] {text}")
            if decision := _prompt_for_decision(can_accept=not outcome.is_rejected):
                notes = _prompt_for_notes() if decision is ReviewDecision.ACCEPT_WITH_NOTES else ""
                yield ReviewInput(case_id=outcome.slot.id, decision=decision, notes=notes)
    except EOFError:
        print_message("")


def _prompt_for_decision(*, can_accept: bool) -> ReviewDecision | None:
    """Prompt until the input is valid. There is no default, so an accidental Enter records nothing."""
    while True:
        response = _read_input(_DECISION_PROMPT if can_accept else _DISPUTED_PROMPT).lower()
        if (decision := _DECISIONS_BY_INPUT.get(response)) and (
            can_accept or decision is ReviewDecision.REJECT
        ):
            return decision
        if response in ("s", "skip"):
            return None
        if response in ("q", "quit"):
            raise EOFError


def _prompt_for_notes() -> str:
    while True:
        try:
            if notes := normalize_notes(_read_input("Notes")):
                return notes
        except GateError as error:
            print_message(str(error))


def _read_input(prompt: str) -> str:
    typer.echo(f"{prompt}: ", nl=False, err=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()
