"""The policy's `[replay]` table: the criteria for a replay to match the original run."""

from pydantic import Field

from gate_core.user_input import UserModel


class ReplayPolicy(UserModel):
    exact: bool = Field(
        default=True, description="False for a module whose arithmetic varies with the hardware."
    )
    max_distance: float = Field(
        default=2, ge=0, le=100, description="Maximum mean change in case score for a non-exact run."
    )
    confidence: float = Field(
        default=0.95,
        ge=0.5,
        lt=1,
        description="Confidence level; the upper bound must be below max-distance.",
    )
