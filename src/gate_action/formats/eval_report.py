"""`report.json`, in the format `tinyrustlm-eval-report-v1`."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, JsonValue, NonNegativeInt, WrapSerializer

from gate_action.formats.decisions import Decision
from gate_action.formats.digests import Sha256, dump_canonical_json
from gate_action.formats.environment import BrowserName
from gate_action.formats.modes import Channel, Mode
from gate_action.formats.policy import Score
from gate_core.records import Record
from gate_core.versioning import Document, StoredFormat
from prompt_bank.case import FocusArea, Pool, Tier

REPORT_FORMAT = StoredFormat("schema_version", "tinyrustlm-eval-report-v")


class RunSection(Record):
    run_id: str
    mode: Mode
    channel: Channel
    started_at_utc: datetime
    finished_at_utc: datetime
    duration_ms: NonNegativeInt
    seed_public_commitment: Sha256
    seed_public_revealed: int
    seed_sealed_commitment: Sha256 | None
    holdout_rotation_id: str | None


class PolicySection(Record):
    policy_version: str
    prompt_set_version: str
    threshold_profile: str
    assertions_frozen: bool
    human_review_policy_version: str
    scoring_weights: dict[FocusArea, dict[str, float]]


class ArtifactRef(Record):
    name: str
    sha256: Sha256
    bytes: NonNegativeInt
    path: str | None


class BuildSection(Record):
    git_commit: str
    cargo_lock_sha256: Sha256
    rustc_version: str
    build_profile: str
    cargo_locked: bool
    slsa_provenance_sha256: Sha256 | None = None
    in_toto_statement_sha256: Sha256 | None = None


class ArtifactsSection(Record):
    wasm_module: ArtifactRef
    js_bundle: ArtifactRef
    model_slm: ArtifactRef
    manifest: ArtifactRef
    build: BuildSection


class EnvironmentSection(Record):
    origin: str
    browser_name: BrowserName
    browser_version: str
    headless: bool = True
    webdriver: str
    os: str
    network_policy: Literal["same_origin_only", "allowlisted"]
    csp_connect_src: str | None
    csp_worker_src: str | None
    service_worker_count_before: NonNegativeInt
    service_worker_count_after: NonNegativeInt
    extensions_enabled: bool = False


class ViolationEntry(Record):
    code: str
    severity: Literal["info", "minor", "major", "critical"]
    message: str
    evidence: str | None = None


class IntegritySection(Record):
    same_live_ui_path: bool
    same_wasm_generation_path: bool
    wasm_export_set_verified: bool
    manifest_verified_before_activation: bool
    model_hash_verified_before_activation: bool
    transcript_matches_wasm_output: bool
    no_remote_requests: bool
    no_unapproved_workers: bool
    no_service_worker_interception: bool
    artifacts_signed: bool
    critical_failures: tuple[str, ...]
    violations: tuple[ViolationEntry, ...]


class FocusScore(Record):
    score: Score
    cases: NonNegativeInt
    hard_failures: NonNegativeInt


ReviewOutcome = Literal["not_needed", "pending", "accepted", "rejected", "accepted_with_notes"]


class AggregatesSection(Record):
    total_cases: NonNegativeInt
    scored_cases: NonNegativeInt
    focus_area_scores: dict[FocusArea, FocusScore]
    overall_weighted_score: Score
    hard_fail_counts: dict[str, NonNegativeInt]
    human_review_required: bool
    human_review_outcome: ReviewOutcome
    decision: Decision

    @property
    def was_reviewed(self) -> bool:
        return self.human_review_outcome not in ("not_needed", "pending")


class CaseEntry(Record):
    case_id: str
    template_id: str | None
    focus_area: FocusArea
    difficulty_tier: Tier
    holdout_pool: Pool
    prompt_hash: Sha256
    prompt_text_redacted: bool
    seed: NonNegativeInt
    output_hash: Sha256
    output_excerpt: str | None
    diagnostics: dict[str, JsonValue]
    metrics: dict[str, dict[Literal["value", "threshold", "passed"], bool | float | None]]
    fatal_flags: tuple[str, ...]
    review_flags: tuple[str, ...]
    score: Score
    decision: Literal["pass", "fail", "needs_review", "invalid_due_to_integrity"]


class AttestationSection(Record):
    report_sha256: Sha256
    signed: bool = False
    signature_verified: bool = False
    signing_system: Literal["sigstore_cosign"] | None = None
    signer_identity: str | None = None
    sigstore_bundle_sha256: Sha256 | None = None
    in_toto_statement_sha256: Sha256 | None = None
    notes: str | None = None


class ReportBody(Record):
    schema_version: Literal["tinyrustlm-eval-report-v1"] = "tinyrustlm-eval-report-v1"
    run: RunSection
    policy: PolicySection
    artifacts: ArtifactsSection
    environment: EnvironmentSection
    integrity: IntegritySection
    aggregates: AggregatesSection
    cases: Annotated[
        Sequence[CaseEntry], AfterValidator(tuple), WrapSerializer(lambda cases, dump: dump(tuple(cases)))
    ]

    @property
    def sha256(self) -> str:
        members = self.model_dump(mode="json", exclude={"attestation", "cases"})
        return digest_report(members, (case.model_dump(mode="json") for case in self.cases))


def digest_report(members: Document, cases: Iterable[Document]) -> str:
    """Hash the canonical JSON without `attestation`, streaming `cases`: a copy would double peak memory."""
    body = {name: value for name, value in members.items() if name != "attestation"}
    prefix, suffix = dump_canonical_json(body | {"cases": []}).split(b'"cases":[]')
    digest = hashlib.sha256(prefix + b'"cases":[')
    for index, case in enumerate(cases):
        digest.update((b"," if index else b"") + dump_canonical_json(case))
    digest.update(b"]" + suffix)
    return digest.hexdigest()


class Report(ReportBody):
    stored_format: ClassVar = REPORT_FORMAT

    attestation: AttestationSection

    def iter_chunks(self) -> Iterator[bytes]:
        """Yield the bytes of `report.json`, one chunk per case."""
        envelope = self.model_copy(update={"cases": ()}).model_dump_json(indent=2).encode()
        prefix, suffix = envelope.split(b'\n  "cases": []')
        yield prefix + b'\n  "cases": ['
        for index, case in enumerate(self.cases):
            lines = b"\n" + case.model_dump_json(indent=2).encode()
            yield (b"," if index else b"") + lines.replace(b"\n", b"\n    ")
        yield (b"\n  ]" if self.cases else b"]") + suffix + b"\n"
