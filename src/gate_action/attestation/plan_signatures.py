"""Signs the inputs of a sealed run, and verifies the signatures before any case is executed."""

from pathlib import Path

from gate_action.attestation.signed_directory import SignedDirectory, require_digest
from gate_action.attestation.signer import Signer
from gate_action.attestation.statements import PROVENANCE, build_provenance
from gate_action.attestation.verifier import Verifier
from gate_action.formats.digests import digest_bytes
from gate_action.formats.events import Finding
from gate_action.formats.run_markers import SignedPlan
from gate_action.formats.slots import Plan
from gate_action.formats.trust_policy import Trust
from gate_action.formats.violations import Code
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.stored_plan import StoredPlan
from gate_action.system.filesystem import write_atomic_file
from gate_core.errors import CorruptDataError, VerificationError


def sign_plan(plan: Plan, directory: RunDirectory, signer: Signer) -> None:
    paths = AttestationPaths(directory)
    signed_plan = SignedPlan(signer=signer.trust_entry, provenance_sha256=sign_inputs(plan, paths, signer))
    write_record(paths.signed_plan, signed_plan)


def sign_inputs(plan: Plan, paths: AttestationPaths, signer: Signer) -> str:
    """Sign the policy, manifests and artifacts. Return the digest of the provenance statement."""
    paths.path.mkdir(exist_ok=True)
    stored_plan = read_stored_plan(plan, paths.directory)
    write_atomic_file(paths.policy, stored_plan.policy_json)
    write_atomic_file(paths.policy_bundle, signer.sign_blob(plan.manifest.policy_sha256))
    for bundle, sha256 in _get_blob_digests(stored_plan, paths).items():
        write_atomic_file(bundle, signer.sign_blob(sha256))
    statement = build_provenance(plan, stored_plan.provenance_subjects, signer.workflow)
    write_atomic_file(paths.provenance, signer.sign_statement(statement))
    return digest_bytes(statement)


def read_stored_plan(plan: Plan, directory: RunDirectory) -> StoredPlan:
    """Read the JSON of `plan`, refusing a manifest that has changed since `plan` was loaded."""
    stored_plan = StoredPlan.read(directory)
    if stored_plan.manifest_sha256 != plan.manifest_sha256:
        raise CorruptDataError(
            "sealed_file_modified",
            f"{directory.run_manifest} changed during the run; start a new run "
            f"(expected SHA-256 {plan.manifest_sha256}, computed {stored_plan.manifest_sha256})",
        )
    return stored_plan


def _get_blob_digests(plan: StoredPlan, paths: AttestationPaths) -> dict[Path, str]:
    manifest_digests = plan.manifest["subject"]["artifact_manifest_sha256"], plan.manifest_sha256
    return dict(
        zip(paths.blob_bundles, (*manifest_digests, plan.wasm_sha256, plan.model_sha256), strict=True)
    )


def check_plan_signatures(
    plan: Plan, directory: RunDirectory, signer: Signer | None, trust: Trust | None = None
) -> list[Finding]:
    """Return a finding for each invalid signature of `plan`, or none if it is unsigned.

    Without `signer` or trusted signers, the signer in signed-plan.json is used. That detects corruption
    but not forgery, which `sign` and `verify` reject later.
    """
    paths = AttestationPaths(directory)
    if not (signed_plan := paths.read_signed_plan()):
        return []
    trusted_signers = (
        *(trust or plan.manifest.policy.trust).signers,
        *([signer.trust_entry] if signer else []),
    )
    signed_directory = SignedDirectory(paths, Verifier(trusted_signers or [signed_plan.signer]))
    stored_plan, findings = read_stored_plan(plan, directory), []
    for code, verify in ((Code.POLICY_WEAKENED, verify_policy), (Code.ARTIFACT_MISMATCH, verify_artifacts)):
        try:
            verify(stored_plan, signed_directory)
        except VerificationError as error:
            findings.append(Finding(code=code, detail=str(error)))
    return findings


def verify_policy(plan: StoredPlan, signed_directory: SignedDirectory) -> None:
    paths = signed_directory.paths
    sha256 = digest_bytes(plan.policy_json)
    signed_directory.verify_blob(paths.policy_bundle, sha256)
    require_digest(paths.policy, sha256, paths.get_relative_name(paths.policy))
    if sha256 != (expected := plan.manifest["policy_sha256"]):
        raise VerificationError(
            "policy_digest_mismatch",
            f"policy digest mismatch: policy_sha256 is {expected}, computed {sha256}",
        )


def verify_artifacts(plan: StoredPlan, signed_directory: SignedDirectory) -> None:
    paths = signed_directory.paths
    for bundle, sha256 in _get_blob_digests(plan, paths).items():
        signed_directory.verify_blob(bundle, sha256)
    statement = signed_directory.verify_statement(paths.provenance, PROVENANCE, plan.provenance_subjects)
    signed_plan = paths.read_signed_plan()
    if signed_plan and signed_plan.provenance_sha256 != statement.sha256:
        name = paths.get_relative_name(paths.provenance)
        raise VerificationError(
            "provenance_mismatch",
            f"{name} belongs to another run than signed-plan.json: "
            f"provenance_sha256 is {signed_plan.provenance_sha256!r:.80}, computed {statement.sha256!r}",
        )
