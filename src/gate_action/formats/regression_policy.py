"""The policy's `[regression]` table: the tolerated regression relative to the baseline."""

from pydantic import Field

from gate_core.user_input import UserModel


class RegressionPolicy(UserModel):
    score_margin: float = Field(
        default=2, ge=0, le=100, description="Tolerated decrease in score, in points."
    )
    bits_margin: float = Field(
        default=0.01, ge=0, description="Tolerated increase in reference bits per byte."
    )
    false_positive_rate: float = Field(
        alias="false_alarm_rate",
        default=0.01,
        gt=0,
        le=0.2,
        description="Probability that an equivalent model fails.",
    )
    require_baseline: bool = Field(
        default=True, description="If false, a base whose model or module is `generated` is not compared."
    )
