from datetime import timedelta

import pytest

from gate_action.formats.registry_entries import Retirement
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.pack_expiry import check_pack_expiry, get_used_prompts
from prompt_bank.case import Pool
from tests.gate_action.registry.records import (
    NOW,
    build_quarantine,
    build_registry_state,
    build_sealing,
    digest_text,
)
from tests.support import raises_code


def get_expiry_warnings(state, pool, days=0, name=None, **policy):
    packs = {Pool(pool): (name or f"{pool}-1", digest_text(f"{pool}-1"))}
    return check_pack_expiry(state, packs, RegistryPolicy(**policy), NOW + timedelta(days=days))


@pytest.mark.parametrize("pool", ["shadow", "sealed"])
def test_pack_expires_30_days_after_first_exposure(pool):
    assert get_expiry_warnings(build_registry_state(), pool, days=400) == []
    state = build_registry_state(build_sealing("a"))
    assert get_expiry_warnings(state, pool, days=22.9) == []
    for days in (23, 29.9):
        [warning] = get_expiry_warnings(state, pool, days)
        assert "expires on 2027-03-31" in warning
    with raises_code("pack_rotation_required") as raised:
        get_expiry_warnings(state, pool, days=30)
    assert "30 days" in raised.value.message
    assert f"`eval-gate bank rotate --pool {pool}`" in raised.value.message
    assert get_expiry_warnings(state, pool, days=30, **{f"{pool}_days": 60}) == []


def test_every_mode_counts_toward_exposure_limit_of_sealed_pack_only():
    state = build_registry_state(build_sealing("a"), build_sealing("b", mode="manual_audit"))
    assert "last exposure" in get_expiry_warnings(state, "sealed")[0]
    state.add_event(build_sealing("c"), NOW)
    assert (
        get_expiry_warnings(state, "shadow") == get_expiry_warnings(state, "sealed", sealed_exposures=5) == []
    )
    for name in ("sealed-1", "the same families under a new name"):
        with raises_code("pack_rotation_required") as raised:
            get_expiry_warnings(state, "sealed", name=name)
        assert "3 exposures" in raised.value.message


def test_quarantine_expires_packs_unless_only_code_is_policy_weakened():
    state = build_registry_state(build_sealing("a"), build_quarantine("a", "policy_weakened"))
    assert get_expiry_warnings(state, "shadow") == []
    state.add_event(build_quarantine("a"), NOW)
    with raises_code("pack_rotation_required") as raised:
        get_expiry_warnings(state, "shadow")
    assert "quarantined run a" in raised.value.message


def test_retired_families_under_new_name_require_rotation():
    state = build_registry_state(
        Retirement(pool="sealed", rotation_id="sealed-1", families=digest_text("sealed-1"), seeds={})
    )
    with raises_code("pack_rotation_required") as raised:
        get_expiry_warnings(state, "sealed", name="renamed")
    assert "is retired" in raised.value.message


def test_prompt_is_reusable_after_180_days():
    state = build_registry_state(build_sealing("a", prompts=["f00d"]))
    assert get_used_prompts(state, RegistryPolicy(), NOW + timedelta(days=179.9)) == {"f00d"}
    assert get_used_prompts(state, RegistryPolicy(), NOW + timedelta(days=180)) == set()
