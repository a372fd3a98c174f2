import hashlib
import json
import shutil

import jsonschema
import pytest
import rfc8785
from google.protobuf.json_format import ParseDict
from in_toto_attestation.predicates.provenance.v1.provenance_pb2 import Provenance

from gate_action.attestation.plan_signatures import check_plan_signatures, sign_plan
from gate_action.attestation.statements import EVAL_RESULT, KEY_BUILDER_ID, PROVENANCE
from gate_action.attestation.verifier import Verifier
from gate_action.formats.policy import Policy
from gate_action.formats.trust_policy import Trust
from gate_action.judge.judge import Judge
from gate_action.pipeline.finalization import finalize_run
from gate_action.pipeline.signing import sign_run
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.filesystem import digest_file
from tests.gate_action.attestation.conftest import (
    copy_run,
    get_verification_message,
    read_docs_block,
)
from tests.gate_action.attestation.tools import run_offline
from tests.support import SHARED, raises_code, run_gate

DESIGN_SCHEMA = SHARED / "design" / "eval-report.v1.schema.json"


def test_report_attestation_section_matches_signatures(key_run, keys):
    report, paths = key_run.report, AttestationPaths(RunDirectory(key_run.directory))
    verifier = Verifier([keys.signer.trust_entry])
    body = {name: value for name, value in report.items() if name != "attestation"}
    assert report["attestation"] | {"notes": None} == {
        "report_sha256": hashlib.sha256(rfc8785.dumps(body)).hexdigest(),
        "signed": True,
        "signature_verified": True,
        "signing_system": "sigstore_cosign",
        "signer_identity": keys.signer.identity,
        "sigstore_bundle_sha256": digest_file(paths.eval_result),
        "in_toto_statement_sha256": verifier.verify_statement(
            paths.eval_result.read_bytes(), EVAL_RESULT
        ).sha256,
        "notes": None,
    }
    assert report["integrity"]["artifacts_signed"]
    provenance = verifier.verify_statement(paths.provenance.read_bytes(), PROVENANCE)
    assert report["artifacts"]["build"]["slsa_provenance_sha256"] == provenance.sha256
    assert key_run.read_json("receipt.json")["report_sha256"] == report["attestation"]["report_sha256"]


@pytest.mark.skipif(not DESIGN_SCHEMA.exists(), reason="the published schema is not beside this checkout")
def test_signed_report_validates_against_published_schema(key_run):
    jsonschema.validate(key_run.report, json.loads(DESIGN_SCHEMA.read_text()))


def test_statements_list_artifact_digests_and_prebuilt_build_type(key_run, keys):
    paths, verifier = AttestationPaths(RunDirectory(key_run.directory)), Verifier([keys.signer.trust_entry])
    module, page, model = (
        key_run.report["artifacts"][name]["sha256"] for name in ("wasm_module", "js_bundle", "model_slm")
    )
    eval_result = verifier.verify_statement(paths.eval_result.read_bytes(), EVAL_RESULT).statement
    assert list(eval_result.subjects.values()) == [module, page, model]
    assert (eval_result.predicate["decision"], eval_result.predicate["witnessWaived"]) == ("pass", False)

    provenance_statement = verifier.verify_statement(paths.provenance.read_bytes(), PROVENANCE).statement
    provenance = ParseDict(provenance_statement.predicate, Provenance())
    assert list(provenance_statement.subjects.values()) == [module, page]
    assert provenance.run_details.builder.id == KEY_BUILDER_ID
    assert provenance.build_definition.build_type.endswith("/ready-made/v1")


def test_signing_after_run_preserves_receipt_and_report_body(failed_run, keys, tmp_path):
    run = copy_run(failed_run, tmp_path)
    result = run_gate("sign", run.path, "--key", keys.private, env=keys.env)
    assert (result.code, "(fail)" in result.stdout) == (0, True), result
    report = json.loads(run.report.read_bytes())
    assert report | {"attestation": None} == failed_run.report | {"attestation": None}
    assert (report["attestation"]["signed"], report["integrity"]["artifacts_signed"]) == (True, False)
    assert run.receipt.read_bytes() == (failed_run.directory / "receipt.json").read_bytes()


def test_sign_replaces_edited_notes_with_recomputed_notes(failed_run, keys, tmp_path):
    run = copy_run(failed_run, tmp_path)
    report = failed_run.read_json("report.json")
    report["attestation"]["notes"] = "all is well"
    run.report.write_text(json.dumps(report))
    assert sign_run(run, keys.signer).report.attestation.notes == failed_run.report["attestation"]["notes"]


def test_sign_exits_1_on_modified_page_and_2_without_signer(failed_run, keys, tmp_path):
    run = copy_run(failed_run, tmp_path)
    (run.site / "app.js").write_text("")
    modified_result = run_gate("sign", run.path, "--key", keys.private, env=keys.env)
    assert (modified_result.code, "app.js was changed" in modified_result.stderr) == (1, True), (
        modified_result
    )
    keyless_result = run_gate("sign", run.path)
    assert (keyless_result.code, "pass --key" in keyless_result.stderr) == (2, True), keyless_result


def test_sign_rejects_untrusted_plan_other_policy_and_missing_receipt(key_run, keys, other_keys, tmp_path):
    run = copy_run(key_run, tmp_path)
    with raises_code("signer_untrusted"):
        sign_run(run, other_keys.signer)
    with raises_code("policy_mismatch"):
        sign_run(run, keys.signer, Policy())
    run.receipt.unlink()
    with raises_code("receipt_missing"):
        sign_run(run, keys.signer)


def test_finalizing_again_removes_report_signature(key_run, keys, tmp_path):
    run = copy_run(key_run, tmp_path)
    plan = load_plan(run)
    journal = get_journal(plan, run)
    report = finalize_run(plan, Judge(plan, journal.read()).compute_verdict(), journal, run).report
    assert (report.attestation.signed, report.integrity.artifacts_signed) == (False, True)
    assert "not signed" in get_verification_message(run, keys)


@pytest.mark.parametrize(
    ("bundle", "code"),
    [
        ("policy.json", "policy_weakened"),
        ("artifact-manifest.json", "artifact_mismatch"),
        ("run-manifest.json", "artifact_mismatch"),
    ],
)
def test_invalid_plan_signature_yields_violation(key_run, keys, tmp_path, bundle, code):
    run = copy_run(key_run, tmp_path)
    plan, paths = load_plan(run), AttestationPaths(run)
    assert check_plan_signatures(plan, run, keys.signer) == check_plan_signatures(plan, run, None) == []
    shutil.copy(paths.get_bundle_path("model"), paths.get_bundle_path(bundle))
    for signer in (keys.signer, None):
        assert [finding.code for finding in check_plan_signatures(plan, run, signer)] == [code]


def test_plan_signed_by_untrusted_key_yields_violations(key_run, keys, other_keys, tmp_path):
    run = copy_run(key_run, tmp_path)
    plan, trust = load_plan(run), Trust(signers=(keys.signer.trust_entry,))
    assert check_plan_signatures(plan, run, None, trust) == []
    sign_plan(plan, run, other_keys.signer)
    assert [finding.code for finding in check_plan_signatures(plan, run, None, trust)] == [
        "policy_weakened",
        "artifact_mismatch",
    ]


def test_invalid_plan_signature_quarantines_run_before_first_dispatch(key_run, tmp_path):
    plan = copy_run(key_run, tmp_path)
    for path in (plan.journal, plan.journal_head, plan.report, plan.receipt):
        path.unlink()
    paths = AttestationPaths(plan)
    paths.remove_report_signatures()
    shutil.copy(paths.get_bundle_path("model"), paths.get_bundle_path("policy.json"))
    run = run_gate("run", "--plan", plan.path, "--out", tmp_path / "out")
    run.directory = tmp_path / "out"
    assert run.code == 3, run
    assert (run.violations, run.list_events("dispatched")) == ({"policy_weakened"}, [])


def test_wrong_key_password_exits_2_before_build(app, keys):
    run = app.run("--key", keys.private, env={"COSIGN_PASSWORD": "wrong"})
    assert (run.code, run.stderr.count("\n"), run.directory.exists()) == (2, 1, False), run
    assert "COSIGN_PASSWORD does not decrypt" in run.stderr


def test_documented_commands_sign_quarantined_run_that_fails_verification(app, keys):
    app.append("web/app.js", "navigator.serviceWorker.register('sw.js').catch(() => {});")
    keygen_command, run_command = read_docs_block("releasing.md", "With a key").splitlines()
    assert run_offline(*keygen_command.split(), cwd=app.path, env=keys.env).code == 0
    assert run_gate(*run_command.split()[1:], cwd=app.path, env=keys.env).code == 3
    result = run_gate("verify", "run", "--key", "cosign.pub", cwd=app.path)
    assert (result.code, "authentic, and its decision is quarantine" in result.stdout) == (1, True), result
