"""One line of `journal.jsonl`, and `journal-head.json`."""

from gate_action.formats.digests import Sha256
from gate_action.formats.events import Event
from gate_core.records import Record
from gate_core.versioning import StoredFormat

JOURNAL_FORMAT = StoredFormat("journal_format", "journal.v")
"""The tag is in the run manifest. A migration converts one event."""


class JournalLine(Record):
    previous: Sha256
    event: Event


class JournalHead(Record):
    """`journal-head.json`: the digest of the last line, which the hash chain itself does not cover."""

    sha256: Sha256
