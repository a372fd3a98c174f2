"""Compares a stored report with the one recomputed from its evidence, one case at a time."""

from itertools import zip_longest

from gate_action.formats.eval_report import Report
from gate_core.errors import VerificationError

_CASE_FIELDS = {
    *("case_id", "focus_area", "holdout_pool", "prompt_hash", "output_hash"),
    *("score", "decision", "fatal_flags", "review_flags"),
}
_SUBJECT_FIELDS = {
    "run": {"mode"},
    "policy": {"policy_version"},
    "artifacts": {"wasm_module", "js_bundle", "model_slm", "manifest"},
}


def compare_reports(stored: Report, recomputed: Report, *, has_holdout_key: bool) -> None:
    """Without the holdout key, compare only the subject, the public cases and the violations."""
    if has_holdout_key and stored.attestation.report_sha256 == recomputed.attestation.report_sha256:
        return
    # The digests also differ if a later release has added a field, which both parsed reports contain.
    sections, case_fields = (None, None) if has_holdout_key else (_SUBJECT_FIELDS, _CASE_FIELDS)
    reports = stored, recomputed
    headers = (report.model_dump(include=sections, exclude={"attestation", "cases"}) for report in reports)
    require_equal_values("report.json", *headers)
    cases = (
        (case for case in report.cases if has_holdout_key or not case.holdout_pool.is_holdout)
        for report in reports
    )
    for index, pair in enumerate(zip_longest(*cases)):
        dumps = (case and case.model_dump(include=case_fields) for case in pair)
        require_equal_values("report.json", *dumps, key_path=f"cases[{index}]")
    for code in recomputed.integrity.critical_failures:
        if code not in stored.integrity.critical_failures:
            raise VerificationError(
                "verdict_mismatch", f"report.json does not match the evidence: critical_failures lacks {code}"
            )


def require_equal_values(file_name: str, stored: object, recomputed: object, *, key_path: str = "") -> None:
    if stored == recomputed:
        return
    if isinstance(stored, dict) and isinstance(recomputed, dict):
        for key in {**recomputed, **stored}:
            require_equal_values(
                file_name, stored.get(key), recomputed.get(key), key_path=f"{key_path}.{key}"
            )
    if isinstance(stored, tuple) and isinstance(recomputed, tuple) and len(stored) == len(recomputed):
        for index, pair in enumerate(zip(stored, recomputed, strict=True)):
            require_equal_values(file_name, *pair, key_path=f"{key_path}[{index}]")
    raise VerificationError(
        "verdict_mismatch",
        f"{file_name} does not match the evidence: "
        f"{key_path.lstrip('.'):.200} is {stored!s:.120}, expected {recomputed!s:.120}",
    )
