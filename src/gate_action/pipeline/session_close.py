"""Close a session: write the report, record the outcome in the registry, and sign."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gate_action.attestation.signer import Signer
from gate_action.formats.decisions import Disposition
from gate_action.formats.journal_line import JournalHead
from gate_action.formats.shards import Shard, list_shard_slots
from gate_action.judge.judge import Judge
from gate_action.judge.verdict import RunState, Verdict
from gate_action.pipeline import registry_hooks
from gate_action.pipeline.finalization import finalize_run
from gate_action.pipeline.signing import sign_result
from gate_action.storage.journal import Journal
from gate_action.storage.record_files import write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_action.system.filesystem import write_atomic_file
from gate_core.errors import GateError


def is_run_finished(judge: Judge, shard: Shard | None) -> bool:
    """Return whether another session would add nothing to the run, or to `shard` if it is set."""
    if not shard:
        return judge.is_finished
    is_answered = not any(map(judge.get_pending_engines, list_shard_slots(judge.plan, shard)))
    return judge.sessions.is_closed and (is_answered or bool(judge.violations))


def _compute_session_verdict(judge: Judge, shard: Shard | None, missing_shards: Sequence[str]) -> Verdict:
    """Withhold the decision of a shard, and of a merge with no violation that lacks a shard, even an empty one."""
    verdict = judge.compute_verdict()
    if shard and verdict.violations:
        reasons = (*verdict.reasons, f"shard {shard} stopped, and `merge` will quarantine the run")
    elif shard and is_run_finished(judge, shard):
        reasons = (f"shard {shard} is finished; `eval-gate merge` computes the verdict",)
    elif shard:
        reasons = (f"shard {shard} is not finished; add --resume to continue", *verdict.reasons[1:])
    elif missing_shards and not verdict.violations:
        missing = (f"shard {name} is missing" for name in missing_shards)
        reasons = (*missing, *(() if verdict.decision else verdict.reasons))
    else:
        return verdict
    return replace(verdict, state=RunState.INCOMPLETE, decision=None, reasons=reasons)


def close_session(  # noqa: PLR0913
    judge: Judge,
    journal: Journal,
    directory: RunDirectory,
    signer: Signer | None,
    *,
    shard: Shard | None = None,
    missing_shards: Sequence[str] = (),
) -> RunResult:
    journal.sync()
    write_record(directory.journal_head, JournalHead(sha256=journal.head))
    directory.finalizing_marker.touch()
    verdict = _compute_session_verdict(judge, shard, missing_shards)
    result = finalize_run(judge.plan, verdict, journal, directory)
    _write_unknown_slots(result)
    if shard:
        write_record(directory.shard, shard.model_copy(update={"finished": is_run_finished(judge, shard)}))
        # If the registry is reachable, omitting this shard from the merge cannot hide its violations.
        if verdict.violations:
            with suppress(GateError):
                registry_hooks.record_outcome(
                    replace(result, verdict=replace(verdict, state=RunState.INVALID))
                )
    else:
        registry_hooks.record_outcome(result)
    result = sign_result(result, signer)
    directory.finalizing_marker.unlink()
    return result


def _write_unknown_slots(result: RunResult) -> None:
    """Write the slots without an outcome to `unknown.jsonl`, since the report format cannot represent them."""
    lines = [
        json.dumps({"slot": outcome.slot.id, "failure": outcome.failure}) + "\n"
        for outcome in result.verdict.outcomes
        if outcome.disposition is Disposition.UNKNOWN
    ]
    if lines:
        write_atomic_file(result.directory.unknown_slots, "".join(lines).encode())
    else:
        result.directory.unknown_slots.unlink(missing_ok=True)
