import json
import re
from contextlib import nullcontext

import pytest
from google.protobuf.json_format import ParseDict
from in_toto_attestation.predicates.provenance.v1.provenance_pb2 import Provenance

from gate_action.attestation.audit import audit_run
from gate_action.attestation.signer import find_signer
from gate_action.attestation.statements import PROVENANCE
from gate_action.attestation.verification import verify_run
from gate_action.attestation.verifier import Verifier
from gate_action.attestation.workflow import WorkflowIdentity
from gate_action.formats.trust_policy import GITHUB_ISSUER, Trust, TrustedSigner
from gate_action.pipeline.signing import sign_result, sign_run
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_core.errors import VerificationError
from tests.gate_action.attestation.conftest import copy_run, get_verification_message
from tests.gate_action.attestation.loopback import REF, REPOSITORY, SERVER, WORKFLOW, start_loopback_sigstore
from tests.gate_action.attestation.tools import run_offline
from tests.support import raises_code

DIGEST = "12" * 32
REUSABLE_WORKFLOW = "tinyrustlm/eval-gate/.github/workflows/gate.yml"


def build_trusted_signer(**overrides):
    return TrustedSigner(**{"repository": REPOSITORY, "workflow": WORKFLOW, "ref": REF} | overrides)


@pytest.fixture
def job_environment(sigstore, monkeypatch):
    def set_environment(**claims):
        sigstore.requests.clear()
        for name, value in sigstore.create_job_environment(**claims).items():
            monkeypatch.setenv(name, value)

    return set_environment


@pytest.mark.parametrize(
    ("pins", "expected_message"),
    [
        ({}, None),
        ({"repository": REPOSITORY.upper(), "ref": "refs/tags/v*", "workflow": "*"}, None),
        ({"repository": "my-org/my-ap"}, "the repository is my-org/my-app"),
        ({"workflow": ".github/workflows/ci.yml"}, "the workflow is"),
        ({"workflow": REUSABLE_WORKFLOW}, "the workflow is"),
        ({"ref": "refs/tags/v1.0.0"}, f"the ref is {REF}"),
        ({"ref": "refs/tags/v?.0.0-rc.[0-9]"}, f"the ref is {REF}"),
        ({"issuer": "https://issuer.example"}, "the issuer is"),
    ],
)
def test_certificate_must_match_each_pinned_claim(keyless_run, sigstore, pins, expected_message):
    verifier = Verifier([build_trusted_signer(**pins)], sigstore.trusted_root)
    with (
        pytest.raises(VerificationError, match=re.escape(expected_message))
        if expected_message
        else nullcontext()
    ):
        verify_run(RunDirectory(keyless_run.directory), verifier)


def test_reusable_workflow_matches_by_own_path_and_caller_repository(job_environment):
    job_environment(job_workflow_ref=f"{REUSABLE_WORKFLOW}@refs/tags/v1")
    bundle = find_signer(None, Trust()).sign_blob(DIGEST)
    for workflow in (WORKFLOW, REUSABLE_WORKFLOW, f"{REUSABLE_WORKFLOW}@refs/tags/v1"):
        assert (
            Verifier([build_trusted_signer(workflow=workflow)]).verify_blob(bundle, DIGEST)
            == f"{SERVER}/{REUSABLE_WORKFLOW}@refs/tags/v1"
        )
    for untrusted in (
        build_trusted_signer(workflow=f"{REUSABLE_WORKFLOW}@refs/tags/v2"),
        build_trusted_signer(workflow=REUSABLE_WORKFLOW, repository="a/b"),
    ):
        with raises_code("signer_untrusted"):
            Verifier([untrusted]).verify_blob(bundle, DIGEST)


def test_workflow_with_pinned_path_as_prefix_is_rejected():
    def get_rejection_reason(workflow):
        return WorkflowIdentity(
            GITHUB_ISSUER, REPOSITORY, REF, *[f"{REPOSITORY}/{workflow}"] * 2
        ).get_rejection_reason(build_trusted_signer())

    assert get_rejection_reason(f"{WORKFLOW}@{'ab' * 20}") is None
    assert "the workflow is" in get_rejection_reason(f"{WORKFLOW}@other.yml@{REF}")


def test_default_trusted_root_is_public_sigstore_and_works_offline(keyless_run):
    result = run_offline(
        "bash", "-c", f"eval-gate verify . --repository {REPOSITORY}", cwd=keyless_run.directory
    )
    assert (result.code, result.stderr) == (1, ""), result
    assert "does not verify against the Sigstore trusted root" in result.stdout
    assert "not checked: which ref signed" in result.stdout


def test_same_identity_from_other_sigstore_fails_verification(keyless_run, keys, tmp_path):
    with start_loopback_sigstore(tmp_path) as other:
        with pytest.raises(VerificationError, match="trusted root"):
            verify_run(
                RunDirectory(keyless_run.directory), Verifier([build_trusted_signer()], other.trusted_root)
            )
        assert other.requests == []
    assert "keyless" in get_verification_message(RunDirectory(keyless_run.directory), keys)


def test_modified_keyless_statement_raises_signature_invalid(keyless_run, sigstore):
    paths = AttestationPaths(RunDirectory(keyless_run.directory))
    bundle, other = (json.loads(path.read_bytes()) for path in (paths.eval_result, paths.provenance))
    bundle["dsseEnvelope"]["payload"] = other["dsseEnvelope"]["payload"]
    with raises_code("signature_invalid"):
        Verifier([build_trusted_signer()], sigstore.trusted_root).verify_statement(
            json.dumps(bundle).encode(), PROVENANCE
        )


def test_keyless_provenance_has_github_build_type_and_workflow_builder(keyless_run, sigstore):
    bundle = AttestationPaths(RunDirectory(keyless_run.directory)).provenance.read_bytes()
    predicate = (
        Verifier([build_trusted_signer()], sigstore.trusted_root)
        .verify_statement(bundle, PROVENANCE)
        .statement.predicate
    )
    provenance = ParseDict(predicate, Provenance())
    assert provenance.build_definition.build_type == "https://actions.github.io/buildtypes/workflow/v1"
    assert provenance.run_details.builder.id == keyless_run.report["attestation"]["signer_identity"]
    assert predicate["buildDefinition"]["externalParameters"] == {
        "workflow": {"repository": f"{SERVER}/{REPOSITORY}", "path": WORKFLOW, "ref": REF}
    }


@pytest.mark.parametrize("visibility", ["private", "internal"])
def test_private_repository_signs_keyless_only_if_policy_allows(job_environment, sigstore, visibility):
    job_environment(repository_visibility=visibility)
    assert (find_signer(None, Trust()), sigstore.requests) == (None, ["/token"])
    find_signer(None, Trust(keyless_when_private=True)).sign_blob(DIGEST)
    assert "/api/v1/log/entries" in sigstore.requests


def test_key_overrides_oidc_identity_and_sends_no_request(job_environment, sigstore, other_keys):
    job_environment()
    find_signer(other_keys.private, Trust()).sign_blob(DIGEST)
    assert sigstore.requests == []


def test_only_workflow_trusted_by_policy_gets_signer(job_environment, keys):
    assert find_signer(None, Trust()) is None
    job_environment()
    assert find_signer(None, Trust(signers=(keys.signer.trust_entry, build_trusted_signer())))
    assert (
        find_signer(
            None, Trust(signers=(keys.signer.trust_entry, build_trusted_signer(ref="refs/heads/main")))
        )
        is None
    )


@pytest.mark.parametrize("service", ["/token", "/api/v2/signingCert", "/api/v1/log/entries"])
def test_service_error_leaves_report_unsigned(
    failed_run, job_environment, sigstore, tmp_path, monkeypatch, service
):
    job_environment()
    run, signer = copy_run(failed_run, tmp_path), find_signer(None, Trust())
    monkeypatch.setattr(sigstore, "failing_paths", {service})
    code = "oidc_token_unavailable" if service == "/token" else "signing_failed"
    with raises_code(code):
        sign_run(run, signer)
    audit = audit_run(run)
    with raises_code(code) as raised:
        sign_result(RunResult(run, audit.plan, audit.verdict, audit.report), signer)
    assert f"`eval-gate sign {run.path}`" in raised.value.message
    assert json.loads(run.report.read_bytes()) == failed_run.report


def test_invalid_trusted_root_file_raises_usage_error(keyless_run, sigstore):
    with raises_code("trusted_root_invalid"):
        verify_run(RunDirectory(keyless_run.directory), Verifier([build_trusted_signer()], sigstore.config))
