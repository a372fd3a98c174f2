import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.digests import digest_bytes
from gate_action.formats.registry_entries import Acceptance, Retirement
from gate_action.registry.state import RegistryState
from gate_core.errors import UnsupportedFormatError
from tests.gate_action.registry.records import (
    NOW,
    build_acceptance,
    build_quarantine,
    build_receipt,
    build_registry_state,
    build_sealing,
    digest_text,
    encode_entries,
)
from tests.support import raises_code


def serialize_events(*events):
    state = RegistryState()
    return [state.add_event(event, NOW) for event in events]


def replace_and_rehash(line, old, new):
    body = line[line.index(b'"entry":') + len(b'"entry":') : -1].replace(old, new)
    return b'{"sha256":"%b","entry":%b}' % (digest_bytes(body).encode(), body)


LINES = serialize_events(
    build_sealing("a"),
    build_acceptance("a", "fail"),
    build_sealing("b"),
    build_quarantine("b"),
    build_sealing("c"),
)


def test_serialized_events_round_trip():
    outcomes = {run_id: run.outcome for run_id, run in RegistryState(LINES).runs.items()}
    assert outcomes == {"a": "fail", "b": "quarantine", "c": "unfinished"}


@given(st.integers(0, len(LINES) - 1), st.integers(0), st.integers(1, 255))
def test_modified_byte_raises_registry_entry_invalid(index, offset, xor_mask):
    line = bytearray(LINES[index])
    line[offset % len(line)] ^= xor_mask
    with raises_code("registry_entry_invalid") as raised:
        RegistryState([*LINES[:index], bytes(line), *LINES[index + 1 :]])
    assert f"entry {index + 1}:" in raised.value.message


@given(st.lists(st.sampled_from(LINES), max_size=7))
def test_only_prefix_of_entries_is_valid_chain(lines):
    if lines == LINES[: len(lines)]:
        assert len(RegistryState(lines).entries) == len(lines)
    else:
        with raises_code("registry_entry_invalid") as raised:
            RegistryState(lines)
        assert "dropped, moved or replaced" in raised.value.message


def test_edited_and_rehashed_entry_invalidates_next_entry():
    with raises_code("registry_entry_invalid") as raised:
        RegistryState([LINES[0], replace_and_rehash(LINES[1], b'"fail"', b'"pass"'), *LINES[2:]])
    assert "entry 3" in raised.value.message


def test_duplicate_sealing_with_valid_chain_is_rejected():
    with raises_code("registry_entry_invalid") as raised:
        RegistryState([*LINES[:4], replace_and_rehash(LINES[4], b'"run_id":"c"', b'"run_id":"a"')])
    assert "run a was already sealed" in raised.value.message


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (b"evalRegistry.v2", b"evalRegistry.v3", "format_too_new"),
        (b'"slot_count"', b'"later_field":1,"slot_count"', "registry_format_unsupported"),
    ],
)
def test_entry_of_later_release_raises_unsupported_format_error(old, new, code):
    with raises_code(code) as raised:
        RegistryState([replace_and_rehash(LINES[0], old, new)])
    assert isinstance(raised.value, UnsupportedFormatError)


def test_entry_without_format_tag_raises_registry_entry_invalid():
    with raises_code("registry_entry_invalid"):
        RegistryState([replace_and_rehash(LINES[0], b"evalRegistry.v2", b"other")])


def test_chain_with_mixed_format_versions_loads():
    stored = encode_entries(build_sealing("a"), version=1)
    state = RegistryState(stored)
    appended = state.add_event(build_acceptance("a"), NOW)
    assert b'"format":"evalRegistry.v2"' in appended
    reread = RegistryState([*stored, appended])
    assert (reread.get_run("a").outcome, reread.digests) == ("pass", state.digests)
    assert reread.get_entry_json(1) in stored[0]


def test_validation_rules_apply_to_new_entries_only():
    acceptance = Acceptance(run_id="a", receipt=build_receipt("a", dispositions={"scored": 1, "unknown": 1}))
    assert (
        RegistryState(encode_entries(build_sealing("a"), acceptance, version=1)).get_run("a").receipt
        == acceptance.receipt
    )
    with raises_code("registry_event_rejected"):
        build_registry_state(build_sealing("a"), acceptance)


def test_stored_retirement_with_wrong_seed_raises_registry_entry_invalid():
    retirement = Retirement(
        pool="sealed", rotation_id="sealed-1", families=digest_text("f"), seeds={"a": digest_text("wrong")}
    )
    with raises_code("registry_entry_invalid"):
        RegistryState(encode_entries(build_sealing("a"), retirement))


def test_policy_version_keeps_first_numbers_digest():
    state = build_registry_state(build_sealing("a"), build_sealing("b", policy_numbers=digest_text("lower")))
    assert state.policy_numbers == {"1": digest_text("numbers")}


@pytest.mark.parametrize(
    ("seeds", "code"),
    [
        ({"a": digest_text("a")}, "seed_missing"),
        ({"a": digest_text("a"), "b": digest_text("wrong")}, "seed_commitment_mismatch"),
    ],
)
def test_retirement_must_disclose_every_committed_seed(seeds, code):
    state, pack = (
        build_registry_state(build_sealing("a"), build_sealing("b")),
        {"rotation_id": "sealed-1", "families": digest_text("f")},
    )
    with raises_code(code):
        state.add_event(Retirement(pool="sealed", **pack, seeds=seeds), NOW)
    state.add_event(
        Retirement(pool="sealed", **pack, seeds={"a": digest_text("a"), "b": digest_text("b")}), NOW
    )
    assert state.find_retirement("sealed-1")
