"""`eval-gate score`: scores saved answers from any model, with no browser."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

lazy from gate_action.storage.user_files import load_policy
lazy from prompt_bank.case_file import read_answered_cases
lazy from prompt_bank.scoring import score_answer


def score_answers(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="Cases as JSON Lines, each with an `output`; `-` reads standard input."
        ),
    ],
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The policy whose scoring rules apply.")
    ] = None,
) -> None:
    """Score saved answers from any model, and print one JSON line for each."""
    rules = load_policy(policy).scoring
    for case in read_answered_cases(file):
        result = score_answer(case, case.output, rules)
        line = {
            "case_id": case.case_id,
            "metrics": {
                name: {
                    "value": metric.value,
                    "threshold": metric.threshold,
                    "passed": metric.passed,
                    "reason": metric.reason,
                }
                for name, metric in result.metrics.items()
            },
            "fatal_flags": result.fatal_flags,
            "review_flags": result.review_flags,
            "score": result.score,
            "decision": result.decision,
        }
        sys.stdout.write(json.dumps(line) + "\n")
