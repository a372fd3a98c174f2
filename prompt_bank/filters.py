"""The locale-independent filters available to family templates."""

import json
import operator
from collections.abc import Callable
from datetime import date, timedelta
from functools import reduce
from typing import Any

MAX_VALUE_SIZE = 8000

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def _join_items(items: list[Any], separator: str = " ") -> str:
    if len(items) * len(separator) > MAX_VALUE_SIZE:
        raise OverflowError
    return separator.join(str(item) for item in items if item != "")


def _format_series(items: list[Any], conjunction: str = "and") -> str:
    *others, last = (item for item in items if item != "")
    return _join_items([_join_items(others, ", "), last], f" {conjunction} ")


def _sum_items(items: list[Any], /, start: Any = 0) -> Any:  # noqa: ANN401
    """Add `items` left to right. `sum` rounds floats differently across Python versions, changing cases."""
    if isinstance(start, str):
        raise TypeError
    return reduce(operator.add, items, start)


def _spell_number(number: int) -> str:
    if not 0 <= number < 100:
        return str(number)
    if number < 20:
        return _UNITS.split()[number]
    tens, units = divmod(number, 10)
    return _TENS.split()[tens - 2] + (f"-{_spell_number(units)}" if units else "")


def _format_month_day(day: str) -> str:
    parsed = date.fromisoformat(day)
    return f"{_MONTHS.split()[parsed.month - 1]} {parsed.day}"


def _infer_schema(value: object) -> dict[str, object]:
    """Return the strict JSON Schema of `value`. An array's item schema is inferred from its first item."""
    if isinstance(value, dict):
        return {
            "type": "object",
            "properties": {key: _infer_schema(item) for key, item in value.items()},
            "required": list(value),
            "additionalProperties": False,
        }
    if isinstance(value, list):
        return {"type": "array", "items": _infer_schema(value[0])}
    return {"type": _JSON_TYPES[type(value)]}


FILTERS: dict[str, Callable[..., Any]] = {
    "upper": str.upper,
    "lower": str.lower,
    "capital": lambda text: text[:1].upper() + text[1:],
    "a": lambda text: f"{'an' if text[0].lower() in 'aeiou' else 'a'} {text}",
    "split": str.split,
    "string": str,
    "json": lambda value: json.dumps(value, ensure_ascii=False),
    "schema": _infer_schema,
    "abs": abs,
    "spelled": _spell_number,
    "thousands": lambda number: f"{number:,}",
    "clock": lambda minutes: f"{minutes // 60 % 24:02}:{minutes % 60:02}",
    "date": lambda day: f"{_format_month_day(day)}, {date.fromisoformat(day).year}",
    "month_day": _format_month_day,
    "weekday": lambda day: _WEEKDAYS.split()[date.fromisoformat(day).weekday()],
    "plus_days": lambda day, days: (date.fromisoformat(day) + timedelta(days)).isoformat(),
    "length": len,
    "sum": _sum_items,
    "min": min,
    "max": max,
    "sort": sorted,
    "index": lambda items, item: items.index(item),
    "pluck": lambda tables, key: [table[key] for table in tables],
    "join": _join_items,
    "series": _format_series,
}
