"""Key files, the policy's `[trust]` table, and single bundles."""

import contextlib
import re

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import given
from hypothesis import strategies as st

from gate_action.attestation.cosign_keys import KeySigner, read_public_key
from gate_action.attestation.signer import find_signer
from gate_action.attestation.statements import build_statement
from gate_action.attestation.verifier import Verifier
from gate_action.formats.policy import Policy
from gate_action.formats.trust_policy import Trust
from gate_core.errors import VerificationError
from gate_core.toml import parse_toml
from tests.gate_action.attestation.conftest import read_docs_block
from tests.support import raises_code

DIGEST, PREDICATE_TYPE = "12" * 32, "https://example.org/kind/v1"
P384_PUBLIC_KEY = (
    ec.generate_private_key(ec.SECP384R1())
    .public_key()
    .public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
)
WORKFLOW_SIGNER_TOML = (
    '[[trust.signers]]\nrepository = "a/b"\nworkflow = ".github/workflows/c.yml"\nref = "refs/heads/main"\n'
)


def parse_trust(text):
    return parse_toml(Policy, text, "eval-policy.toml").trust


def test_key_files_with_bom_and_crlf_load(keys, tmp_path, monkeypatch):
    for path in (keys.private, keys.public):
        (tmp_path / path.name).write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setenv("COSIGN_PASSWORD", keys.env["COSIGN_PASSWORD"])
    assert KeySigner.load(tmp_path / "cosign.key").trust_entry == read_public_key(tmp_path / "cosign.pub")


def test_unusable_key_raises_error_without_key_text(keys, tmp_path):
    text = keys.private.read_text()
    (tmp_path / "truncated.key").write_text(text[:100] + text[164:])
    expected_codes = {
        keys.private: "key_password_invalid",
        keys.public: "private_key_invalid",
        tmp_path / "truncated.key": "private_key_invalid",
        tmp_path / "none.key": "file_unreadable",
        tmp_path / text: "key_not_a_path",
    }
    for path, code in expected_codes.items():
        with raises_code(code) as raised:
            KeySigner.load(path)
        assert text.splitlines()[1] not in str(raised.value)


def test_key_missing_from_nonempty_signers_raises_signer_not_listed(keys, other_keys):
    assert find_signer(other_keys.private, parse_trust(keys.as_trusted_signer + other_keys.as_trusted_signer))
    with raises_code("signer_not_listed"):
        find_signer(other_keys.private, parse_trust(keys.as_trusted_signer))


def test_documented_trust_table_parses_and_round_trips_through_json():
    trust = parse_trust(read_docs_block("releasing.md", "The policy's `[trust]` table", "toml"))
    assert ([bool(signer.key) for signer in trust.signers], trust.reviewers[0].name) == (
        [False, True],
        "release-team",
    )
    assert Trust.model_validate_json(trust.model_dump_json()) == trust


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[trust.signers]]\nkey = "cosign.pub"', r":2: .*use the text of a cosign\.pub"),
        (f'[[trust.signers]]\nkey = """{P384_PUBLIC_KEY.decode()}"""', "P-256"),
        ('[[trust.signers]]\nrepository = "a/b"', "all of repository, workflow and ref"),
        (WORKFLOW_SIGNER_TOML.replace("a/b", "https://github.com/a/b"), "OWNER/NAME"),
        (WORKFLOW_SIGNER_TOML.replace(".github/workflows/", ""), r"\.github/workflows/FILE"),
        (WORKFLOW_SIGNER_TOML.replace("refs/heads/", ""), "ref must be a full name"),
        (WORKFLOW_SIGNER_TOML + "key = KEY", "cannot be combined"),
        ('[[trust.reviewers]]\nname = "a"\nkey = KEY\n[[trust.reviewers]]\nname = "b"\nkey = KEY', "share"),
    ],
)
def test_invalid_trust_table_raises_value_invalid(keys, text, message):
    with raises_code("value_invalid") as raised:
        parse_trust(text.replace("= KEY", f'= "{keys.signer.trust_entry.key}"'))
    assert re.search(message, raised.value.message)


def test_blob_and_statement_bundles_are_not_interchangeable(keys):
    verifier = Verifier([keys.signer.trust_entry])
    with raises_code("statement_malformed"):
        verifier.verify_statement(keys.signer.sign_blob(DIGEST), PREDICATE_TYPE)
    with raises_code("bundle_malformed"):
        verifier.verify_blob(
            keys.signer.sign_statement(build_statement({"a": DIGEST}, PREDICATE_TYPE, {"a": 1})), DIGEST
        )
    with raises_code("statement_malformed"):
        verifier.verify_statement(keys.signer.sign_statement(b"{}"), PREDICATE_TYPE)


@given(
    st.dictionaries(st.text(), st.text() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1), min_size=1)
)
def test_signed_statement_round_trips(keys, other_keys, predicate):
    bundle = keys.signer.sign_statement(build_statement({"a": DIGEST}, PREDICATE_TYPE, predicate))
    signed = Verifier([other_keys.signer.trust_entry, keys.signer.trust_entry]).verify_statement(
        bundle, PREDICATE_TYPE
    )
    assert (signed.signer, signed.statement.predicate) == (keys.signer.identity, predicate)


@given(st.integers(0, 10**6), st.binary(max_size=3))
def test_corrupt_bundle_is_rejected_or_yields_same_statement(keys, offset, replacement):
    bundle = keys.signer.sign_statement(build_statement({"a": DIGEST}, PREDICATE_TYPE, {"decision": "fail"}))
    offset %= len(bundle)
    with contextlib.suppress(VerificationError):
        signed = Verifier([keys.signer.trust_entry]).verify_statement(
            bundle[:offset] + replacement + bundle[offset + 1 :], PREDICATE_TYPE
        )
        assert (signed.statement.predicate, signed.statement.subjects) == (
            {"decision": "fail"},
            {"a": DIGEST},
        )
