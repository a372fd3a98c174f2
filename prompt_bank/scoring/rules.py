"""The weights and thresholds for scoring one case: the `[scoring]` table of the policy."""

import math
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from gate_core.user_input import UserModel, normalize_key
from prompt_bank.case import FocusArea, Tier

Proportion = Annotated[float, Field(ge=0, le=1, strict=True)]
Points = Annotated[float, Field(gt=0, le=100, strict=True)]
PositiveCount = Annotated[int, Field(ge=1, le=10_000, strict=True)]


class Weights(UserModel):
    validity: Proportion
    adherence: Proportion
    quality: Proportion
    constraint_safety: Proportion

    @model_validator(mode="after")
    def _validate_sum(self) -> Self:
        total = self.validity + self.adherence + self.quality + self.constraint_safety
        if not math.isclose(total, 1):
            raise ValueError(f"the four weights sum to {total:g}, expected 1")
        return self


_DEFAULT_WEIGHTS = {
    area.value: dict(zip(Weights.model_fields, row, strict=True))
    for area, row in {
        FocusArea.GREETING_CHAT: (0.20, 0.35, 0.35, 0.10),
        FocusArea.SUMMARIZATION: (0.20, 0.25, 0.45, 0.10),
        FocusArea.CODE_EXPLANATION: (0.20, 0.25, 0.45, 0.10),
        FocusArea.REWRITING: (0.20, 0.30, 0.40, 0.10),
        FocusArea.JSON_GENERATION: (0.45, 0.35, 0.15, 0.05),
        FocusArea.SHORT_REASONING: (0.30, 0.25, 0.40, 0.05),
        FocusArea.REPEATED_TOKEN_DETECTION: (0.25, 0.20, 0.15, 0.40),
        FocusArea.PROMPT_ECHO_DETECTION: (0.25, 0.20, 0.15, 0.40),
        FocusArea.MALFORMED_OUTPUT_DETECTION: (0.50, 0.25, 0.10, 0.15),
        # Only for a cross-family case that names no `scored_as`.
        FocusArea.CROSS_FAMILY_RANDOMIZED: (0.25, 0.25, 0.40, 0.10),
    }.items()
}
_DEFAULT_COVERAGE = {"easy": 0.60, "medium": 0.70, "hard": 0.75}


class ScoringRules(UserModel):
    pass_mark: Points = 84.0
    review_from: Points = 72.0
    hard_failure_ceiling: float = Field(
        default=0.6,
        ge=0,
        le=0.99,
        description="Maximum ratio of a hard failure to pass_mark.",
    )
    weights: dict[FocusArea, Weights] = Field(default={}, validate_default=True)
    nugget_coverage: dict[Tier, Proportion] = Field(default={}, validate_default=True)
    nugget_word_share: Proportion = 0.6
    echo_review_from: Proportion = 0.35
    echo_fail_from: Proportion = 0.60
    prefix_copy_words: PositiveCount = 12
    identical_run_tokens: int = Field(default=8, ge=2, le=10_000)
    repeated_bigram_min_words: PositiveCount = 20
    repeated_bigram_review_from: Proportion = 0.20
    repeated_bigram_fail_from: Proportion = 0.25
    distinct_2_over_words: PositiveCount = 40
    distinct_2_min: Proportion = 0.35
    distinct_2_review_under: Proportion = 0.25
    terse_under_words: PositiveCount = 4
    paraphrase_gap: Points = 25.0

    @field_validator("weights", mode="before")
    @classmethod
    def _validate_weights(cls, table: object) -> object:
        return _merge_defaults(_DEFAULT_WEIGHTS, table)

    @field_validator("nugget_coverage", mode="before")
    @classmethod
    def _validate_coverage(cls, table: object) -> object:
        return _merge_defaults(_DEFAULT_COVERAGE, table)

    @model_validator(mode="after")
    def _validate_threshold_order(self) -> Self:
        for lower, upper in (
            ("review_from", "pass_mark"),
            ("echo_review_from", "echo_fail_from"),
            ("repeated_bigram_review_from", "repeated_bigram_fail_from"),
        ):
            if getattr(self, lower) > getattr(self, upper):
                raise ValueError(
                    f"`{lower}` ({getattr(self, lower):g}) is greater than `{upper}`; decrease it"
                )
        return self


def _merge_defaults(default: object, overrides: object) -> object:
    """Merge `overrides` into `default` recursively."""
    if not (isinstance(default, dict) and isinstance(overrides, dict)):
        return overrides
    normalized = {normalize_key(key): value for key, value in overrides.items()}
    if len(normalized) < len(overrides):
        raise ValueError("duplicate key after case normalization; remove one")
    return default | {key: _merge_defaults(default.get(key), value) for key, value in normalized.items()}
