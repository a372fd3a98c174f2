"""Records the FORMAL receipt of a run with holdouts. No other module does."""

from gate_action.formats.decisions import Decision
from gate_action.formats.manifest import Harness, RunManifest
from gate_action.formats.receipt import Receipt
from gate_action.formats.registry_entries import Acceptance
from gate_action.judge.verdict import RunState, Verdict
from gate_action.judge.version import describe_version_mismatch
from gate_action.registry.repository import Registry
from gate_action.registry.state import RegistryState, require_conditions


def format_evaluator_version(harness: Harness) -> str:
    return f"eval-gate {harness.version}, scorer {harness.scorer_version}"


def is_same_result(first: Receipt, second: Receipt) -> bool:
    """Compare two receipts, ignoring the journal and report digests, which every session changes."""
    return _get_result(first) == _get_result(second)


def _get_result(receipt: Receipt) -> tuple[object, ...]:
    """Return fixed fields without zero counts, so that a new field or `Disposition` has no effect."""
    roots = receipt.roots
    return (
        (receipt.run_id, receipt.manifest_sha256, receipt.decision, receipt.expected),
        {disposition: count for disposition, count in receipt.dispositions.items() if count},
        (roots.membership, roots.dispositions, roots.responses, roots.traces, roots.results),
    )


def accept_evaluation_run(
    registry: Registry, manifest: RunManifest, verdict: Verdict, receipt: Receipt, *, reviewed: bool
) -> None:
    """Record `receipt` idempotently. `RegistryState` checks the conditions that need no evidence."""

    def build_event(state: RegistryState) -> Acceptance | None:
        run = state.get_run(manifest.run_id)
        if run.receipt and not run.violation_codes and is_same_result(run.receipt, receipt):
            return None
        is_review_pending = run.receipt and run.receipt.decision is Decision.NEEDS_REVIEW
        sealing = run.sealing
        is_same_evaluator = sealing.evaluator == format_evaluator_version(manifest.harness)
        version_mismatch = describe_version_mismatch(dict(manifest.harness))
        environments = {(session.manifest_sha256, session.browser.name) for session in verdict.sessions}
        conditions = {
            "its state is not VERIFIED": (verdict.state, verdict.decision)
            == (RunState.VERIFIED, receipt.decision),
            f"it was sealed for {sealing.evaluator}": is_same_evaluator and not version_mismatch,
            "it did not run in the sealed environment": environments
            == {(sealing.manifest_sha256, sealing.browser)},
            "it has a pending review": not is_review_pending
            or reviewed
            or receipt.decision is Decision.NEEDS_REVIEW,
        }
        require_conditions(manifest.run_id, conditions)
        return Acceptance(run_id=manifest.run_id, receipt=receipt)

    registry.update(build_event, manifest.registry_head)
