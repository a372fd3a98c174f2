"""Registry entry types. No entry contains holdout text, or the seed of a pack that is not retired."""

from typing import Literal

from pydantic import AwareDatetime, ConfigDict, Field, PositiveInt

from gate_action.formats.digests import Sha256
from gate_action.formats.environment import BrowserName
from gate_action.formats.modes import Mode
from gate_action.formats.receipt import Receipt
from gate_action.formats.violations import Code
from gate_core.records import Record
from gate_core.user_input import Choice
from gate_core.versioning import StoredFormat
from prompt_bank.case import Pool

# Version 2 only adds the kinds `registration` and `relocation`, so its migration is a copy.
REGISTRY_FORMAT = StoredFormat("format", "evalRegistry.v", migrations=(dict,))

AttachmentTopic = Literal["review", "replay"]


class RemediationStep(Choice):
    """The remediation protocol, in order."""

    CONTAIN = "contain"
    PRESERVE = "preserve"
    CLASSIFY = "classify"
    FIX = "fix"
    RETEST = "retest"
    ROTATE = "rotate"


class Exposure(Record):
    rotation_id: str
    families: Sha256
    """A keyed digest of the pack's families, which a new name or secret does not change."""
    seed_commitment: Sha256


class Sealing(Record):
    kind: Literal["sealing"] = "sealing"
    run_id: str
    mode: Mode
    browser: BrowserName
    manifest_sha256: Sha256
    subject_sha256: Sha256
    content_sha256: Sha256
    """Runs with equal digests are attempts on the same files, regardless of commit."""
    git_commit: str | None
    policy_version: str
    policy_numbers: Sha256
    date_bucket: str
    membership_root: Sha256
    slot_count: PositiveInt
    evaluator: str
    packs: dict[Pool, Exposure]
    prompts: tuple[str, ...] = ()
    """A keyed fingerprint of each sealed prompt."""


class Acceptance(Record):
    kind: Literal["acceptance"] = "acceptance"
    run_id: str
    receipt: Receipt


class Quarantine(Record):
    """Opens the run's incident."""

    kind: Literal["quarantine"] = "quarantine"
    run_id: str
    codes: tuple[Code, ...]


class Remediation(Record):
    kind: Literal["remediation"] = "remediation"
    run_id: str
    step: RemediationStep
    note: str
    retest_run_id: str | None = None


class Attachment(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    kind: Literal["attachment"] = "attachment"
    run_id: str
    topic: AttachmentTopic
    document: bytes
    browser: BrowserName | None = None
    matched: bool | None = None


class Retirement(Record):
    kind: Literal["retirement"] = "retirement"
    pool: Pool
    rotation_id: str
    families: Sha256
    seeds: dict[str, Sha256]
    """The secret seed of each run that decrypted the pack, by run id."""


class Promotion(Record):
    kind: Literal["promotion"] = "promotion"
    run_id: str
    report_sha256: Sha256


class PackIdentity(Record):
    rotation_id: str
    families: Sha256


class Registration(Record):
    """Starts the history of packs. Only the store with this `location` may expose them."""

    kind: Literal["registration"] = "registration"
    packs: dict[Pool, PackIdentity]
    location: Sha256
    reason: str | None = None
    """Set if the packs existed before this entry, so that earlier runs may be missing from the registry."""


class Relocation(Record):
    """Transfers every pack from the `previous` locations to `location`."""

    kind: Literal["relocation"] = "relocation"
    previous: tuple[Sha256 | None, ...]
    """`None` represents version 1 entries, which record no location."""
    location: Sha256


RegistryEvent = (
    Sealing
    | Acceptance
    | Quarantine
    | Remediation
    | Attachment
    | Retirement
    | Promotion
    | Registration
    | Relocation
)


class RegistryEntry(Record):
    format: Literal["evalRegistry.v2"] = "evalRegistry.v2"
    number: PositiveInt
    previous: Sha256 | None
    at: AwareDatetime
    event: RegistryEvent = Field(alias="fact", discriminator="kind")
