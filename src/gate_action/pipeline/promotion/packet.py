"""The release packet: the public files of a run directory, and the attempt history."""

import shutil

from gate_action.formats.modes import Mode
from gate_action.formats.release_attempts import AttemptHistory, HistoryGap, ReleaseAttempt
from gate_action.registry.state import RegistryState
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.directory_tree import iter_regular_files


def copy_run(run: RunDirectory, packet: RunDirectory) -> None:
    """Copy only the signed files of `run`, so that no other file in that directory is released."""
    paths = AttestationPaths(run)
    bundles = (*paths.blob_bundles, paths.policy_bundle, paths.eval_result, paths.report_bundle)
    AttestationPaths(packet).path.mkdir()
    for path in (*paths.list_evidence_files(), run.report, paths.policy, *bundles):
        shutil.copyfile(path, packet.path / paths.get_relative_name(path))
    # `copytree` would preserve a read-only directory's mode, and the copy could not be removed.
    for name in iter_regular_files(run.site):
        (packet.site / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(run.site / name, packet.site / name)


def build_attempt_history(state: RegistryState, run_id: str) -> AttemptHistory:
    """List every run with the content digest of `run_id`, and every candidate since the previous release."""
    released = state.get_run(run_id)
    runs = state.runs.values()
    previous_release_number = max(
        (run.entry_number for run in runs if run.is_promoted and run.entry_number < released.entry_number),
        default=0,
    )
    attempts = (
        ReleaseAttempt(
            **run.sealing.model_dump(include=set(ReleaseAttempt.model_fields) - {"packs"}),
            sealed_at=run.sealed_at,
            packs={pool: pack.rotation_id for pool, pack in run.sealing.packs.items()},
            outcome=run.outcome,
        )
        for run in runs
        if run.sealing.content_sha256 == released.sealing.content_sha256
        or (run.sealing.mode is Mode.RELEASE_CANDIDATE and run.entry_number > previous_release_number)
    )
    history_gaps = tuple(
        HistoryGap(pool=pool, rotation_id=pack.rotation_id, reason=reason)
        for pool, pack in released.sealing.packs.items()
        for reason in state.find_history_gaps(pack.rotation_id, pack.families)
    )
    return AttemptHistory(
        promoted=run_id, registry_head=state.head, attempts=tuple(attempts), history_gaps=history_gaps
    )
