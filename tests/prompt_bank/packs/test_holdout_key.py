import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_core.errors import GateError
from prompt_bank.packs.holdout_key import KEY_VARIABLE, HoldoutKey, find_key, require_key
from tests.support import raises_code

KEY = HoldoutKey.generate()


@pytest.fixture
def key_file(tmp_path):
    KEY.save(tmp_path / "keys" / "key.txt")
    return tmp_path / "keys" / "key.txt"


@given(st.binary())
def test_only_the_same_key_decrypts(plaintext):
    ciphertext = KEY.encrypt(plaintext)
    assert ciphertext.startswith(b"age-encryption.org/v1\n")
    assert KEY.decrypt(ciphertext) == plaintext
    with raises_code("holdout_key_mismatch"):
        HoldoutKey.generate().decrypt(ciphertext)


def test_corrupt_or_truncated_ciphertext_is_rejected():
    ciphertext = KEY.encrypt(b"text")
    for offset, byte in enumerate(ciphertext):
        for corrupted in (
            ciphertext[:offset],
            ciphertext[:offset] + bytes([byte ^ 1]) + ciphertext[offset + 1 :],
        ):
            with pytest.raises(GateError):
                KEY.decrypt(corrupted)


def test_key_file_has_mode_0600_and_is_never_overwritten(key_file):
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    with pytest.raises(FileExistsError):
        HoldoutKey.generate().save(key_file)


@pytest.mark.parametrize(
    "template", ["{}", "  {}\n", "\ufeff# created: today\r\n# public key: age1x\r\n\r\n{}\r\n"]
)
@pytest.mark.parametrize("convert_case", [str.upper, str.lower])
def test_environment_variable_accepts_key_or_path(monkeypatch, key_file, template, convert_case):
    text = template.format(convert_case(key_file.read_text().strip()))
    key_file.write_text(text, encoding="utf-8")
    for value in (text, str(key_file)):
        monkeypatch.setenv(KEY_VARIABLE, value)
        assert require_key().decrypt(KEY.encrypt(b"x")) == b"x"


def test_empty_environment_variable_counts_as_unset(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "")
    assert find_key() is None
    with raises_code("holdout_key_missing") as raised:
        require_key()
    assert "bank new" in raised.value.message


@pytest.mark.parametrize(
    "corrupt_key", [lambda key: key[:-1], lambda key: key[3:], lambda key: f"{key}\n{key}"]
)
def test_malformed_key_is_not_quoted_in_the_error(monkeypatch, key_file, corrupt_key):
    key = key_file.read_text().strip()
    monkeypatch.setenv(KEY_VARIABLE, corrupt_key(key))
    with raises_code("holdout_key_invalid") as raised:
        find_key()
    assert KEY_VARIABLE in raised.value.message
    assert key[20:40] not in str(raised.value)


def test_derived_secrets_depend_on_key_and_label():
    assert KEY.derive_secret("a") == KEY.derive_secret("a")
    assert (
        len({KEY.derive_secret("a"), KEY.derive_secret("b"), HoldoutKey.generate().derive_secret("a")}) == 3
    )
