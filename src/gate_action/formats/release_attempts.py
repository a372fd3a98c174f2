"""`tries.json`: the attempts that preceded a release."""

from datetime import datetime
from typing import ClassVar, Literal

from pydantic import Field

from gate_action.formats.digests import Sha256
from gate_action.formats.modes import Mode
from gate_core.records import Record
from gate_core.versioning import StoredFormat
from prompt_bank.case import Pool

ATTEMPTS_FILE = "tries.json"
ATTEMPTS_FORMAT = StoredFormat(
    "format", "releaseTries.v", migrations=(lambda document: document | {"history_gaps": []},)
)


class ReleaseAttempt(Record):
    run_id: str
    mode: Mode
    sealed_at: datetime
    subject_sha256: Sha256
    git_commit: str | None
    policy_version: str
    packs: dict[Pool, str]
    outcome: str


class HistoryGap(Record):
    """A pack that was registered without its earlier history, so that `tries` may omit runs."""

    pool: Pool
    rotation_id: str
    reason: str

    def describe(self) -> str:
        return (
            f"earlier runs of the {self.pool} pack {self.rotation_id}, "
            f"which was registered without its history: {self.reason}"
        )


class AttemptHistory(Record):
    stored_format: ClassVar = ATTEMPTS_FORMAT

    format: Literal["releaseTries.v2"] = "releaseTries.v2"
    promoted: str
    registry_head: Sha256 | None
    attempts: tuple[ReleaseAttempt, ...] = Field(alias="tries")
    history_gaps: tuple[HistoryGap, ...] = ()
