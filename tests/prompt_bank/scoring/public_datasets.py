"""Runs the scorers on public labelled datasets. The tests assert thresholds on the results."""

import base64
import json
from collections import Counter

from prompt_bank.case import Case
from prompt_bank.scoring import score_answer
from tests.prompt_bank.scoring.support import RULES


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def find_json_test_suite_mismatches(directory):
    case = Case(focus_area="json_generation", prompt="Return JSON.")
    mismatches = []
    for row in read_rows(directory / "json_parsing.jsonl"):
        output = base64.b64decode(row["base64"]).decode(errors="surrogateescape")
        if score_answer(case, output, RULES).metrics["json_parse"].passed != row["valid"]:
            mismatches.append(row["name"])
    return mismatches


def evaluate_gsm8k(directory):
    """Count solutions by `(is_correct, is_matched)`."""
    counts = Counter()
    for row in read_rows(directory / "gsm8k_solutions.jsonl"):
        case = Case(focus_area="short_reasoning", prompt=row["question"], expect={"answer": row["gold"]})
        counts[
            row["is_correct"], score_answer(case, row["solution"], RULES).metrics["answer_match"].passed
        ] += 1
    return counts


def evaluate_summedits(directory):
    """Count summaries by `(is_faithful, is_flagged)`. Any decision other than a pass counts as flagged."""
    counts = Counter()
    for row in read_rows(directory / "summedits_sales.jsonl"):
        case = Case(
            focus_area="summarization",
            prompt=f"Summarize this.\n\n{row['doc']}",
            expect={"source": row["doc"]},
        )
        for summary in row["summaries"]:
            result = score_answer(case, summary["summary"], RULES)
            counts[summary["label"] == 1, result.decision != "pass"] += 1
    return counts


def evaluate_realsumm(directory):
    """Count nuggets by `(majority_label, is_covered)`, excluding ties."""
    counts = Counter()
    for row in read_rows(directory / "realsumm_nuggets.jsonl"):
        for nugget in row["nuggets"]:
            if nugget["present"] != nugget["absent"]:
                case = Case(
                    focus_area="summarization", prompt="Summarize.", expect={"nuggets": [nugget["text"]]}
                )
                is_covered = score_answer(case, row["summary"], RULES).metrics["nugget_coverage"].passed
                counts[nugget["present"] > nugget["absent"], is_covered] += 1
    return counts


def compute_positive_rate(counts, label):
    return counts[label, True] / (counts[label, True] + counts[label, False])


def compute_accuracy(counts):
    return (counts[True, True] + counts[False, False]) / counts.total()
