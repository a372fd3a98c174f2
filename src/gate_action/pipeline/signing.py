"""Sign a run's verdict: the eval result as a statement, and the finished report as a blob."""

import hashlib
from dataclasses import replace

from gate_action.attestation.audit import recompute_verdict, require_policy
from gate_action.attestation.plan_signatures import (
    read_stored_plan,
    sign_inputs,
    verify_artifacts,
    verify_policy,
)
from gate_action.attestation.signed_directory import SignedDirectory
from gate_action.attestation.signer import Signer
from gate_action.attestation.site_check import check_site
from gate_action.attestation.statements import EVAL_RESULT, EvalResult
from gate_action.attestation.stored_run import check_evidence, require_report
from gate_action.attestation.verifier import Verifier
from gate_action.formats.digests import digest_bytes
from gate_action.formats.eval_report import Report
from gate_action.formats.policy import Policy
from gate_action.pipeline.finalization import write_report
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_action.system.filesystem import digest_file, write_atomic_file
from gate_core.errors import GateError, UnsupportedFormatError, UsageError


def sign_result(result: RunResult, signer: Signer | None) -> RunResult:
    """Sign a `result` computed by this process. Return it unchanged if there is no `signer` or no decision."""
    if not signer or not result.verdict.decision:
        return result
    try:
        return _sign_report(result, signer)
    except GateError as error:
        raise error.with_message(
            f"the run ended as {result.verdict.decision}, but is not signed: {error}. "
            f"Run `eval-gate sign {result.directory.path}` to sign it"
        ) from None


def sign_run(directory: RunDirectory, signer: Signer, policy: Policy | None = None) -> RunResult:
    """Recompute and sign a stored verdict without running project code, or raise `VerificationError`."""
    require_report(directory)
    run = check_evidence(directory)
    audit, paths = recompute_verdict(run), AttestationPaths(directory)
    if audit.skipped_checks:
        raise UsageError(
            "verdict_not_recomputed",
            f"signing requires a fully recomputed verdict; not checked: {audit.skipped_checks[0]}",
        )
    if audit.recomputed_report.attestation.report_sha256 != audit.report.attestation.report_sha256:
        raise UnsupportedFormatError(
            "report_fields_changed",
            f"this release writes other report fields; sign with eval-gate {audit.plan.manifest.harness.version}"
            f" (stored report_sha256 {audit.report.attestation.report_sha256}, "
            f"recomputed {audit.recomputed_report.attestation.report_sha256})",
        )
    if policy:
        require_policy(run.plan.manifest, policy)
    check_site(directory.site, run.plan.files)
    if paths.signed_plan.exists():
        trusted_signers = [signer.trust_entry, *(policy.trust.signers if policy else ())]
        signed = SignedDirectory(paths, Verifier(trusted_signers))
        verify_policy(run.plan, signed)
        verify_artifacts(run.plan, signed)
    # The report digest excludes the notes, so sign the recomputed report instead of the stored one.
    return _sign_report(RunResult(directory, audit.plan, audit.verdict, audit.recomputed_report), signer)


def _sign_report(result: RunResult, signer: Signer) -> RunResult:
    plan, paths, verifier = result.plan, AttestationPaths(result.directory), Verifier([signer.trust_entry])
    if not paths.signed_plan.exists():
        sign_inputs(plan, paths, signer)
    evidence = {paths.get_relative_name(path): digest_file(path) for path in paths.list_evidence_files()}
    stored, report_fields = (
        read_stored_plan(plan, result.directory),
        result.report.model_dump(exclude={"cases"}),
    )
    statement = EvalResult.from_documents(stored.manifest, report_fields, evidence).build_statement(
        stored.result_subjects
    )
    bundle = signer.sign_statement(statement)
    verified = verifier.verify_statement(bundle, EVAL_RESULT)
    attestation = {
        "signed": True,
        "signature_verified": True,
        "signing_system": "sigstore_cosign",
        "signer_identity": verified.signer,
        "sigstore_bundle_sha256": digest_bytes(bundle),
        "in_toto_statement_sha256": verified.sha256,
    }
    report = result.report.model_copy(
        update={"attestation": result.report.attestation.model_copy(update=attestation)}
    )
    report_sha256 = _digest_report_file(report)
    report_bundle = signer.sign_blob(report_sha256)
    verifier.verify_blob(report_bundle, report_sha256)

    # Write the bundles first, so that a report with `signed: true` always has its signatures.
    paths.remove_report_signatures()
    write_atomic_file(paths.eval_result, bundle)
    write_atomic_file(paths.report_bundle, report_bundle)
    signed = replace(result, report=report)
    write_report(signed)
    return signed


def _digest_report_file(report: Report) -> str:
    digest = hashlib.sha256()
    for chunk in report.iter_chunks():
        digest.update(chunk)
    return digest.hexdigest()
