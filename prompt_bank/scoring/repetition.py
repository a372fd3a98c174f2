"""Metrics that detect repeated tokens and bigrams."""

import re
from itertools import groupby, pairwise

from prompt_bank.scoring.result import Metric
from prompt_bank.scoring.rules import ScoringRules
from prompt_bank.scoring.text import Text

_UNSPACED_RUN = re.compile(r"(.{1,32}?)\1{2,}+")
_EXEMPT_RUN = re.compile(r"\W{0,3}[\d,.]{1,24}\W{0,3}|[|:-]*\|[|:-]*|:?-{3,40}:?")
_MAX_EXEMPT_RUN_LENGTH = 200


def measure_identical_run(output: Text, rules: ScoringRules) -> Metric:
    limit = rules.identical_run_tokens
    chunks = output.normalized.casefold().split()
    longest = max(_compute_max_run_length(output.words), _compute_max_run_length(chunks))
    for chunk in {chunk for chunk in chunks if len(chunk) >= limit}:
        # The zeros of a number and the dashes of a table are not repetition.
        is_exempt = len(chunk) <= _MAX_EXEMPT_RUN_LENGTH and _EXEMPT_RUN.fullmatch(chunk)
        if is_exempt or len(chunk) - len(set(chunk)) < limit - 1:
            continue
        longest = max([longest, *(len(run[0]) // len(run[1]) for run in _UNSPACED_RUN.finditer(chunk))])
    return Metric(
        longest, limit, longest < limit, f"the longest run of identical tokens has length {longest}"
    )


def measure_repeated_bigrams(words: list[str], rules: ScoringRules) -> Metric:
    limit = rules.repeated_bigram_fail_from
    value = round(1 - _compute_distinct_ratio(words), 4)
    if len(words) < rules.repeated_bigram_min_words:
        # The text is too short for the ratio to be conclusive, so a high ratio only requests review.
        flag = "repeated_bigram_ratio" if value >= 0.4 else None
        return Metric(value, limit, passed=True, reason="too few words to evaluate", review_flag=flag)
    passed = value < limit
    flag = "repeated_bigram_ratio" if passed and value >= rules.repeated_bigram_review_from else None
    return Metric(value, limit, passed, f"{value:.0%} of the bigrams are repeated", flag)


def measure_distinct_2(words: list[str], rules: ScoringRules) -> Metric:
    value = round(_compute_distinct_ratio(words), 4)
    if len(words) <= rules.distinct_2_over_words:
        return Metric(value, rules.distinct_2_min, passed=True, reason="too few words to evaluate")
    flag = "distinct_2" if value < rules.distinct_2_review_under else None
    reason = f"{value:.0%} of the bigrams are distinct"
    return Metric(value, rules.distinct_2_min, value >= rules.distinct_2_min, reason, flag)


def _compute_max_run_length(tokens: list[str]) -> int:
    if not any(map(str.__eq__, tokens, tokens[1:], strict=False)):
        return min(1, len(tokens))
    return max(len(list(run)) for _, run in groupby(tokens))


def _compute_distinct_ratio(words: list[str]) -> float:
    return len(set(pairwise(words))) / (len(words) - 1) if len(words) > 1 else 1.0
