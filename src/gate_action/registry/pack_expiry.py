"""Expiry of packs and of sealed prompt fingerprints."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.state import RegistryState
from gate_core.errors import UsageError
from prompt_bank.case import Pool

_EXPIRY_WARNING_PERIOD = timedelta(days=7)

PackNames = dict[Pool, tuple[str, str]]
"""The rotation id and the families fingerprint of each pack."""


def check_pack_expiry(
    state: RegistryState, packs: PackNames, policy: RegistryPolicy, now: datetime
) -> list[str]:
    """Raise `UsageError` if any of `packs` has expired. Return warnings for those that expire soon."""
    errors, warnings = [], []
    for pool, names in packs.items():
        command = f"`eval-gate bank rotate --pool {pool}`"
        for is_expired, condition in _iter_expiry_conditions(state, pool, names, policy, now):
            if is_expired:
                errors.append(f"the {pool} pack {names[0]} {condition}; replace it with {command}")
                break
            warnings.append(f"the {pool} pack {names[0]} {condition}; {command} replaces it")
    if errors:
        raise UsageError("pack_rotation_required", "\n".join(errors))
    return warnings


def _iter_expiry_conditions(
    state: RegistryState, pool: Pool, names: tuple[str, str], policy: RegistryPolicy, now: datetime
) -> Iterator[tuple[bool, str]]:
    if state.find_retirement(*names):
        yield True, "is retired, or has the same families as a retired pack"
    runs = state.list_exposures(*names)
    if not runs:
        return
    for run in runs:
        if run.has_leak_risk:
            yield True, f"was exposed in the quarantined run {run.sealing.run_id}"
    lifetime_days = policy.sealed_days if pool is Pool.SEALED else policy.shadow_days
    expires_at = runs[0].sealed_at + timedelta(days=lifetime_days)
    if now >= expires_at:
        yield (
            True,
            f"was first exposed on {runs[0].sealed_at:%Y-%m-%d} and expired after {lifetime_days} days",
        )
    if pool is Pool.SEALED and len(runs) >= policy.sealed_exposures:
        yield True, f"has had {len(runs)} exposures, and the limit is {policy.sealed_exposures}"
    if pool is Pool.SEALED and len(runs) + 1 == policy.sealed_exposures:
        yield False, "has its last exposure in this run"
    if now >= expires_at - _EXPIRY_WARNING_PERIOD:
        yield False, f"expires on {expires_at:%Y-%m-%d at %H:%M} UTC"


def get_used_prompts(state: RegistryState, policy: RegistryPolicy, now: datetime) -> set[str]:
    cutoff = now - timedelta(days=policy.prompt_reuse_days)
    return {prompt for run in state.runs.values() if run.sealed_at > cutoff for prompt in run.sealing.prompts}
