"""`slots.jsonl`: one slot for each answer that a run expects, and the sealed plan that they belong to."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from pydantic import ConfigDict, Field

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.digests import Sha256
from gate_action.formats.manifest import RunManifest
from gate_action.formats.profile import Profile
from gate_action.formats.run_keys import RunKeys, compute_pool_digest
from gate_core.compact import Packed
from gate_core.errors import UsageError
from gate_core.records import Record
from native_crosscheck.abi import Request
from prompt_bank.case import Case, FocusArea, Pool, Tier

_KEY_MISSING_MESSAGE = "this run contains holdout cases; set EVAL_GATE_HOLDOUT_KEY to decrypt them"


class SlotLine(Record):
    """One line of `slots.jsonl`. For a holdout, the digests are keyed and the case is in `ciphertext`."""

    model_config = ConfigDict(title="Slot")

    id: str
    sample: int
    pool: Pool
    focus_area: FocusArea
    difficulty_tier: Tier
    prompt_sha256: Sha256
    label_sha256: Sha256
    request_sha256: Sha256
    case: Case | None = None
    ciphertext: str | None = Field(default=None, alias="box")


@dataclass(frozen=True, slots=True)
class Slot:
    """The lookup and grouping fields of a slot. The remaining fields are unpacked on access."""

    id: str
    sample: int
    pool: Pool
    focus_area: FocusArea
    difficulty_tier: Tier
    mutation_of: str | None
    paraphrase_of: str | None
    """Both are slot ids, and are None while the case is encrypted."""
    _line: Packed[SlotLine]

    @classmethod
    def from_line(cls, line: SlotLine) -> Self:
        case_ids = (line.case.mutation_of, line.case.paraphrase_of) if line.case else (None, None)
        mutation_of, paraphrase_of = (
            case_id and format_slot_id(case_id, line.sample) for case_id in case_ids
        )
        return cls(
            line.id,
            line.sample,
            line.pool,
            line.focus_area,
            line.difficulty_tier,
            mutation_of,
            paraphrase_of,
            Packed(line),
        )

    @classmethod
    def from_case(cls, case: Case, sample: int, profile: Profile, run_keys: RunKeys | None) -> Self:
        compute_digest = partial(compute_pool_digest, case.holdout_pool, run_keys=run_keys)
        line = SlotLine(
            id=format_slot_id(case.case_id, sample),
            sample=sample,
            pool=case.holdout_pool,
            focus_area=case.focus_area,
            difficulty_tier=case.difficulty_tier,
            prompt_sha256=compute_digest(case.prompt.encode()),
            label_sha256=compute_digest(case.model_dump_json(exclude_defaults=True).encode()),
            request_sha256=compute_digest(
                profile.build_request(case, sample).model_dump_json(exclude_defaults=True).encode()
            ),
            case=case,
        )
        return cls.from_line(line)

    @property
    def prompt_sha256(self) -> str:
        return self._line.unpack().prompt_sha256

    @property
    def label_sha256(self) -> str:
        return self._line.unpack().label_sha256

    @property
    def request_sha256(self) -> str:
        return self._line.unpack().request_sha256

    @property
    def case(self) -> Case | None:
        return self._line.unpack().case

    @property
    def plaintext_case(self) -> Case:
        if (case := self.case) is None:
            raise UsageError("holdout_key_missing", _KEY_MISSING_MESSAGE)
        return case

    def serialize(self, run_keys: RunKeys | None) -> bytes:
        stored = self._line.unpack()
        if self.pool.is_holdout:
            assert run_keys, "run_keys is required for a holdout pool"
            ciphertext = run_keys.encrypt(self.plaintext_case.model_dump_json().encode())
            stored = stored.model_copy(update={"case": None, "ciphertext": ciphertext})
        return stored.model_dump_json().encode() + b"\n"


def format_slot_id(case_id: str, sample: int) -> str:
    return f"{case_id}#{sample}" if sample else case_id


@dataclass(frozen=True)
class Plan:
    manifest: RunManifest
    manifest_sha256: str
    artifacts: ArtifactManifest
    slots: dict[str, Slot]
    run_keys: RunKeys | None

    @property
    def profile(self) -> Profile:
        return self.manifest.probe.profile

    def build_request(self, slot: Slot) -> Request:
        return self.profile.build_request(slot.plaintext_case, slot.sample)

    def require_run_keys(self) -> None:
        if self.manifest.seeds.wrapped_run_keys and not self.run_keys:
            raise UsageError("holdout_key_missing", _KEY_MISSING_MESSAGE)
