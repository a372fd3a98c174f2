"""Deterministic, rule-based scoring of one answer to one case."""

from prompt_bank.scoring.result import CaseScore, Metric
from prompt_bank.scoring.rules import ScoringRules, Weights
from prompt_bank.scoring.scorer import (
    HARD_FAILURE_KINDS,
    SCORER_VERSION,
    flag_paraphrase_gap,
    iter_failure_flags,
    score_answer,
    score_failure,
)

__all__ = [
    "HARD_FAILURE_KINDS",
    "SCORER_VERSION",
    "CaseScore",
    "Metric",
    "ScoringRules",
    "Weights",
    "flag_paraphrase_gap",
    "iter_failure_flags",
    "score_answer",
    "score_failure",
]
