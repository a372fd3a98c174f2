"""Verdict recomputation rejects a report that does not match its evidence, even if its digests are valid."""

import json

import pytest

from gate_action.attestation.audit import audit_run
from gate_action.attestation.stored_run import check_evidence
from gate_action.formats.eval_report import Report
from gate_action.formats.receipt import compute_results_root
from gate_action.pipeline.signing import sign_result, sign_run
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from prompt_bank.case import Pool
from prompt_bank.packs.holdout_key import KEY_VARIABLE, HoldoutKey
from prompt_bank.packs.starter import make_pack
from tests.gate_action.attestation.conftest import copy_run, get_verification_message, verify_with_keys
from tests.gate_action.policies import LENIENT_THRESHOLDS, ONE_CASE_PER_AREA
from tests.gate_action.registry.commands import save_packs
from tests.support import App, raises_code, run_gate


def forge_report(directory, *path, value):
    """Set the report field at `path` to `value`, and update `report_sha256` and the receipt to match."""
    document = parent = json.loads(directory.report.read_bytes())
    for key in path[:-1]:
        parent = parent[key]
    assert parent[path[-1]] != value
    parent[path[-1]] = value
    document["attestation"]["report_sha256"] = Report(**document).sha256
    report = Report(**document)
    write_record(directory.report, report)
    receipt = json.loads(directory.receipt.read_bytes())
    receipt |= {"report_sha256": report.sha256, "decision": report.aggregates.decision}
    receipt["roots"]["results"] = compute_results_root(document["cases"])
    directory.receipt.write_text(json.dumps(receipt))
    return report


def get_mismatch_message(run):
    with raises_code("verdict_mismatch") as raised:
        audit_run(run)
    return raised.value.message


@pytest.fixture
def run(failed_run, tmp_path):
    return copy_run(failed_run, tmp_path)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("aggregates", "decision"), "pass"),
        (("aggregates", "overall_weighted_score"), 99),
        (("cases", 0, "score"), 99),
        (("cases", 0, "output_excerpt"), "hello"),
        (("integrity", "artifacts_signed"), True),
        (("artifacts", "model_slm", "sha256"), "0" * 64),
    ],
)
def test_sign_rejects_forged_report(run, keys, path, value):
    forge_report(run, *path, value=value)
    with raises_code("verdict_mismatch") as raised:
        sign_run(run, keys.signer)
    assert ("artifacts" if path[0] == "artifacts" else f"{path[-1]} is") in raised.value.message
    assert not list(run.path.rglob("*.sigstore.json"))


def test_verify_rejects_forged_pass_signed_by_trusted_key(run, keys):
    audit = audit_run(run)
    forged = forge_report(run, "aggregates", "decision", value="pass")
    sign_result(RunResult(run, audit.plan, audit.verdict, forged), keys.signer)
    assert "decision is pass, expected fail" in get_verification_message(run, keys)


def test_truncated_journal_raises_verdict_mismatch(run):
    run.journal.write_bytes(b"".join(run.journal.read_bytes().splitlines(keepends=True)[:-1]))
    assert "journal_head" in get_mismatch_message(run)


def test_modified_receipt_root_raises_verdict_mismatch(run):
    receipt = json.loads(run.receipt.read_bytes())
    receipt["roots"]["traces"] = "0" * 64
    run.receipt.write_text(json.dumps(receipt))
    assert "roots.traces" in get_mismatch_message(run)


@pytest.mark.parametrize("version", ["JUDGE_VERSION", "SCORER_VERSION"])
def test_run_of_another_version_is_checked_but_neither_recomputed_nor_signed(run, keys, monkeypatch, version):
    monkeypatch.setattr(f"gate_action.judge.version.{version}", "later")
    assert check_evidence(run).receipt["decision"] == "fail"
    with raises_code("judge_version_mismatch"):
        sign_run(run, keys.signer)

    forge_report(run, "cases", 0, "prompt_hash", value="0" * 64)
    with raises_code("case_list_mismatch"):
        check_evidence(run)


def test_receipt_must_give_each_slot_one_disposition(run):
    receipt = json.loads(run.receipt.read_bytes())
    receipt["dispositions"]["scored"] += 1
    run.receipt.write_text(json.dumps(receipt))
    with raises_code("slots_not_conserved"):
        check_evidence(run)


@pytest.mark.parametrize("path", [("environment", "webdriver"), ("cases", 0, "output_hash")])
def test_modified_report_field_under_same_version_raises_verdict_mismatch(run, path):
    assert audit_run(run).skipped_checks == ()
    forge_report(run, *path, value="0" * 64)
    assert f"{path[-1]} is" in get_mismatch_message(run)


@pytest.fixture(scope="module")
def holdout_run(tmp_path_factory, example_wasm, keys):
    directory = tmp_path_factory.mktemp("holdouts")
    app, key = App(directory, example_wasm), HoldoutKey.generate()
    key.save(directory / "holdout.key")
    save_packs(app.path, [make_pack(Pool.SHADOW)], key)
    app.write_policy(ONE_CASE_PER_AREA + LENIENT_THRESHOLDS)
    env = {KEY_VARIABLE: str(directory / "holdout.key")}
    run = app.run("--pool", "smoke", "--pool", "shadow", "--key", keys.private, env=keys.env | env)
    assert run.code == 0, run
    return run, env


def test_holdout_key_enables_complete_recomputation(holdout_run, keys, monkeypatch):
    run, env = holdout_run
    monkeypatch.setenv(KEY_VARIABLE, env[KEY_VARIABLE])
    verification = verify_with_keys(RunDirectory(run.directory), keys)
    assert (verification.skipped_checks, verification.audit.is_complete) == ([], True)


def test_missing_holdout_key_verifies_public_cases_and_lists_skipped_checks(holdout_run, keys):
    result = run_gate("verify", holdout_run[0].directory, "--key", keys.public)
    assert result.code == 0, result
    for line in (
        "checked: the evidence of 10 of 20 cases",
        "not checked: 10 holdout cases",
        "VERIFIED IN PART",
    ):
        assert line in result.stdout


def test_missing_holdout_key_blocks_signing_and_detects_forged_public_case(holdout_run, keys, tmp_path):
    run = copy_run(holdout_run[0], tmp_path)
    with raises_code("verdict_not_recomputed"):
        sign_run(run, keys.signer)
    forge_report(run, "cases", 0, "score", value=99.5)
    assert "score is 99.5" in get_mismatch_message(run)


def test_wrong_holdout_key_raises_usage_error_not_verification_error(
    holdout_run, keys, tmp_path, monkeypatch
):
    HoldoutKey.generate().save(tmp_path / "wrong.key")
    monkeypatch.setenv(KEY_VARIABLE, str(tmp_path / "wrong.key"))
    with raises_code("holdout_key_mismatch"):
        verify_with_keys(RunDirectory(holdout_run[0].directory), keys)
