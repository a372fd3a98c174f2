"""Verifies a run directory offline: authenticates it, then recomputes its verdict if this release can."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gate_action.attestation.audit import Audit, audit_run, recompute_verdict, require_policy
from gate_action.attestation.authentication import authenticate_run, list_summary_inputs
from gate_action.attestation.signer import Signer
from gate_action.attestation.site_check import check_site
from gate_action.attestation.statements import build_verification_summary
from gate_action.attestation.stored_run import StoredRun, convert_data_errors
from gate_action.attestation.verifier import Verifier
from gate_action.formats.decisions import Decision
from gate_action.formats.policy import Policy
from gate_action.judge.quality_claim import describe_pass
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_core.errors import UnsupportedFormatError, VerificationError


@dataclass(frozen=True)
class CheckLog:
    """Descriptions of the checks that passed and of those that were skipped."""

    passed_checks: list[str] = field(default_factory=list)
    skipped_checks: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Verification(CheckLog):
    """An authentic run whose decision is `pass`."""

    run: StoredRun
    signer: str
    audit: Audit | None
    """`None` if this release cannot recompute the verdict."""

    def describe_pass(self) -> str:
        score = self.run.report.document["aggregates"]["overall_weighted_score"]
        manifest = self.run.plan.manifest
        return describe_pass(
            score, manifest["policy"], manifest["mode"], manifest["dataset"]["deciding_pools"]
        )


def verify_run(
    directory: RunDirectory,
    verifier: Verifier,
    site: Path | None = None,
    policy: Policy | None = None,
    log: CheckLog | None = None,
) -> Verification:
    """Raise `VerificationError` unless `directory` contains an authentic run whose decision is `pass`.

    `site` is a deployed directory to compare, and `policy` the policy that must have judged the run.
    `log` receives each check, so that a caller can print those that preceded an error.
    """
    log, audit = log or CheckLog(), None
    passed, skipped = log.passed_checks, log.skipped_checks
    try:
        run, signer = authenticate_run(directory, verifier, passed.append)
    except VerificationError as error:
        if error.code == "run_unsigned":
            with suppress(UnsupportedFormatError):
                passed += audit_run(directory).passed_checks
        raise
    try:
        audit = recompute_verdict(run)
        passed += audit.passed_checks
        skipped += audit.skipped_checks
    except UnsupportedFormatError as error:
        skipped.append(f"the scores and the decision: {error}")
    # A run may be stored without `site/` if the caller supplies the deployed files.
    if directory.site.exists() or not site:
        passed.append(check_site(directory.site, run.plan.files))
    if site:
        passed.append(check_site(site, run.plan.files))
    with convert_data_errors(directory):
        if run.plan.manifest["policy"]["witness"]["waived"]:
            skipped.append("that the declared weights produced the answers: the policy sets witness.waived")
        if policy:
            require_policy(run.plan.manifest, policy)
            passed.append("the run was judged by the given policy")
    if (decision := run.report.document["aggregates"]["decision"]) != Decision.PASS:
        raise VerificationError("decision_not_pass", f"the run is authentic, and its decision is {decision}")
    return Verification(passed, skipped, run=run, signer=signer, audit=audit)


def sign_summary(verification: Verification, signer: Signer, resource_uri: str) -> bytes:
    """Return the Sigstore bundle of a SLSA verification summary for `resource_uri`."""
    run, audit = verification.run, verification.audit
    if not audit:
        raise VerificationError(
            "run_not_verified", "cannot sign a verification summary: the verdict was not recomputed"
        )
    inputs = list_summary_inputs(AttestationPaths(run.directory))
    return signer.sign_statement(
        build_verification_summary(audit.plan.manifest, run.plan.result_subjects, resource_uri, inputs)
    )
