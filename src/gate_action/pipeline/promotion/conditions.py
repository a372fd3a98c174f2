"""Conditions for promoting a run, in addition to a verified pass."""

from collections.abc import Iterator

from gate_action.attestation.audit import Audit
from gate_action.formats.decisions import Decision
from gate_action.formats.modes import Mode
from gate_action.formats.receipt import Receipt
from gate_action.formats.registry_entries import Sealing
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.acceptance import is_same_result
from gate_action.registry.state import RecordedRun, RegistryState, has_same_answers
from prompt_bank.case import Pool


def find_run_rejection_reasons(audit: Audit, commit: str | None) -> Iterator[str]:
    mode, build = audit.plan.manifest.mode, audit.plan.artifacts.build
    if mode is not Mode.RELEASE_CANDIDATE:
        yield f"the run's mode is {mode}; only a release_candidate run can be promoted"
    if not audit.report.artifacts.build.cargo_locked:
        yield "the module is prebuilt; remove [build] wasm, so that the gate builds it with cargo --locked"
    if not audit.is_complete:
        yield f"the verdict was not fully recomputed. Not checked: {'; '.join(audit.skipped_checks)}"
    if commit and commit != build.git_commit:
        yield f"the run was built from {f'commit {build.git_commit}' if build.git_commit else 'no commit'}, not {commit}"
    if commit and build.uncommitted_changes:
        yield "the run was built with uncommitted changes, so it matches no commit; the build log lists the files"


def find_registry_rejection_reasons(
    state: RegistryState, receipt: Receipt, rules: RegistryPolicy
) -> Iterator[str]:
    run = state.runs.get(receipt.run_id)
    if not (run and run.receipt and is_same_result(run.receipt, receipt)):
        yield "the registry has no FORMAL receipt for this result; pass the --policy whose registry recorded it"
        return
    yield from _find_receipt_rejection_reasons(run, receipt)
    sealed_pack = run.sealing.packs.get(Pool.SEALED)
    if not sealed_pack or not state.is_registered(sealed_pack.rotation_id):
        yield (
            "the registry is a copy, or has no history of this run's sealed pack, so it may lack "
            "other runs of these files; promote with the original registry, or run `eval-gate bank register`"
        )
    for other in state.runs.values():
        if other.sealing.content_sha256 != run.sealing.content_sha256:
            continue
        if other.quarantine_number > run.entry_number:
            yield f"run {other.sealing.run_id} later quarantined these files ({', '.join(other.violation_codes)})"
        elif other.entry_number < run.entry_number and _is_same_attempt(other.sealing, run.sealing):
            yield (
                f"not the first attempt: run {other.sealing.run_id} ({other.outcome}) had the same files, "
                "policy version and sealed pack, and only the first attempt can be promoted"
            )
    if rules.require_replay_in_another_browser:
        yield from _find_replay_rejection_reasons(run)


def _find_receipt_rejection_reasons(run: RecordedRun, receipt: Receipt) -> Iterator[str]:
    """Repeat the acceptance checks: `read_state` skips them, and anyone with push access can append an entry."""
    sealing = run.sealing
    expected = (sealing.manifest_sha256, sealing.membership_root, sealing.slot_count)
    if (receipt.manifest_sha256, receipt.roots.membership, receipt.expected) != expected:
        yield f"the registry sealed run {sealing.run_id} with another manifest"
    for earlier in run.receipts[:-1]:
        if earlier.decision is not Decision.NEEDS_REVIEW or not has_same_answers(earlier, receipt):
            yield f"the registry has an earlier receipt ({earlier.decision}) that this one cannot supersede"


def _is_same_attempt(earlier: Sealing, run: Sealing) -> bool:
    """Compare policy version and sealed pack only: a new shadow pack or an unversioned edit is no new attempt."""
    if earlier.mode is not Mode.RELEASE_CANDIDATE or earlier.policy_version != run.policy_version:
        return False
    first, second = earlier.packs[Pool.SEALED], run.packs[Pool.SEALED]
    return first.rotation_id == second.rotation_id or first.families == second.families


def _find_replay_rejection_reasons(run: RecordedRun) -> Iterator[str]:
    replays = [
        attachment for attachment in run.attachments if attachment.browser not in (None, run.sealing.browser)
    ]
    if not replays:
        yield (
            f"the policy requires a replay in another browser than {run.sealing.browser}; "
            "run `eval-gate replay RUN` with --browser"
        )
    if mismatch := next((replay for replay in replays if not replay.matched), None):
        yield f"the replay in {mismatch.browser} did not match"
