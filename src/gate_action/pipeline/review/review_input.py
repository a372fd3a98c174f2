"""Unsigned review decisions, parsed from options or a JSON Lines file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from gate_core import user_input
from gate_core.errors import UsageError
from gate_core.json_limits import load_json
from gate_core.user_input import UserModel

MAX_NOTES_LENGTH = 2000
MAX_FILE_CHARACTERS = 64 << 20
MAX_LINE_CHARACTERS = 32 << 10

_NULL_TO_EMPTY = BeforeValidator(lambda notes: "" if notes is None else notes)


class ReviewDecision(user_input.Choice):
    ACCEPT = "accept"
    ACCEPT_WITH_NOTES = "accept_with_notes"
    REJECT = "reject"


def normalize_notes(notes: str) -> str:
    if len(notes) > MAX_NOTES_LENGTH:
        raise UsageError(
            "note_invalid", f"notes have {len(notes):,} characters (maximum {MAX_NOTES_LENGTH:,})"
        )
    return notes.strip().encode(errors="replace").decode()


class ReviewInput(UserModel):
    case_id: str
    decision: ReviewDecision
    notes: Annotated[
        str, Field(max_length=MAX_NOTES_LENGTH), AfterValidator(normalize_notes), _NULL_TO_EMPTY
    ] = ""

    @property
    def is_rejection(self) -> bool:
        return self.decision is ReviewDecision.REJECT


def parse_review_options(
    accepted: Sequence[str], rejected: Sequence[str], notes: str
) -> Iterator[ReviewInput]:
    for decision, case_ids in ((ReviewDecision.ACCEPT, accepted), (ReviewDecision.REJECT, rejected)):
        for case_id in case_ids:
            yield ReviewInput(case_id=case_id, decision=decision, notes=notes)


def read_review_inputs(path: Path) -> Iterator[ReviewInput]:
    for line_number, line in enumerate(user_input.read_text(path, MAX_FILE_CHARACTERS).split("\n"), start=1):
        if line.strip():
            yield _parse_review_input(line, path, line_number)


def _parse_review_input(line: str, path: Path, line_number: int) -> ReviewInput:
    if len(line) > MAX_LINE_CHARACTERS:
        raise UsageError(
            "line_too_long",
            f"{path}:{line_number}: line exceeds {MAX_LINE_CHARACTERS:,} characters; write one line per case",
        )
    try:
        data = load_json(line)
    except ValueError:
        raise UsageError(
            "json_invalid",
            f'{path}:{line_number}: not JSON; expected one line per case, such as {{"case_id": "ID", "decision": "accept"}}',
        ) from None
    return user_input.validate_model(ReviewInput, data, str(path), lambda _: line_number)
