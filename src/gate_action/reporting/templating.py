"""Creates the Jinja environment and the filters that the templates share."""

import math
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gate_action.judge.statistics import Interval

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


def create_environment(*, autoescape: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=autoescape,  # noqa: S701
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (format_score, format_interval, format_signed, format_signed_interval)
    environment.filters |= {function.__name__: function for function in filters}
    return environment


def format_score(score: float, *, round_down: bool = True) -> str:
    """With `round_down`, a score below a threshold is never displayed as equal to it."""
    return f"{math.floor(round(score * 10, 9)) / 10 if round_down else score:.1f}"


def format_interval(interval: Interval, scale: int = 1) -> str:
    low, high = (round(scale * bound, 9) for bound in (interval.low, interval.high))
    return f"{math.floor(low)} to {math.ceil(high)}"


def format_signed(change: float, digits: int = 1) -> str:
    return f"{change:+z.{digits}f}"


def format_signed_interval(interval: Interval, digits: int) -> str:
    if math.isinf(interval.high):
        return "one family: no interval"
    return f"{format_signed(interval.low, digits)} to {format_signed(interval.high, digits)}"
