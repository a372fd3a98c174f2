"""Formats the registry for the console."""

from collections.abc import Iterator, Sequence

from gate_action.formats.registry_entries import Registration, RegistryEntry, Relocation, Retirement, Sealing
from gate_action.registry.state import RecordedRun, RegistryState
from gate_core.errors import UsageError


def format_overview(state: RegistryState) -> Iterator[str]:
    rows = [("run", "sealed (UTC)", "mode", "files", "policy", "outcome")]
    for run_id, run in state.runs.items():
        sealing, sealed_at = run.sealing, f"{run.sealed_at:%Y-%m-%d %H:%M}"
        subject = sealing.subject_sha256[:12]
        rows.append((run_id, sealed_at, sealing.mode, subject, sealing.policy_version, _format_outcome(run)))
    yield from _format_table(rows)
    yield ""
    pack_header = "pack", "pool", "first exposed (UTC)", "exposures", ""
    yield from _format_table([pack_header, *_list_pack_rows(state)])


def _list_pack_rows(state: RegistryState) -> Iterator[tuple[str, ...]]:
    packs = {
        pack.rotation_id: (pool, pack.families)
        for entry in state.entries
        if isinstance(entry.event, Registration | Sealing)
        for pool, pack in entry.event.packs.items()
    }
    for rotation_id, (pool, families) in packs.items():
        runs = state.list_exposures(rotation_id, families)
        if state.find_retirement(rotation_id):
            status = "retired"
        elif any(run.has_leak_risk for run in runs):
            status = "must rotate"
        elif not state.is_registered(rotation_id, families):
            status = "registered elsewhere"
        else:
            status = "history incomplete" if state.find_history_gaps(rotation_id, families) else ""
        first_exposure = f"{runs[0].sealed_at:%Y-%m-%d %H:%M}" if runs else "never"
        yield rotation_id, pool, first_exposure, str(len(runs)), status


def _format_outcome(run: RecordedRun) -> str:
    if run.violation_codes:
        return f"{run.outcome} ({', '.join(run.violation_codes)}), incident {'open' if run.pending_steps else 'closed'}"
    return f"{run.outcome}, promoted" if run.is_promoted else run.outcome


def _format_table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def find_entries(state: RegistryState, name: str) -> list[RegistryEntry]:
    """Return the entries for the run or pack `name`, including related retirements and sealings."""
    entries = [entry for entry in state.entries if name in _list_entry_ids(entry)]
    if not entries:
        raise UsageError(
            "registry_name_unknown", f"the registry has no run or pack {name}; see `eval-gate registry list`"
        )
    return entries


def _list_entry_ids(entry: RegistryEntry) -> list[str]:
    match event := entry.event:
        case Retirement():
            return [event.rotation_id, *event.seeds]
        case Sealing():
            return [event.run_id, *(pack.rotation_id for pack in event.packs.values())]
        case Registration():
            return [pack.rotation_id for pack in event.packs.values()]
        case Relocation():
            return []
        case _:
            return [event.run_id]


def describe_incident(run: RecordedRun) -> Iterator[str]:
    yield f"{run.sealing.run_id}: {_format_outcome(run)}"
    for remediation in run.remediations:
        retest = f" (run {remediation.retest_run_id})" if remediation.retest_run_id else ""
        yield f"  done  {remediation.step}{retest}: {' '.join(remediation.note.split())}"
    yield from (f"  open  {step}" for step in run.pending_steps)
