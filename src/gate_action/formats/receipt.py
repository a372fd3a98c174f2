"""`receipt.json`: the root digests of a run's evidence."""

from collections.abc import Iterable
from typing import ClassVar, Literal

from pydantic_core import to_json

from gate_action.formats.decisions import Decision, Disposition
from gate_action.formats.digests import Sha256, compute_root_digest, digest_bytes
from gate_core.records import Record
from gate_core.versioning import Document, StoredFormat

RECEIPT_FORMAT = StoredFormat("format", "evaluationRunReceipt.v")


class RootDigests(Record):
    membership: Sha256
    dispositions: Sha256
    responses: Sha256
    traces: Sha256
    results: Sha256


class Receipt(Record):
    stored_format: ClassVar = RECEIPT_FORMAT

    format: Literal["evaluationRunReceipt.v1"] = "evaluationRunReceipt.v1"
    level: Literal["FORMAL"] = "FORMAL"
    run_id: str
    manifest_sha256: Sha256
    journal_head: Sha256
    report_sha256: Sha256
    decision: Decision
    expected: int
    dispositions: dict[Disposition, int]
    roots: RootDigests


def compute_results_root(cases: Iterable[Document]) -> str:
    """Hash a report's JSON `cases`. The hashed fields and their order are fixed for format version 1."""
    return compute_root_digest((case["case_id"], _digest_result(case)) for case in cases)


def _digest_result(case: Document) -> str:
    # A formatter may have written 100.0 as 100, which does not change the report's own digest.
    metrics = {
        name: {key: float(value) if type(value) is int else value for key, value in metric.items()}
        for name, metric in case["metrics"].items()
    }
    flags = {name: case[name] for name in ("fatal_flags", "review_flags")}
    return digest_bytes(
        to_json({"metrics": metrics, **flags, "score": float(case["score"]), "decision": case["decision"]})
    )
