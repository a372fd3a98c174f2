"""`run-manifest.json`: everything that a run depends on, sealed before its first case."""

from datetime import date
from typing import Literal

from pydantic import AwareDatetime, ConfigDict, Field, NonNegativeInt

from gate_action.formats.baseline import Baseline
from gate_action.formats.digests import Sha256
from gate_action.formats.environment import BrowserName, Hardware
from gate_action.formats.journal_line import JOURNAL_FORMAT
from gate_action.formats.migrations import POLICY_FORMAT, SLOTS_FORMAT
from gate_action.formats.modes import Mode
from gate_action.formats.policy import Policy
from gate_action.formats.profile import Probe
from gate_core.records import Record
from prompt_bank.case import Pool

ReproducibilityClass = Literal["EXACT", "EXACT_REQUEST_STATISTICAL_OUTPUT", "EXTERNAL_MUTABLE"]


class Harness(Record):
    version: str
    source_sha256: Sha256
    judge_version: str
    scorer_version: str
    prompt_set_version: str
    journal_format: str = JOURNAL_FORMAT.tag
    policy_format: str = POLICY_FORMAT.tag
    slots_format: str = SLOTS_FORMAT.tag
    python: str
    dependency_lock: dict[str, str]
    image: str | None
    """The container image, or None when the gate runs directly on the host."""


class Subject(Record):
    sha256: Sha256
    """Combined digest of the module, page and model."""
    artifact_manifest_sha256: Sha256
    artifact_manifest_bytes: NonNegativeInt
    wasm_sha256: Sha256
    page_sha256: Sha256
    model_sha256: Sha256
    template_sha256: Sha256


class Dataset(Record):
    pools: tuple[Pool, ...]
    deciding_pools: tuple[Pool, ...]
    has_custom_cases: bool = Field(alias="own_cases")
    slot_count: int = Field(ge=1)
    slots_sha256: Sha256
    membership_root: Sha256
    label_root: Sha256
    request_root: Sha256


class PackReference(Record):
    rotation_id: str
    sha256: Sha256
    created: date
    seed_commitment: Sha256
    generated: bool
    """True for a starter pack, which is generated from public code and so weaker than private families."""


class Seeds(Record):
    semantics: str = "A case follows from the run seed and its id. Each generation restarts the sampler."
    nonce: str
    public: int
    public_commitment: Sha256
    date_bucket: str
    packs: dict[Pool, PackReference] = {}
    wrapped_run_keys: str | None = Field(default=None, alias="wrapped_vault")
    """The run's secret seeds and cipher key, encrypted to the owner's holdout key."""


class Execution(Record):
    browser: BrowserName
    batch_size: Literal[1] = 1
    concurrency: str = "One generation at a time in each instance; instances scale with the cores."
    hardware: Hardware
    locale: Literal["C.UTF-8"] = "C.UTF-8"
    timezone: Literal["UTC"] = "UTC"
    external_services: Literal["none"] = "none"
    secrets: tuple[str, ...] = ()
    """The names of the secrets that the run needs, never their values."""


class RunManifest(Record):
    model_config = ConfigDict(populate_by_name=True)

    format: Literal["evaluationRunManifest.v1"] = Field(default="evaluationRunManifest.v1", alias="schema")
    run_id: str
    mode: Mode
    sealed_at: AwareDatetime
    subject: Subject
    probe: Probe
    dataset: Dataset
    seeds: Seeds
    baseline: Baseline | None = None
    policy: Policy
    policy_sha256: Sha256
    policy_numbers_sha256: Sha256
    """The digest of the policy's thresholds, weights and counts."""
    known_policy_numbers: Sha256 | None
    """The `policy_numbers_sha256` previously recorded for this policy version."""
    registry_head: Sha256 | None = None
    """The registry's last entry at sealing, so that a signed run pins the history before it."""
    harness: Harness
    execution: Execution
    mutable: tuple[str, ...]
    """Inputs that can change under the same name. A run with any is never EXACT."""
    reproducibility_class: ReproducibilityClass
