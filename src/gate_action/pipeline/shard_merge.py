"""Merge shard journals into one run and judge it, without running project code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from gate_action.attestation.plan_signatures import check_plan_signatures
from gate_action.formats.events import Event, SessionStarted
from gate_action.formats.shards import assign_shards, is_valid_shard
from gate_action.formats.slots import Plan
from gate_action.judge.judge import Judge
from gate_action.pipeline.session_close import close_session
from gate_action.pipeline.stage_context import StageContext
from gate_action.storage.journal import Journal, JournalError
from gate_action.storage.judging import iter_verified_events
from gate_action.storage.plan_files import get_journal
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_action.storage.transfer import copy_plan, copy_run_manifest
from gate_action.system.filesystem import digest_file
from gate_core.errors import UsageError

_SINGLE_SHARD = (1, 1)


@dataclass(frozen=True)
class _MergeInput:
    directory: RunDirectory
    shards: frozenset[tuple[int, int]]
    """(index, count) pairs: several for an earlier merge, none for an empty journal."""
    slots: frozenset[str]


def merge_shards(
    plan: Plan,
    source: RunDirectory,
    directories: Sequence[RunDirectory],
    output_path: Path,
    context: StageContext,
) -> RunResult:
    inputs = [_read_merge_input(plan, directory) for directory in directories]
    inputs.sort(key=lambda merge_input: sorted(merge_input.shards))
    missing = _find_missing_shards(plan, inputs)
    with RunDirectory.open_new(output_path) as merged:
        copy_plan(source, merged, plan.artifacts)
        journal = get_journal(plan, merged)
        with journal.open_for_append():
            findings = check_plan_signatures(plan, source, context.signer)
            shard_events = (_read_events(plan, merge_input.directory) for merge_input in inputs)
            for event in chain(findings, *shard_events):
                journal.append(event)
            copy_run_manifest(source, merged)
            judge = Judge(plan, journal.read())
            return close_session(judge, journal, merged, context.signer, missing_shards=missing)


def _read_events(plan: Plan, directory: RunDirectory) -> Iterator[Event]:
    """Read without decrypting private events, so that a repeated merge writes identical bytes."""
    return iter_verified_events(Journal(directory.journal, plan.manifest_sha256), directory)


def _read_merge_input(plan: Plan, directory: RunDirectory) -> _MergeInput:
    if not directory.is_sealed and not directory.journal.exists():
        raise UsageError(
            "run_not_found", f"{directory.path} is not a run directory; pass the --out of `run --shard`"
        )
    if directory.is_sealed and digest_file(directory.run_manifest) != plan.manifest_sha256:
        raise UsageError(
            "plan_mismatch",
            f"{directory.path} belongs to another plan; merge only the shards of one `eval-gate plan`"
            f" (expected manifest digest {plan.manifest_sha256}, got {digest_file(directory.run_manifest)})",
        )
    shards, slots = set(), set()
    for event in _read_events(plan, directory):
        if isinstance(event, SessionStarted):
            shards.add(event.shard or _SINGLE_SHARD)
        elif slot := getattr(event, "slot", None):
            slots.add(slot)
    return _MergeInput(directory, frozenset(shards), frozenset(slots))


def _find_missing_shards(plan: Plan, inputs: Sequence[_MergeInput]) -> list[str]:
    """Return each missing shard as `index/count`. Raise if `inputs` overlap or are inconsistent."""
    shard_paths: dict[tuple[int, int], Path] = {}
    for merge_input in inputs:
        path = merge_input.directory.path
        for index, count in merge_input.shards:
            if not is_valid_shard(index, count):
                raise JournalError("shard_invalid", f"{path} has the invalid shard number {index}/{count}")
            if previous := shard_paths.get((index, count)):
                raise UsageError(
                    "shard_duplicated",
                    f"shard {index}/{count} is given twice ({previous}, {path}); pass it once",
                )
            shard_paths[index, count] = path
    count, *other_counts = sorted({count for _, count in shard_paths}) or [1]
    if other_counts:
        raise UsageError(
            "shard_count_mismatch",
            f"shard counts {count} and {other_counts[0]} differ; pass shards with one count",
        )
    assigned = assign_shards(plan, count)
    for merge_input in inputs:
        if any((assigned.get(slot), count) not in merge_input.shards for slot in merge_input.slots):
            raise JournalError(
                "shard_cases_mismatch",
                f"{merge_input.directory.journal} contains cases of another shard; run the shard again",
            )
    return [f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in shard_paths]
