import json
import shutil
from dataclasses import replace

import pytest

from gate_action.attestation.audit import audit_run
from gate_action.attestation.statements import EVAL_RESULT, PROVENANCE, VERIFICATION_SUMMARY, build_statement
from gate_action.attestation.verification import sign_summary, verify_run
from gate_action.attestation.verifier import Verifier
from gate_action.formats.policy import Policy
from gate_action.pipeline import signing
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from tests.gate_action.attestation.conftest import copy_run, get_verification_message, verify_with_keys
from tests.support import raises_code, run_gate

UNSIGNED_REPORTS = {"report.html", "summary.md", "junit.xml"}


@pytest.fixture
def run(key_run, tmp_path):
    return copy_run(key_run, tmp_path)


@pytest.fixture
def signed_failed_run(failed_run, keys, tmp_path):
    directory = copy_run(failed_run, tmp_path / "failed")
    signing.sign_run(directory, keys.signer)
    return directory


def list_signed_files(run):
    paths = (path for path in sorted(run.path.rglob("*")) if path.is_file() and path.stat().st_size)
    return [path for path in paths if path.name not in UNSIGNED_REPORTS]


def test_unmodified_run_verifies_completely(run, keys):
    verification = verify_with_keys(run, keys)
    assert (verification.skipped_checks, verification.audit.is_complete) == ([], True)
    assert verification.signer == keys.signer.identity


def test_flipped_bit_in_any_file_raises_error_naming_file(run, keys):
    assert len(list_signed_files(run)) > 20
    for path in list_signed_files(run):
        original = path.read_bytes()
        for offset in (0, len(original) // 3, len(original) // 2, len(original) - 1):
            path.write_bytes(original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :])
            assert path.name in get_verification_message(run, keys), (path, offset)
        path.write_bytes(original)


def test_missing_file_raises_error_naming_file(run, keys, tmp_path):
    for path in list_signed_files(run):
        path.rename(tmp_path / "moved")
        assert f"{path.name} is missing" in get_verification_message(run, keys), path
        (tmp_path / "moved").rename(path)


def test_partial_line_appended_to_journal_fails_verification(run, keys):
    with run.journal.open("ab") as journal:
        journal.write(b"{")
    assert "journal.jsonl was changed" in get_verification_message(run, keys)


def test_untrusted_signer_fails_verification(run, keys, other_keys):
    assert f"not trusted: {keys.signer.identity}" in get_verification_message(run, other_keys)


def test_signer_stored_in_run_directory_is_not_trusted(run, keys):
    assert AttestationPaths(run).read_signed_plan().signer == keys.signer.trust_entry
    with raises_code("signer_untrusted") as raised:
        verify_run(run, Verifier([]))
    assert "not trusted" in raised.value.message


def test_provenance_in_place_of_eval_result_fails_verification(run, keys):
    """https://github.com/sigstore/cosign/pull/4801"""
    paths = AttestationPaths(run)
    shutil.copy(paths.provenance, paths.eval_result)
    assert f"predicateType is {PROVENANCE}, expected {EVAL_RESULT}" in get_verification_message(run, keys)


@pytest.mark.parametrize(
    ("swapped_count", "expected_message"),
    [
        (1, "report.json.sigstore.json: signed digest mismatch"),
        (2, "attestations/eval-result.sigstore.json does not match the digests in report.json"),
        (3, "run-manifest.json was changed"),
    ],
)
def test_passing_report_of_other_run_fails_verification(
    signed_failed_run, run, keys, swapped_count, expected_message
):
    names = ("report.json", "report.json.sigstore.json", "attestations/eval-result.sigstore.json")
    for name in names[:swapped_count]:
        shutil.copy(run.path / name, signed_failed_run.path / name)
    message = get_verification_message(signed_failed_run, keys)
    assert (expected_message in message, "another run" in message) == (True, True), message


def test_signed_failed_run_prints_passed_checks_and_exits_1(signed_failed_run, keys):
    result = run_gate("verify", signed_failed_run.path, "--key", keys.public)
    assert result.code == 1, result
    assert result.stdout.endswith("FAILED: the run is authentic, and its decision is fail\n")
    assert result.stdout.startswith("checked: report.json is signed by")


def test_unsigned_run_is_recomputed_and_exits_1(failed_run):
    result = run_gate("verify", failed_run.directory)
    assert (result.code, "recomputed" in result.stdout, "FAILED: the run is not signed" in result.stdout) == (
        1,
        True,
        True,
    )


def test_deployed_directory_must_match_artifact_manifest(run, keys, tmp_path):
    deployed = run.site.rename(tmp_path / "deployed")
    assert verify_with_keys(run, keys, site=deployed)
    assert "index.html is missing" in get_verification_message(run, keys)

    (deployed / "app.js").write_bytes((deployed / "app.js").read_bytes().swapcase())
    (deployed / "style.css").unlink()
    (deployed / "models" / ".hidden").touch()
    (deployed / "link").symlink_to(deployed, target_is_directory=True)
    assert get_verification_message(run, keys, site=deployed).endswith(
        "app.js was changed, link is extra, models/.hidden is extra, style.css is missing"
    )


def test_policy_argument_must_match_sealed_policy(run, keys):
    sealed_policy = verify_with_keys(run, keys).audit.plan.manifest.policy
    assert verify_with_keys(run, keys, policy=sealed_policy)
    assert "another policy" in get_verification_message(run, keys, policy=Policy())


def test_verification_summary_requires_recomputed_pass_and_is_verified(run, signed_failed_run, keys):
    with raises_code("decision_not_pass"):
        sign_summary(verify_with_keys(signed_failed_run, keys), keys.signer, "urn:release")
    with raises_code("run_not_verified"):
        sign_summary(replace(verify_with_keys(run, keys), audit=None), keys.signer, "urn:release")
    path = AttestationPaths(run).verification_summary
    path.write_bytes(sign_summary(verify_with_keys(run, keys), keys.signer, "urn:release"))
    assert "the verification summary of the promotion" in verify_with_keys(run, keys).passed_checks

    statement = (
        Verifier([keys.signer.trust_entry])
        .verify_statement(path.read_bytes(), VERIFICATION_SUMMARY)
        .statement
    )
    assert statement.predicate["verifiedLevels"] == ["SLSA_BUILD_LEVEL_UNEVALUATED", "EVAL_GATE_PR_PASSED"]
    for change, expected_message in (
        ({"verificationResult": "FAILED"}, "PASSED"),
        ({"inputAttestations": []}, "another run"),
    ):
        path.write_bytes(
            keys.signer.sign_statement(
                build_statement(statement.subjects, VERIFICATION_SUMMARY, statement.predicate | change)
            )
        )
        assert expected_message in get_verification_message(run, keys)


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        (
            "storage.stored_plan.StoredPlan.result_subjects",
            {"a": "0" * 64},
            "subjects differ from this run's module",
        ),
        ("attestation.statements.EvalResult.from_documents", None, "predicate differs from report.json"),
    ],
)
def test_incorrect_statement_from_trusted_signer_fails_verification(
    run, keys, monkeypatch, name, value, expected_message
):
    from_documents, audit = signing.EvalResult.from_documents, audit_run(run)
    with monkeypatch.context() as patch:
        value = value or (
            lambda *parts: from_documents(*parts).model_copy(update={"is_weights_check_waived": True})
        )
        patch.setattr(f"gate_action.{name}", value)
        signing.sign_result(RunResult(run, audit.plan, audit.verdict, audit.recomputed_report), keys.signer)
    assert expected_message in get_verification_message(run, keys)


def test_waived_weights_check_appears_in_statement_and_skipped_checks(app, keys):
    app.append("eval-policy.toml", "[witness]\nwaived = true\n")
    directory = RunDirectory(app.run("--key", keys.private, "--pool", "smoke", env=keys.env).directory)
    bundle = AttestationPaths(directory).eval_result.read_bytes()
    assert (
        Verifier([keys.signer.trust_entry])
        .verify_statement(bundle, EVAL_RESULT)
        .statement.predicate["witnessWaived"]
    )
    assert "sets witness.waived" in verify_with_keys(directory, keys).skipped_checks[0]
    assert json.loads(directory.report.read_bytes())["attestation"]["signed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "no trusted signer"),
        (["--key", "cosign.key"], "cosign.key is not a public key"),
        (["--key", "cosign.pub", "--repository", "a/b"], "pass --key or --repository, not both"),
        (["--ref", "refs/heads/main"], "--ref requires --repository"),
        (["--repository", ""], "--repository: "),
        (["--key", "cosign.pub", "--site", "nowhere"], "is not a directory"),
    ],
)
def test_invalid_verify_options_exit_2(key_run, keys, options, message):
    result = run_gate("verify", key_run.directory, *options, cwd=keys.public.parent)
    assert (result.code, message in result.stderr) == (2, True), result
