"""Builds `receipt.json`, the root digests of a run's evidence, only if every slot has a disposition."""

from collections import Counter

from gate_action.formats.decisions import Disposition
from gate_action.formats.digests import compute_root_digest, digest_bytes
from gate_action.formats.eval_report import Report
from gate_action.formats.receipt import Receipt, RootDigests, compute_results_root
from gate_action.formats.slots import Plan
from gate_action.judge.verdict import RunState, Verdict


def issue_receipt(plan: Plan, verdict: Verdict, report: Report, journal_head: str) -> Receipt | None:
    dataset, outcomes = plan.manifest.dataset, verdict.outcomes
    counts = Counter(outcome.disposition for outcome in outcomes)
    roots = RootDigests(
        membership=compute_root_digest((o.slot.id, o.slot.prompt_sha256) for o in outcomes),
        dispositions=compute_root_digest((o.slot.id, digest_bytes(o.disposition.encode())) for o in outcomes),
        responses=compute_root_digest((o.slot.id, o.response_sha256.hex()) for o in outcomes),
        traces=compute_root_digest((o.slot.id, o.trace_sha256.hex()) for o in outcomes),
        results=compute_results_root(case.model_dump(mode="json") for case in report.cases),
    )
    is_complete = counts.total() == dataset.slot_count and not counts[Disposition.UNKNOWN]
    if (
        verdict.state is not RunState.VERIFIED
        or not is_complete
        or roots.membership != dataset.membership_root
    ):
        return None
    assert verdict.decision
    return Receipt(
        run_id=plan.manifest.run_id,
        manifest_sha256=plan.manifest_sha256,
        journal_head=journal_head,
        report_sha256=report.attestation.report_sha256,
        decision=verdict.decision,
        expected=dataset.slot_count,
        dispositions={disposition: counts[disposition] for disposition in Disposition},
        roots=roots,
    )
