"""The registry's hash chain of entries, and the state derived from them.

Loading checks digests, order, references and seed commitments. The validation rules of this release apply only
in `RegistryState.add_event`, since an earlier release validated its entries by its own rules.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from pydantic_core import from_json, to_json

from gate_action.formats.decisions import Decision, Disposition
from gate_action.formats.digests import digest_bytes
from gate_action.formats.receipt import RECEIPT_FORMAT, Receipt
from gate_action.formats.registry_entries import (
    REGISTRY_FORMAT,
    Acceptance,
    Attachment,
    Promotion,
    Quarantine,
    Registration,
    RegistryEntry,
    RegistryEvent,
    Relocation,
    Remediation,
    RemediationStep,
    Retirement,
    Sealing,
)
from gate_action.formats.violations import Code
from gate_action.registry.pack_locations import PackLocations
from gate_core.errors import CorruptDataError, GateError, UnsupportedFormatError, UsageError
from gate_core.user_input import suggest_name
from prompt_bank.case import Pool
from prompt_bank.seeds import compute_commitment

# Every format version has this envelope, so that a modified entry is never reported as a newer format.
_LINE_PATTERN = re.compile(rb'\{"sha256":"([a-f0-9]{64})","entry":(.*)\}')


class TamperingError(CorruptDataError):
    """The stored entries were modified or removed."""


@dataclass
class RecordedRun:
    sealing: Sealing
    entry_number: int
    sealed_at: datetime
    receipts: list[Receipt] = field(default_factory=list)
    violation_codes: tuple[Code, ...] = ()
    quarantine_number: int = 0
    """The number of the run's last quarantine entry."""
    remediations: list[Remediation] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    is_promoted: bool = False

    @property
    def receipt(self) -> Receipt | None:
        return self.receipts[-1] if self.receipts else None

    @property
    def outcome(self) -> str:
        if self.violation_codes:
            return Decision.QUARANTINE
        return self.receipt.decision if self.receipt else "unfinished"

    @property
    def pending_steps(self) -> list[RemediationStep]:
        completed_steps = {remediation.step for remediation in self.remediations}
        return [step for step in RemediationStep if self.violation_codes and step not in completed_steps]

    @property
    def has_leak_risk(self) -> bool:
        """Whether the app may have leaked the packs. `policy_weakened` is caused by the owner, not the app."""
        return any(code is not Code.POLICY_WEAKENED for code in self.violation_codes)


class RegistryState:
    def __init__(self, lines: Iterable[bytes] = ()) -> None:
        self.entries: list[RegistryEntry] = []
        self.digests: list[str] = []
        self.lines: list[bytes] = []
        self.runs: dict[str, RecordedRun] = {}
        self.policy_numbers: dict[str, str] = {}
        self.pack_locations = PackLocations()
        self._registrations: list[Registration] = []
        self.store_locations: frozenset[str | None] = frozenset()
        """The locations of the store that the entries were read from, set by `Registry.read_state`."""
        # Both are keyed by rotation id and by families, since either identifies the pack.
        self._exposures: defaultdict[str, list[RecordedRun]] = defaultdict(list)
        self._retirements: dict[str, Retirement] = {}
        for number, line in enumerate(lines, start=1):
            try:
                self._load_line(line)
            except UnsupportedFormatError:
                raise
            except GateError as error:
                raise TamperingError("registry_entry_invalid", f"entry {number}: {error}") from None

    @property
    def head(self) -> str | None:
        return self.digests[-1] if self.digests else None

    def get_run(self, run_id: str) -> RecordedRun:
        if run_id not in self.runs:
            hint = suggest_name(run_id, frozenset(list(self.runs)[-5:])) if self.runs else "it is empty"
            raise UsageError("run_not_registered", f"the registry has no run {run_id}; {hint}")
        return self.runs[run_id]

    def list_exposures(self, rotation_id: str, families: str) -> list[RecordedRun]:
        runs = {
            run.entry_number: run for name in (rotation_id, families) for run in self._exposures.get(name, ())
        }
        return [runs[number] for number in sorted(runs)]

    def find_retirement(self, *names: str) -> Retirement | None:
        return next((self._retirements[name] for name in names if name in self._retirements), None)

    def is_registered(self, rotation_id: str, families: str | None = None) -> bool:
        """Whether this store, and not only a registry that it was copied from, records the pack's runs."""
        return self.pack_locations.is_registered(rotation_id, families, self.store_locations)

    def find_history_gaps(self, rotation_id: str, families: str) -> list[str]:
        """Return the `reason` of each registration that recorded the pack without its earlier history."""
        return [
            registration.reason
            for registration in self._registrations
            if registration.reason
            for pack in registration.packs.values()
            if pack.rotation_id == rotation_id or pack.families == families
        ]

    def get_entry_json(self, number: int) -> bytes:
        """Return the stored bytes that the entry's digest covers."""
        return _split_line(self.lines[number - 1])[1]

    def add_event(self, event: RegistryEvent, timestamp: datetime) -> bytes:
        """Validate and apply `event`, and return the line to store."""
        self._validate_new_event(event)
        entry = RegistryEntry(number=len(self.entries) + 1, previous=self.head, at=timestamp, event=event)
        body = entry.model_dump_json().encode()
        line = b'{"sha256":"%b","entry":%b}' % (digest_bytes(body).encode(), body)
        self._load_line(line)
        return line

    def _validate_new_event(self, event: RegistryEvent) -> None:
        match event:
            case Acceptance():
                _validate_receipt(self.get_run(event.run_id), event.receipt)
            case Retirement() if self._get_seed_commitments(event).keys() - event.seeds.keys():
                raise UsageError(
                    "seed_missing",
                    f"the retirement of {event.rotation_id} must disclose the seed of every run",
                )

    def _load_line(self, line: bytes) -> None:
        digest, body = _split_line(line)
        entry, format_version = _parse_entry(body, f"entry {len(self.entries) + 1}")
        if (entry.number, entry.previous) != (len(self.entries) + 1, self.head):
            raise CorruptDataError(
                "registry_chain_broken",
                "hash chain is broken: entries were dropped, moved or replaced "
                f"(expected number {len(self.entries) + 1} and previous {self.head!r}, "
                f"got {entry.number} and {entry.previous!r:.80})",
            )
        self._apply_entry(entry, format_version)
        self.entries.append(entry)
        self.digests.append(digest)
        self.lines.append(line)

    def _apply_entry(self, entry: RegistryEntry, format_version: int) -> None:
        match event := entry.event:
            case Sealing():
                self._apply_sealing(RecordedRun(event, entry.number, entry.at), format_version)
            case Acceptance():
                self.get_run(event.run_id).receipts.append(event.receipt)
            case Quarantine():
                run = self.get_run(event.run_id)
                run.violation_codes = tuple(dict.fromkeys(run.violation_codes + event.codes))
                run.quarantine_number = entry.number
            case Remediation():
                self.get_run(event.run_id).remediations.append(event)
            case Attachment():
                self.get_run(event.run_id).attachments.append(event)
            case Retirement():
                self._apply_retirement(event)
            case Promotion():
                self.get_run(event.run_id).is_promoted = True
            case Registration():
                self._registrations.append(event)
                self.pack_locations.apply_registration(event)
            case Relocation():
                self.pack_locations.apply_relocation(event)

    def require_unused_run_id(self, run_id: str) -> None:
        if run_id in self.runs:
            raise UsageError(
                "run_already_sealed",
                f"run {run_id} was already sealed; pass --resume, or choose another --run-id",
            )

    def _apply_sealing(self, run: RecordedRun, format_version: int) -> None:
        sealing = run.sealing
        self.require_unused_run_id(sealing.run_id)
        self.runs[sealing.run_id] = run
        self.policy_numbers.setdefault(sealing.policy_version, sealing.policy_numbers)
        for pack in sealing.packs.values():
            self._exposures[pack.rotation_id].append(run)
            self._exposures[pack.families].append(run)
            self.pack_locations.apply_exposure(pack, format_version)

    def list_rotation_runs(self, pool: Pool, rotation_id: str) -> list[RecordedRun]:
        return [run for run in self._exposures.get(rotation_id, ()) if pool in run.sealing.packs]

    def _get_seed_commitments(self, event: Retirement) -> dict[str, str]:
        return {
            run.sealing.run_id: run.sealing.packs[event.pool].seed_commitment
            for run in self.list_rotation_runs(event.pool, event.rotation_id)
        }

    def _apply_retirement(self, event: Retirement) -> None:
        disclosed = {run_id: compute_commitment(bytes.fromhex(seed)) for run_id, seed in event.seeds.items()}
        if not disclosed.items() <= self._get_seed_commitments(event).items():
            raise CorruptDataError(
                "seed_commitment_mismatch",
                f"the seeds of {event.rotation_id} do not match the seed commitments of its runs",
            )
        self._retirements |= dict.fromkeys((event.rotation_id, event.families), event)


def _split_line(line: bytes) -> tuple[str, bytes]:
    """Return the verified digest of a stored line, and the JSON that it covers."""
    line_match = _LINE_PATTERN.fullmatch(line)
    if not line_match or digest_bytes(line_match[2]) != line_match[1].decode():
        raise CorruptDataError("registry_entry_modified", "line does not match its sha256")
    return line_match[1].decode(), line_match[2]


def _parse_entry(body: bytes, source: str) -> tuple[RegistryEntry, int]:
    """Return the entry migrated to the current format, and its stored format version."""
    try:
        document = from_json(body)
    except ValueError:
        raise CorruptDataError("record_malformed", f"entry is not valid JSON ({len(body):,} bytes)") from None
    version = REGISTRY_FORMAT.read_version(document, source)
    document = REGISTRY_FORMAT.migrate(document, source)
    match document:
        case {"fact": {"kind": "acceptance", "receipt": receipt} as event}:
            receipt = RECEIPT_FORMAT.migrate(receipt, f"the receipt in {source}")
            document["fact"] = {**event, "receipt": receipt}
    try:
        return RegistryEntry.model_validate_json(to_json(document)), version
    except ValueError:
        # The digest matches, and a later release may add a field or a violation code under the same tag.
        raise UnsupportedFormatError(
            "registry_format_unsupported",
            f"{source} has a field or value that this release does not support; upgrade eval-gate",
        ) from None


def has_same_answers(first: Receipt, second: Receipt) -> bool:
    return (first.roots.responses, first.roots.traces) == (second.roots.responses, second.roots.traces)


def _validate_receipt(run: RecordedRun, receipt: Receipt) -> None:
    sealing, previous = run.sealing, run.receipt
    # A later review can revoke a pass, but cannot turn a failure into a pass.
    has_review = any(attachment.topic == "review" for attachment in run.attachments)
    is_overturned = has_review and receipt.decision is not Decision.PASS
    is_replaceable = {
        Decision.NEEDS_REVIEW: True,
        Decision.PASS: is_overturned,
        Decision.FAIL: is_overturned and receipt.decision is Decision.FAIL,
    }
    conditions = {
        "it was quarantined": not run.violation_codes,
        "its manifest_sha256 differs from the sealed one": receipt.manifest_sha256 == sealing.manifest_sha256,
        "its membership root differs from the sealed one": receipt.roots.membership
        == sealing.membership_root,
        "its disposition counts do not sum to slot_count": (
            sum(receipt.dispositions.values()) == receipt.expected == sealing.slot_count
        ),
        "a case has the disposition unknown": not receipt.dispositions.get(Disposition.UNKNOWN),
        "it already has a receipt": not previous or is_replaceable.get(previous.decision, False),
        "its responses or traces differ from the earlier receipt": not previous
        or has_same_answers(previous, receipt),
    }
    require_conditions(sealing.run_id, conditions)


def require_conditions(run_id: str, conditions: dict[str, bool]) -> None:
    """Raise `UsageError` for the first false value in `conditions`, whose key describes the failure."""
    for failure, is_met in conditions.items():
        if not is_met:
            raise UsageError(
                "registry_event_rejected",
                f"the registry rejects run {run_id}: {failure}; see `eval-gate registry show {run_id}`",
            )
