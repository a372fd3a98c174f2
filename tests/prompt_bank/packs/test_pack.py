import shutil
import subprocess

import pytest

from prompt_bank.case import FocusArea, Pool
from prompt_bank.draw import draw_cases
from prompt_bank.family import Family
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.packs.pack import MAX_PACK_BYTES, Pack, open_pack
from prompt_bank.packs.starter import make_pack
from tests.prompt_bank.packs.samples import CANARY, CUSTOM_FAMILY
from tests.support import raises_code

KEY = HoldoutKey.generate()
PACK = make_pack(Pool.SEALED, [Family(CUSTOM_FAMILY, "own.toml")], starter=False)


@pytest.fixture
def pack_path(tmp_path):
    (tmp_path / "pack.age").write_bytes(PACK.encrypt(KEY))
    return tmp_path / "pack.age"


def test_pack_round_trips_without_exposing_content(pack_path):
    opened = open_pack(pack_path, KEY, Pool.SEALED)
    assert opened.model_dump() == PACK.model_dump()
    assert len(opened.secret) == 32
    assert not opened.has_starter_families
    assert CANARY.encode() not in pack_path.read_bytes()
    assert CANARY not in repr(opened)
    assert repr(opened.secret) not in repr(opened)


def test_rotation_has_new_secret_and_keeps_custom_families():
    successor = make_pack(Pool.SEALED, PACK.custom_families)
    assert successor.has_starter_families
    assert [family.text for family in successor.custom_families] == [CUSTOM_FAMILY]
    assert successor.secret != PACK.secret
    assert successor.rotation_id != PACK.rotation_id


def test_pack_of_another_pool_is_rejected(pack_path):
    with raises_code("pack_pool_mismatch"):
        open_pack(pack_path, KEY, Pool.SHADOW)


@pytest.mark.parametrize(
    ("build_content", "code"),
    [
        (lambda: b"not age", "holdout_key_mismatch"),
        (lambda: bytes(MAX_PACK_BYTES + 1), "pack_too_large"),
        (lambda: KEY.encrypt(CANARY.encode()), "pack_malformed"),
        (lambda: KEY.encrypt(PACK.model_dump_json().replace(".v1", ".v2").encode()), "format_too_new"),
        (lambda: KEY.encrypt(b'{"format": "eval-gate-pack.v2", "later": 1}'), "format_too_new"),
        (lambda: KEY.encrypt(b"[]"), "format_tag_invalid"),
        (lambda: KEY.encrypt(PACK.model_dump_json().replace("secret", CANARY).encode()), "pack_malformed"),
    ],
)
def test_invalid_pack_file_is_rejected_without_quoting_it(pack_path, build_content, code):
    pack_path.write_bytes(build_content())
    with raises_code(code) as raised:
        open_pack(pack_path, KEY)
    assert CANARY not in str(raised.value)


def test_undrawable_family_error_contains_no_variable_name():
    pack = PACK.replace_families(
        [Family(CUSTOM_FAMILY.replace("{{ extra }}", f"{{{{ {CANARY} }}}}"), "own.toml")]
    )
    with raises_code("family_invalid") as raised:
        list(draw_cases(pack.families, pack.pool, b"seed", {FocusArea.SHORT_REASONING: 1}))
    assert "sealed family 1" in raised.value.message
    assert CANARY not in str(raised.value)


def test_rejected_family_does_not_prevent_drawing_from_others():
    rejected = f"{CANARY} = 1\n{CUSTOM_FAMILY.replace('short_reasoning', 'rewriting').replace('-id', '-old')}"
    pack = Pack(**PACK.model_dump() | {"family_files": (CUSTOM_FAMILY, rejected)})
    assert [family.id for family in pack.custom_families] == [f"{CANARY}-id", f"{CANARY}-old"]
    assert len(list(draw_cases(pack.families, pack.pool, b"seed", {FocusArea.SHORT_REASONING: 1}))) == 1
    with raises_code("family_invalid") as raised:
        list(draw_cases(pack.families, pack.pool, b"seed", {FocusArea.REWRITING: 1}))
    assert "sealed family 2" in raised.value.message
    assert CANARY not in raised.value.message


@pytest.mark.parametrize("text", [CANARY, CUSTOM_FAMILY.replace(f"{CANARY}-id", "../escape")])
def test_family_without_valid_id_is_corrupt(text):
    with raises_code("pack_malformed") as raised:
        _ = Pack(**PACK.model_dump() | {"family_files": (text,)}).families
    assert CANARY not in raised.value.message


@pytest.mark.skipif(not shutil.which("age"), reason="needs the age command")
def test_pack_round_trips_through_the_age_command(pack_path, tmp_path):
    KEY.save(tmp_path / "key")
    identity = ["--identity", tmp_path / "key"]
    plaintext = subprocess.check_output(["age", "--decrypt", *identity, pack_path])
    pack_path.write_bytes(subprocess.check_output(["age", "--encrypt", *identity], input=plaintext))
    assert open_pack(pack_path, KEY).secret == PACK.secret
