"""Confidence intervals clustered by family, because the cases of one family are correlated."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist, fmean

FamilyValue = tuple[str, float]
"""A family ID and an observed value."""

_Z_95 = NormalDist().inv_cdf(0.975)
# Above this, the t quantiles change negligibly.
_MAX_DEGREES_OF_FREEDOM = 200


@dataclass(frozen=True, slots=True)
class Interval:
    mean: float
    low: float
    high: float

    def clamp(self, limit: float) -> Interval:
        return Interval(self.mean, max(self.low, -limit), min(self.high, limit))


def compute_wilson_interval(observations: Sequence[FamilyValue], top: float = 1) -> Interval:
    """Return the 95% Wilson interval of the mean of values in [0, `top`]. Its width is nonzero at both bounds.

    It is conservative: it assumes maximum variance for the mean and perfect correlation within a family.
    """
    sizes = Counter(family for family, _ in observations)
    count = sizes.total() ** 2 / sum(size**2 for size in sizes.values())
    rate = min(fmean(value for _, value in observations) / top, 1)
    weight = _Z_95**2 / count
    centre = (rate + weight / 2) / (1 + weight)
    half_width = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return Interval(
        top * rate, top * max(min(centre - half_width, rate), 0), top * min(max(centre + half_width, rate), 1)
    )


@dataclass(frozen=True, slots=True)
class PairedMean:
    """The mean of paired differences, with its standard error across families."""

    mean: float
    standard_error: float
    family_count: int

    @classmethod
    def from_differences(
        cls, differences: Sequence[FamilyValue], min_spread: float, weights: Sequence[float] = ()
    ) -> PairedMean:
        """`min_spread` is a lower bound on the standard deviation, which a few families can underestimate."""
        weights = weights or [1] * len(differences)
        mean = fmean([value for _, value in differences], weights)
        residuals: dict[str, float] = defaultdict(float)
        for (family, value), weight in zip(differences, weights, strict=True):
            residuals[family] += weight * (value - mean)
        family_count = len(residuals)
        variance = sum(value**2 for value in residuals.values()) * family_count / max(family_count - 1, 1)
        return cls(
            mean, max(math.sqrt(variance) / sum(weights), min_spread / math.sqrt(family_count)), family_count
        )

    def compute_interval(self, tail: float = 0.025) -> Interval:
        """Return the interval with probability `tail` beyond each bound. It is unbounded for one family."""
        half_width = (
            self.standard_error * compute_t_quantile(1 - tail, self.family_count - 1)
            if self.family_count > 1
            else math.inf
        )
        return Interval(self.mean, self.mean - half_width, self.mean + half_width)


@cache
def compute_t_quantile(probability: float, degrees_of_freedom: int) -> float:
    """Return Student's t quantile for `probability` > 0.5, by bisection on the angle of the closed-form CDF."""
    degrees_of_freedom, low, high = min(degrees_of_freedom, _MAX_DEGREES_OF_FREEDOM), 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        mass = _compute_central_mass(angle, degrees_of_freedom)
        low, high = (angle, high) if mass < 2 * probability - 1 else (low, angle)
    return math.sqrt(degrees_of_freedom) * math.tan(high)


def _compute_central_mass(angle: float, degrees_of_freedom: int) -> float:
    is_odd = degrees_of_freedom % 2
    term, total = math.cos(angle) ** is_odd, 0.0
    for power in range(is_odd, degrees_of_freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total
