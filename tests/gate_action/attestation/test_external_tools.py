"""The real cosign and gh verify the gate's bundles with the documented commands."""

import json
import shutil

import pytest

from gate_action.attestation.statements import EVAL_RESULT, PROVENANCE
from gate_action.attestation.verifier import Verifier
from gate_action.formats.trust_policy import GITHUB_ISSUER
from gate_action.system.filesystem import digest_file
from tests.gate_action.attestation.conftest import copy_run, read_docs_block
from tests.gate_action.attestation.loopback import REF, REPOSITORY, SERVER, WORKFLOW
from tests.gate_action.attestation.tools import find_tool, run_offline
from tests.support import raises_code

MODULE, MODEL = "site/runtime/tinyrustlm.wasm", "site/models/model.slm"
BLOBS = {
    "report.json.sigstore.json": "report.json",
    "attestations/policy.json.sigstore.json": "attestations/policy.json",
    "attestations/artifact-manifest.json.sigstore.json": "artifact-manifest.json",
    "attestations/run-manifest.json.sigstore.json": "run-manifest.json",
    "attestations/module.sigstore.json": MODULE,
    "attestations/model.sigstore.json": MODEL,
}
STATEMENTS = {
    "attestations/provenance.sigstore.json": PROVENANCE,
    "attestations/eval-result.sigstore.json": EVAL_RESULT,
}


def run_shell_script(script, cwd, env=None):
    find_tool("cosign"), find_tool("gh")
    return run_offline("bash", "-e", "-c", script, cwd=cwd, env=env)


@pytest.fixture(params=["key", "keyless"])
def run_and_flags(request, keys, sigstore):
    flags = {
        "key": ["--key", keys.public, "--insecure-ignore-tlog"],
        "keyless": [
            *("--trusted-root", sigstore.trusted_root, "--certificate-oidc-issuer", GITHUB_ISSUER),
            *("--certificate-identity", f"{SERVER}/{REPOSITORY}/{WORKFLOW}@{REF}", "--use-signed-timestamps"),
        ],
    }
    return request.getfixturevalue(f"{request.param}_run").directory, flags[request.param]


def test_cosign_verifies_every_bundle(run_and_flags):
    run, flags = run_and_flags
    assert {path.relative_to(run).as_posix() for path in run.rglob("*.sigstore.json")} == {
        *BLOBS,
        *STATEMENTS,
    }
    commands = [("verify-blob", "--bundle", bundle, file) for bundle, file in BLOBS.items()]
    commands += [
        ("verify-blob-attestation", "--type", predicate_type, "--bundle", bundle, MODULE)
        for bundle, predicate_type in STATEMENTS.items()
    ]
    for command in commands:
        result = run_offline("cosign", *command, *flags, cwd=run)
        assert (result.code, "Verified OK" in result.stderr) == (0, True), (command, result)


def test_cosign_rejects_bundle_of_other_file(run_and_flags):
    run, flags = run_and_flags
    blob = ("verify-blob", "--bundle", "report.json.sigstore.json")
    statement = ("verify-blob-attestation", "--bundle", "attestations/provenance.sigstore.json")
    assert [
        run_offline("cosign", *command, MODEL, *flags, cwd=run).code for command in (blob, statement)
    ] == [
        1,
        1,
    ]


def test_documented_key_commands_succeed(key_run, keys, tmp_path):
    shutil.copytree(copy_run(key_run, tmp_path).site, tmp_path / "deployed")
    for file in (keys.public, keys.private):
        shutil.copy(file, tmp_path)
    blocks = [
        read_docs_block("releasing.md", "In a later step"),
        read_docs_block("verifying.md", "A run signed with a key"),
        read_docs_block("verifying.md", "Signed with a key"),
    ]
    result = run_shell_script("".join(blocks), tmp_path, keys.env)
    assert (result.code, result.stdout.count("VERIFIED:"), result.stderr.count("Verified OK")) == (0, 2, 2), (
        result
    )


def test_documented_keyless_commands_succeed_and_reject_modified_model(keyless_run, sigstore, tmp_path):
    directory = copy_run(keyless_run, tmp_path)
    shutil.copy(sigstore.trusted_root, tmp_path)
    external_commands = read_docs_block("verifying.md", "Signed keyless")
    result = run_shell_script(read_docs_block("verifying.md", "A keyless run") + external_commands, tmp_path)
    assert (result.code, "VERIFIED:" in result.stdout, "not checked" in result.stdout) == (0, True, False), (
        result
    )

    (directory.path / MODEL).write_bytes(b"another model")
    failed_result = run_shell_script(external_commands, tmp_path)
    assert (failed_result.code, "Verified OK" in failed_result.stderr) == (1, True), failed_result


def test_gate_verifies_bundle_signed_by_cosign(keys, tmp_path):
    (tmp_path / "file").write_text("text")
    script = f"cosign sign-blob -y --key {keys.private} --use-signing-config=false --tlog-upload=false file --bundle"
    assert (
        run_shell_script(
            f"{script} new.json; {script} old.json --new-bundle-format=false", tmp_path, keys.env
        ).code
        == 0
    )
    verifier, sha256 = Verifier([keys.signer.trust_entry]), digest_file(tmp_path / "file")
    assert verifier.verify_blob((tmp_path / "new.json").read_bytes(), sha256) == keys.signer.identity

    # https://github.com/sigstore/gitsign/issues/800: a bundle in the old format is not reported as tampering.
    with raises_code("bundle_malformed"):
        verifier.verify_blob((tmp_path / "old.json").read_bytes(), sha256)


def test_every_bundle_has_current_media_type(run_and_flags):
    media_types = {
        json.loads(path.read_bytes())["mediaType"] for path in run_and_flags[0].rglob("*.sigstore.json")
    }
    assert media_types == {"application/vnd.dev.sigstore.bundle.v0.3+json"}
