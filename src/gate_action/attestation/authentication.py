"""Authenticates the signer, statements and digests of a run of any release, offline."""

from collections.abc import Callable

from gate_action.attestation import statements
from gate_action.attestation.plan_signatures import verify_artifacts, verify_policy
from gate_action.attestation.signed_directory import SignedDirectory, digest_required_file, require_digest
from gate_action.attestation.statements import EvalResult
from gate_action.attestation.stored_run import StoredRun, check_evidence, convert_data_errors, require_report
from gate_action.attestation.verifier import SignedStatement, Verifier
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.stored_report import StoredReport
from gate_action.system.filesystem import digest_file
from gate_core.errors import VerificationError
from gate_core.versioning import Document


def authenticate_run(
    directory: RunDirectory, verifier: Verifier, log_check: Callable[[str], None] = lambda _: None
) -> tuple[StoredRun, str]:
    """Return the run and its signer. `log_check` receives a description of each check that passes."""
    require_report(directory)
    signed_directory = SignedDirectory(AttestationPaths(directory), verifier)
    if not signed_directory.paths.report_bundle.exists():
        raise VerificationError("run_unsigned", "the run is not signed: report.json.sigstore.json is missing")
    signer = signed_directory.verify_blob(signed_directory.paths.report_bundle, digest_file(directory.report))
    log_check(f"report.json is signed by {signer}")
    with convert_data_errors(directory):
        report = StoredReport.read(directory)
    result = _check_eval_result(signed_directory, report.document["attestation"])
    log_check("the eval result matches report.json and the digests of the evidence files")

    run = check_evidence(directory, report)
    _check_claims(run, result)
    verify_policy(run.plan, signed_directory)
    verify_artifacts(run.plan, signed_directory)
    log_check("the signatures of policy, manifests, module and model, and the build provenance")
    log_check(run.description)
    if signed_directory.paths.verification_summary.exists():
        _check_summary(run, signed_directory)
        log_check("the verification summary of the promotion")
    return run, signer


def _check_eval_result(signed_directory: SignedDirectory, attestation: Document) -> SignedStatement:
    """Verify the evidence digests before any evidence is parsed, so that only signed bytes are judged."""
    paths = signed_directory.paths
    result = signed_directory.verify_statement(paths.eval_result, statements.EVAL_RESULT)
    expected = attestation.get("in_toto_statement_sha256"), attestation.get("sigstore_bundle_sha256")
    if expected != (result.sha256, digest_file(paths.eval_result)):
        raise VerificationError(
            "eval_result_mismatch",
            f"{paths.get_relative_name(paths.eval_result)} does not match the digests in report.json: "
            "one of the files was changed, or belongs to another run",
        )
    signed_digests = EvalResult.from_statement(result.statement).evidence
    actual_paths = {paths.get_relative_name(path): path for path in paths.list_evidence_files()}
    for name in {**actual_paths, **signed_digests}:
        if name not in actual_paths:
            raise VerificationError("file_missing", f"{name} is missing")
        if name not in signed_digests:
            raise VerificationError("file_added", f"{name} was added after the run was signed")
        require_digest(actual_paths[name], signed_digests[name], name)
    return result


def _check_claims(run: StoredRun, result: SignedStatement) -> None:
    predicate = EvalResult.from_statement(result.statement)
    if result.statement.subjects != run.plan.result_subjects:
        raise VerificationError(
            "subject_mismatch",
            "the eval result's subjects differ from this run's module, page and model: "
            f"expected {run.plan.result_subjects!r:.500}, got {result.statement.subjects!r:.500}",
        )
    with convert_data_errors(run.directory):
        expected = EvalResult.from_documents(run.plan.manifest, run.report.document, predicate.evidence)
    if predicate != expected:
        raise VerificationError(
            "eval_result_mismatch",
            "the eval result's predicate differs from report.json "
            f"in the fields {[name for name, value in expected if getattr(predicate, name) != value]}",
        )


def _check_summary(run: StoredRun, signed_directory: SignedDirectory) -> None:
    paths = signed_directory.paths
    summary = signed_directory.verify_statement(
        paths.verification_summary, statements.VERIFICATION_SUMMARY, run.plan.result_subjects
    )
    predicate = summary.statement.predicate
    if predicate.get("verificationResult") != "PASSED":
        raise VerificationError(
            "summary_not_passed",
            "the summary's verificationResult is not PASSED: "
            f"got {predicate.get('verificationResult')!r:.40}",
        )
    if predicate.get("inputAttestations") != list_summary_inputs(paths):
        raise VerificationError("summary_mismatch", "the summary's inputAttestations belong to another run")


def list_summary_inputs(paths: AttestationPaths) -> list[dict[str, object]]:
    names = {path: paths.get_relative_name(path) for path in (paths.provenance, paths.eval_result)}
    return [
        {"uri": name, "digest": {"sha256": digest_required_file(path, name)}} for path, name in names.items()
    ]
