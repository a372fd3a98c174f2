"""Computes the golden verdicts and scores of the current judge and scorer versions.

After raising either version, `python -m tests.compatibility.golden` records the new results.
"""

import json
import os
from collections import defaultdict

from gate_action.formats.digests import digest_json
from gate_action.judge.receipt_builder import issue_receipt
from gate_action.judge.version import JUDGE_VERSION
from gate_action.storage.run_result import build_run_report
from prompt_bank.scoring import SCORER_VERSION, ScoringRules, score_answer
from tests.compatibility.stored_runs import HOLDOUT_ENVIRONMENT, RUNS, get_run_directory, judge_stored_run
from tests.support import REPOSITORY

GOLDEN_DIRECTORY = REPOSITORY / "tests" / "assets" / "golden"
VERDICTS_PATH = GOLDEN_DIRECTORY / f"verdicts-judge-{JUDGE_VERSION}-scorer-{SCORER_VERSION}.json"
SCORES_PATH = GOLDEN_DIRECTORY / f"scores-scorer-{SCORER_VERSION}.json"


def compute_verdicts():
    verdicts = {}
    for name in RUNS:
        plan, journal, verdict = judge_stored_run(name)
        report = build_run_report(plan, verdict, get_run_directory(name))
        receipt = issue_receipt(plan, verdict, report, journal.head)
        verdicts[name] = {
            "decision": verdict.decision,
            "score": report.aggregates.overall_weighted_score,
            "codes": [violation.code for violation in report.integrity.violations],
            "report_sha256": report.attestation.report_sha256,
            "roots_sha256": receipt and digest_json(receipt.roots.model_dump()),
        }
    return verdicts


def derive_answers(case, other_reference):
    """The tiny model writes noise, so these answers reach the rest of the scorer."""
    reference = case.reference or ""
    words = reference.split()
    return [
        *(reference, other_reference, case.prompt, "", reference.upper(), reference * 6),
        *(
            f"```json\n{reference}\n```",
            f"Sure! {reference} Anything else?",
            f"It is not true that {reference}",
        ),
        *(" ".join(words[: len(words) // 2]), " ".join(reversed(words)), reference.replace("1", "7")),
    ]


def compute_scores():
    cases = [
        slot.plaintext_case
        for name in ("holdout", "reviewed", "pass", "custom-cases")
        for slot in judge_stored_run(name)[0].slots.values()
    ]
    results, rules = defaultdict(list), ScoringRules()
    for index, case in enumerate(cases):
        for answer in derive_answers(case, cases[index - 1].reference or ""):
            result = score_answer(case, answer, rules)
            metrics = {name: [metric.value, metric.passed] for name, metric in result.metrics.items()}
            results[case.focus_area].append(
                [result.score, result.decision, result.fatal_flags, result.review_flags, metrics]
            )
    return {area: digest_json(rows) for area, rows in results.items()}


GOLDEN_FILES = {VERDICTS_PATH: compute_verdicts, SCORES_PATH: compute_scores}

if __name__ == "__main__":
    os.environ.update(HOLDOUT_ENVIRONMENT)
    for outdated_path in {*GOLDEN_DIRECTORY.iterdir()} - {*GOLDEN_FILES}:
        outdated_path.unlink()
    for path, compute_results in GOLDEN_FILES.items():
        if not path.exists():  # The results of a version never change.
            path.write_text(json.dumps(compute_results(), indent=1) + "\n")
