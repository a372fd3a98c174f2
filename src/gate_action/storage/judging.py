"""Loads a stored run and judges it."""

from collections.abc import Iterator

from gate_action.formats.events import Event
from gate_action.formats.journal_line import JournalHead
from gate_action.formats.slots import Plan
from gate_action.judge.judge import Judge
from gate_action.storage.journal import Journal, JournalError
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import RunDirectory, require_regular_run_files


def load_decrypted_plan(directory: RunDirectory) -> Plan:
    """Load the plan of an untrusted `directory`. A plan with holdouts requires the holdout key."""
    require_regular_run_files(directory)
    plan = load_plan(directory)
    plan.require_run_keys()
    return plan


def load_judge(plan: Plan, directory: RunDirectory, journal: Journal | None = None) -> Judge:
    """Return a judge that has consumed every event. Pass `journal` to use its head or append to it later."""
    return Judge(plan, iter_verified_events(journal or get_journal(plan, directory), directory))


def iter_verified_events(journal: Journal, directory: RunDirectory) -> Iterator[Event]:
    """Yield the events of `journal`. Raise if it lacks the head that the last report was built from."""
    is_reported = any(
        path.exists() for path in (directory.report, directory.provisional_report, directory.receipt)
    )
    expected_head = read_record(JournalHead, directory.journal_head).sha256 if is_reported else None
    for event in journal.read():
        if journal.head == expected_head:
            expected_head = None
        yield event
    if expected_head not in (None, journal.head):
        raise JournalError(
            "journal_head_mismatch",
            f"{directory.journal} has no line with the digest in journal-head.json: lines were dropped or edited; "
            "restore the file",
        )
