"""`eval-policy.toml`: every setting that affects a verdict. It is trusted, and frozen for the run."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gate_action.formats.allow_policy import AllowPolicy
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.digests import digest_json
from gate_action.formats.policy_defaults import RELEASED_DEFAULTS, digest_policy_numbers, merge_tables
from gate_action.formats.project_config import RelativePath
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.formats.regression_policy import RegressionPolicy
from gate_action.formats.replay_policy import ReplayPolicy
from gate_action.formats.trust_policy import Trust
from gate_core.errors import SubjectError
from gate_core.user_input import UserModel, normalize_key
from gate_core.versioning import Document
from native_crosscheck.decoding import LOGIT_TOLERANCE, LOGIT_VIOLATION_THRESHOLD, DecodingRules
from prompt_bank.case import FocusArea, Pool
from prompt_bank.counts import DEFAULT_COUNTS
from prompt_bank.scoring import ScoringRules

POLICY_NAME = "eval-policy.toml"
DEFAULT_VERSION = "default-1.0.0"
MAX_CASES = 100_000

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.+-]{0,79}$")]
Score = Annotated[float, Field(ge=0, le=100)]
Rate = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=MAX_CASES)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
AreaCounts = dict[FocusArea, Annotated[int, Field(ge=1, le=MAX_CASES // len(FocusArea))]]


class Thresholds(UserModel):
    """The thresholds that each deciding pool must meet."""

    overall: Score = 84
    each_area: Score = 75
    json_valid_rate: Rate = 0.98
    reasoning_right_rate: Rate = 0.90
    protected_facts_rate: Rate = 1
    max_contradictions: Count = 0
    max_malformed: Count = 0
    max_sealed_echo_or_repetition: Count = 0
    enforce_on_pull_requests: bool = False


class CaseCounts(UserModel):
    pull_request: int = Field(default=20, ge=1, le=MAX_CASES)
    samples: int = Field(default=1, ge=1, le=100, description="Answers to each case, with consecutive seeds.")
    public_dev: AreaCounts = DEFAULT_COUNTS[Pool.PUBLIC_DEV]
    shadow: AreaCounts = DEFAULT_COUNTS[Pool.SHADOW]
    sealed: AreaCounts = DEFAULT_COUNTS[Pool.SEALED]

    def get_counts(self, pool: Pool) -> dict[FocusArea, int]:
        by_pool = {Pool.PUBLIC_DEV: self.public_dev, Pool.SHADOW: self.shadow, Pool.SEALED: self.sealed}
        return by_pool.get(pool, DEFAULT_COUNTS[pool])

    @field_validator("public_dev", "shadow", "sealed")
    @classmethod
    def _validate_counts(cls, counts: AreaCounts, info: ValidationInfo) -> AreaCounts:
        """Fill in omitted `counts`, so that a later change of default cannot alter a sealed policy."""
        return DEFAULT_COUNTS[Pool(str(info.field_name))] | counts

    @model_validator(mode="after")
    def _validate_total(self) -> Self:
        pool_total = sum(sum(self.get_counts(pool).values()) for pool in Pool if pool is not Pool.SMOKE)
        if (total := max(self.pull_request, pool_total) * self.samples) > MAX_CASES:
            raise ValueError(f"cases * samples is {total:,}, over the limit of {MAX_CASES:,}; reduce one")
        return self


class Decoder(UserModel):
    """The sampling settings that the gate enters into the page's controls."""

    temperature: float = Field(default=0, ge=0, le=100)
    top_k: int = Field(default=1, ge=1, le=1024)
    top_p: float = Field(default=1, gt=0, le=1)
    seed: int = Field(default=1, ge=0, lt=2**31)


class DeclaredRules(UserModel, DecodingRules):
    pass


class WeightsCheckPolicy(UserModel):
    waived: bool = False
    logit_tolerance: float = Field(alias="honest_gap", default=LOGIT_TOLERANCE, ge=0)
    logit_violation_threshold: float = Field(
        alias="clear_gap", default=LOGIT_VIOLATION_THRESHOLD, gt=0, le=LOGIT_VIOLATION_THRESHOLD
    )

    @model_validator(mode="after")
    def _validate_thresholds(self) -> Self:
        if self.logit_tolerance >= self.logit_violation_threshold:
            raise ValueError(
                f"honest-gap must be below clear-gap ({self.logit_violation_threshold}), "
                f"got {self.logit_tolerance}"
            )
        return self


class RequirePolicy(UserModel):
    build_metadata: bool = False
    model_sidecar: bool = False

    def check_artifacts(self, artifacts: ArtifactManifest) -> None:
        if self.build_metadata and artifacts.module.build_metadata is None:
            raise SubjectError(
                "build_metadata_missing",
                "the policy requires build metadata; export build_metadata_ptr and build_metadata_len",
            )
        if self.model_sidecar and artifacts.app.sidecar not in artifacts.files:
            raise SubjectError(
                "model_sidecar_missing",
                "the policy requires a model sidecar; put <model>.manifest beside the model",
            )


class HoldoutPaths(UserModel):
    """Paths are relative to the policy file."""

    shadow: RelativePath = "eval-packs/shadow.age"
    sealed: RelativePath = "eval-packs/sealed.age"


class Limits(UserModel):
    ready_seconds: Seconds = Field(default=60, description="Timeout for page load and for each probe.")
    case_seconds: Seconds = Field(default=20, description="Base case timeout; a size-based term is added.")
    slowdown: float = Field(
        default=10, ge=0, le=1000, description="Maximum slowdown of a case relative to the probe."
    )
    longest_case_seconds: Seconds = Field(default=900, description="Upper bound on the case timeout.")
    build_seconds: Seconds = 3600
    render_timeout: Seconds = Field(
        alias="settle_seconds", default=2, description="Timeout for an idle page to render the output."
    )
    idle_timeout: Seconds = Field(
        alias="patience_seconds", default=8, description="Timeout for an idle page to call the module."
    )
    observation_period: Seconds = Field(
        alias="linger_seconds", default=0.4, description="Observation period after the last output."
    )
    retries: int = Field(default=2, ge=0, le=10)


@dataclass(frozen=True)
class _SourceTable:
    """The table that a policy was parsed from. It is excluded from equality."""

    table: object = field(default=None, compare=False)


class Policy(UserModel):
    _source: _SourceTable = _SourceTable()

    version: Name = DEFAULT_VERSION
    threshold_profile: Name = "assistant_quality_default"
    thresholds: Thresholds = Thresholds()
    scoring: ScoringRules = ScoringRules()
    cases: CaseCounts = CaseCounts()
    decoder: Decoder = Decoder()
    decoding_rules: DeclaredRules = DeclaredRules()
    weights_check: WeightsCheckPolicy = Field(default=WeightsCheckPolicy(), alias="witness")
    allow: AllowPolicy = AllowPolicy()
    require: RequirePolicy = RequirePolicy()
    holdouts: HoldoutPaths = HoldoutPaths()
    registry: RegistryPolicy = RegistryPolicy()
    regression: RegressionPolicy = RegressionPolicy()
    replay: ReplayPolicy = ReplayPolicy()
    trust: Trust = Trust()
    limits: Limits = Limits()

    @property
    def sha256(self) -> str:
        return digest_json(self.model_dump(mode="json"))

    @property
    def numbers_sha256(self) -> str:
        """Digest of the thresholds, weights and counts, which may change only together with `version`."""
        return self.resolve_numbers_digest(None)

    def resolve_numbers_digest(self, known_sha256: str | None) -> str:
        """Return `known_sha256` if the defaults of any release give this policy that digest, else its own."""
        explicit = self._select_explicit_values()
        digests = [digest_policy_numbers(merge_tables(defaults, explicit)) for defaults in RELEASED_DEFAULTS]
        return known_sha256 if known_sha256 and known_sha256 in digests else digests[-1]

    def resolve_with_released_defaults(self) -> Iterator[Policy]:
        """Yield this policy as resolved with the defaults of each release."""
        explicit = self._select_explicit_values()
        for defaults in RELEASED_DEFAULTS:
            with suppress(ValidationError):
                yield Policy.model_validate(merge_tables(defaults, explicit))

    def _select_explicit_values(self) -> Document:
        return _filter_explicit_values(
            self.model_dump(mode="json"), _dump_default_policy(), self._source.table
        )

    @model_validator(mode="wrap")
    @classmethod
    def _validate_version(cls, table: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        policy = validate(table)
        if policy is not table:
            policy._source = _SourceTable(table)  # noqa: SLF001
        keys = policy.model_fields_set
        if keys and "version" not in keys and policy.numbers_sha256 != Policy().numbers_sha256:
            raise ValueError('a threshold, weight or count differs from the default; add version = "1"')
        return policy


@cache
def _dump_default_policy() -> Document:
    return Policy().model_dump(mode="json")


def _filter_explicit_values(values: Document, defaults: Document, source: object) -> Document:
    """Return the `values` that the `source` table names, or that differ from `defaults`."""
    entries = {normalize_key(key): value for key, value in source.items()} if isinstance(source, dict) else {}
    explicit = {}
    for key, value in values.items():
        if isinstance(value, dict) and isinstance(defaults.get(key), dict):
            if table := _filter_explicit_values(value, defaults[key], entries.get(key)):
                explicit[key] = table
        elif key in entries or value != defaults.get(key):
            explicit[key] = value
    return explicit
