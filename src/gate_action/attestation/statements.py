"""The in-toto statements of a run: build provenance, the eval result and the verification summary."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, Self

import rfc8785
from pydantic import Field, JsonValue, ValidationError
lazy from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
lazy from in_toto_attestation.v1 import resource_descriptor, statement  # type: ignore[import-untyped]

from gate_action import __version__
from gate_action.attestation.bundles import CamelModel
from gate_action.attestation.workflow import Workflow
from gate_action.formats.decisions import Decision
from gate_action.formats.digests import Sha256
from gate_action.formats.manifest import RunManifest
from gate_action.formats.modes import Mode
from gate_action.formats.slots import Plan
from gate_core.errors import VerificationError
from gate_core.versioning import Document

PROJECT_URL = "https://github.com/tinyrustlm/eval-gate"
PROVENANCE = "https://slsa.dev/provenance/v1"
EVAL_RESULT = f"{PROJECT_URL}/eval-result/v1"
VERIFICATION_SUMMARY = "https://slsa.dev/verification_summary/v1"
KEY_BUILDER_ID = f"{PROJECT_URL}/builders/own-key/v1"
"""The builder of a key-signed run: the key holder attests the build, not a build platform."""


class InTotoSubject(CamelModel):
    name: str
    digest: dict[str, str]


class InTotoStatement(CamelModel):
    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: tuple[InTotoSubject, ...]
    predicate_type: str
    predicate: dict[str, JsonValue]

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        try:
            return cls.model_validate_json(payload)
        except ValidationError as error:
            raise VerificationError(
                "statement_malformed",
                f"payload is not an in-toto v1 statement: {_describe_first_error(error)}",
            ) from None

    @property
    def subjects(self) -> dict[str, str | None]:
        return {subject.name: subject.digest.get("sha256") for subject in self.subject}


def build_statement(subjects: Mapping[str, str], predicate_type: str, predicate: dict[str, Any]) -> bytes:
    """`subjects` maps names to SHA-256 digests."""
    descriptors = [
        resource_descriptor.ResourceDescriptor(name=name, digest={"sha256": digest}).pb
        for name, digest in subjects.items()
    ]
    in_toto_statement = statement.Statement(descriptors, predicate_type, predicate)
    in_toto_statement.validate()
    return rfc8785.dumps(MessageToDict(in_toto_statement.pb))


def build_provenance(plan: Plan, subjects: Mapping[str, str], workflow: Workflow | None) -> bytes:
    predicate = _build_workflow_predicate(workflow) if workflow else _build_key_predicate(plan)
    return build_statement(subjects, PROVENANCE, predicate)


def _build_workflow_predicate(workflow: Workflow) -> dict[str, Any]:
    """GitHub's attestation API accepts only this build type, and compares its fields with the certificate."""
    repository = f"{workflow.server}/{workflow.repository}"
    path, _, ref = workflow.workflow_ref.removeprefix(f"{workflow.repository}/").partition("@")
    internal_claims = {"event_name", "repository_id", "repository_owner_id", "runner_environment"}
    return {
        "buildDefinition": {
            "buildType": "https://actions.github.io/buildtypes/workflow/v1",
            "externalParameters": {"workflow": {"ref": ref, "repository": repository, "path": path}},
            "internalParameters": {"github": workflow.model_dump(include=internal_claims)},
            "resolvedDependencies": [
                {"uri": f"git+{repository}@{workflow.ref}", "digest": {"gitCommit": workflow.sha}}
            ],
        },
        "runDetails": {
            "builder": {"id": f"{workflow.server}/{workflow.job_workflow_ref}"},
            "metadata": {
                "invocationId": f"{repository}/actions/runs/{workflow.run_id}/attempts/{workflow.run_attempt}"
            },
        },
    }


def _build_key_predicate(plan: Plan) -> dict[str, Any]:
    artifacts, build = plan.artifacts, plan.artifacts.build
    inputs = [
        ("source", "gitCommit", build.git_commit),
        ("Cargo.lock", "sha256", build.cargo_lock_sha256),
        ("ready-made module", "sha256", None if build.rustc_version else artifacts.wasm.sha256),
    ]
    return {
        "buildDefinition": {
            "buildType": f"{PROJECT_URL}/buildtypes/{'cargo' if build.rustc_version else 'ready-made'}/v1",
            "externalParameters": {
                "app": artifacts.app.model_dump(mode="json"),
                "features": list(build.features),
                "uncommittedChanges": build.uncommitted_changes,
            },
            "internalParameters": {"rustc": build.rustc_version},
            "resolvedDependencies": [
                {"name": name, "digest": {kind: digest}} for name, kind, digest in inputs if digest
            ],
        },
        "runDetails": {
            "builder": {"id": KEY_BUILDER_ID, "version": {"eval-gate": plan.manifest.harness.version}},
            "metadata": {"invocationId": plan.manifest.run_id},
        },
    }


class EvalResult(CamelModel):
    run_id: str
    mode: Mode
    decision: Decision
    score: float
    critical_failures: tuple[str, ...]
    is_weights_check_waived: bool = Field(alias="witnessWaived")
    policy_version: str
    policy_sha256: Sha256
    scorer_version: str
    report_sha256: Sha256
    evidence: dict[str, Sha256]
    """Keyed by path relative to the run directory."""

    @classmethod
    def from_documents(cls, manifest: Document, report: Document, evidence: dict[str, str]) -> Self:
        return cls(
            run_id=manifest["run_id"],
            mode=manifest["mode"],
            decision=report["aggregates"]["decision"],
            score=report["aggregates"]["overall_weighted_score"],
            critical_failures=report["integrity"]["critical_failures"],
            witnessWaived=manifest["policy"]["witness"]["waived"],
            policy_version=manifest["policy"]["version"],
            policy_sha256=manifest["policy_sha256"],
            scorer_version=manifest["harness"]["scorer_version"],
            report_sha256=report["attestation"]["report_sha256"],
            evidence=evidence,
        )

    @classmethod
    def from_statement(cls, statement: InTotoStatement) -> Self:
        try:
            return cls.model_validate(statement.predicate)
        except ValidationError as error:
            raise VerificationError(
                "statement_malformed",
                f"the eval result's predicate has missing or invalid fields: {_describe_first_error(error)}",
            ) from None

    def build_statement(self, subjects: Mapping[str, str]) -> bytes:
        predicate = self.model_dump(mode="json", by_alias=True)
        return build_statement(subjects, EVAL_RESULT, predicate)


def build_verification_summary(
    manifest: RunManifest, subjects: Mapping[str, str], resource_uri: str, inputs: list[dict[str, object]]
) -> bytes:
    """Build a PASSED summary. It claims no SLSA level, since the gate does not assess the build platform."""
    levels = ["SLSA_BUILD_LEVEL_UNEVALUATED", f"EVAL_GATE_{manifest.mode.name}_PASSED"]
    if manifest.policy.weights_check.waived:
        levels.append("EVAL_GATE_WITNESS_WAIVED")
    predicate = {
        "verifier": {"id": PROJECT_URL, "version": {"eval-gate": __version__}},
        "timeVerified": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "resourceUri": resource_uri,
        "policy": {
            "uri": f"{PROJECT_URL}/policy/{manifest.policy.version}",
            "digest": {"sha256": manifest.policy_sha256},
        },
        "inputAttestations": inputs,
        "verificationResult": "PASSED",
        "verifiedLevels": levels,
        "slsaVersion": "1.1",
    }
    return build_statement(subjects, VERIFICATION_SUMMARY, predicate)


def _describe_first_error(error: ValidationError) -> str:
    """Return the field path and type of the first validation error, without its input value."""
    first_error = error.errors()[0]
    field_path = ".".join(map(str, first_error["loc"])) or "JSON"
    return f"{field_path[:100]!r} ({first_error['type']})"
