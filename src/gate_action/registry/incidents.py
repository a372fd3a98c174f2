"""Incidents: a quarantine opens one, and recording every remediation step closes it."""

from collections.abc import Iterable

from gate_action.formats.registry_entries import Quarantine, Remediation, RemediationStep
from gate_action.formats.violations import Code
from gate_action.registry.state import RecordedRun, RegistryState
from gate_core.errors import UsageError

MAX_NOTE_CHARACTERS = 2000


def build_quarantine(run: RecordedRun, codes: Iterable[Code]) -> Quarantine | None:
    new_codes = tuple(sorted(set(codes).difference(run.violation_codes)))
    return Quarantine(run_id=run.sealing.run_id, codes=new_codes) if new_codes else None


def get_quarantined_run(state: RegistryState, run_id: str) -> RecordedRun:
    run = state.get_run(run_id)
    if not run.violation_codes:
        raise UsageError(
            "run_not_quarantined", f"run {run_id} was not quarantined; see `eval-gate registry list`"
        )
    return run


def validate_remediation(state: RegistryState, remediation: Remediation) -> Remediation | None:
    """Return `remediation`, or `None` if it is already recorded. Only `retest` and `rotate` can be verified."""
    run = get_quarantined_run(state, remediation.run_id)
    if not 0 < len(remediation.note.strip()) <= MAX_NOTE_CHARACTERS:
        raise UsageError(
            "note_invalid",
            f"--note must have 1 to {MAX_NOTE_CHARACTERS:,} characters, "
            f"got {len(remediation.note.strip()):,}",
        )
    if (remediation.step is RemediationStep.RETEST) != bool(remediation.retest_run_id):
        raise UsageError(
            "option_conflict", "--retest RUN_ID must be used with --step retest, and only with it"
        )
    if retest_id := remediation.retest_run_id:
        retest = state.get_run(retest_id)
        if retest.entry_number < run.quarantine_number or retest.violation_codes or not retest.receipt:
            raise UsageError(
                "retest_invalid",
                f"run {retest_id} is not a valid retest; pass a later finished run without violations "
                f"(it is entry {retest.entry_number} with {len(retest.violation_codes)} violations "
                f"and {'a' if retest.receipt else 'no'} receipt; the quarantine is entry {run.quarantine_number})",
            )
    if remediation.step is RemediationStep.ROTATE and run.has_leak_risk:
        for pool, pack in run.sealing.packs.items():
            if not state.find_retirement(pack.rotation_id):
                raise UsageError(
                    "pack_not_retired",
                    f"pack {pack.rotation_id} is not retired; run `eval-gate bank rotate --pool {pool}` first",
                )
    return None if remediation in run.remediations else remediation
