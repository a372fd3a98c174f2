"""Check the cases against a model's context length, and fit thresholds to a measured run."""

import math
from collections.abc import Sequence
from pathlib import Path

from gate_action.formats.policy import Policy
from gate_action.judge.quality_claim import NO_QUALITY_CLAIM
from gate_action.judge.regression import get_family_id
from gate_action.judge.statistics import Interval, compute_wilson_interval
from gate_action.judge.thresholds import (
    compute_mean_score,
    get_count_rules,
    get_result,
    group_by_area,
    iter_rate_rules,
)
from gate_action.judge.verdict import Outcome
from gate_action.pipeline.onboarding.scaffolding import format_toml_table
from gate_core.errors import UsageError
from native_crosscheck.decoding import DecodingRules
from native_crosscheck.slm import SlmError, read_slm
from prompt_bank.case import Case, Pool
from prompt_bank.public_bank import build_smoke_cases, draw_public_cases
from prompt_bank.seeds import convert_int_to_seed
lazy from native_crosscheck.weights_check import SlmReader, WeightsChecker

_RATE_KEYS = {
    "JSON is valid": "json_valid_rate",
    "reasoning is right": "reasoning_right_rate",
    "protected facts are kept": "protected_facts_rate",
}


def describe_context(model: Path, policy: Policy) -> str:
    try:
        slm = read_slm(model)
        count_tokens = WeightsChecker(SlmReader(slm), DecodingRules()).count_tokens
    except SlmError as error:
        raise UsageError("model_invalid", f"{model}: {error}") from None

    def format_overflow_count(cases: Sequence[Case]) -> str:
        overflow_count = sum(
            count_tokens(f"{case.prompt}\n{case.reference}".encode()) > slm.header.context for case in cases
        )
        return f"{overflow_count} of {len(cases)}"

    public_cases = list(draw_public_cases(convert_int_to_seed(0), policy.cases.get_counts(Pool.PUBLIC_DEV)))
    return (
        f"{slm.parameter_count:,} parameters, {slm.quantization}, a context of {slm.header.context:,} tokens; "
        f"{format_overflow_count(build_smoke_cases())} smoke and {format_overflow_count(public_cases)} public "
        "cases exceed it with their references, excluding the chat template"
    )


def propose_policy(outcomes: Sequence[Outcome], policy: Policy) -> str:
    """Return policy TOML with each threshold at the bound of its 95% interval, and no quality claim."""

    def compute_interval(values: Sequence[tuple[Outcome, float]], maximum: float = 1) -> Interval:
        family_values = [(get_family_id(outcome.slot.plaintext_case), value) for outcome, value in values]
        return compute_wilson_interval(family_values, maximum)

    def compute_minimum_score(group: Sequence[Outcome]) -> int:
        scores = [(outcome, get_result(outcome).score) for outcome in group]
        return math.floor(compute_interval(scores, 100).low)

    thresholds: dict[str, float] = {
        "overall": compute_minimum_score(outcomes),
        "each_area": min(map(compute_minimum_score, group_by_area(outcomes).values())),
    }
    for claim, _, values in iter_rate_rules(outcomes, policy.thresholds):
        thresholds[_RATE_KEYS[claim]] = math.floor(compute_interval(values).low * 100) / 100
    pool_size = sum(policy.cases.get_counts(Pool.SEALED).values()) * policy.cases.samples
    for key, (_, has_error) in get_count_rules(Pool.SEALED).items():
        errors = [(outcome, has_error(outcome)) for outcome in outcomes]
        thresholds[key] = math.ceil(compute_interval(errors).high * pool_size)
    mean_score = compute_mean_score(outcomes)
    names = {
        "version": f"{policy.version[:60]}+measured",
        "threshold_profile": f"measured_{mean_score:.0f}_{NO_QUALITY_CLAIM}",
    }
    return (
        f"# Fitted to {len(outcomes)} answers that scored {mean_score:.1f} of 100. Each threshold is the\n"
        "# lower end of a 95% interval, so a worse build can pass too. A pass makes no quality claim;\n"
        "# `run --baseline` tests whether a build is worse than another.\n"
        f"{format_toml_table('', names)}\n{format_toml_table('thresholds', thresholds)}"
    )
