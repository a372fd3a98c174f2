"""Metrics for JSON answers. The output is parsed as is and never repaired."""

from collections import Counter

from pydantic import JsonValue

from prompt_bank.case import Expect
from prompt_bank.json_data import iter_leaves, parse_json
from prompt_bank.scoring.result import Metric, make_fail_metric, make_pass_metric
from prompt_bank.scoring.text import Text
lazy from prompt_bank.json_schema import read_schema

MISPLACED_VALUES = "misplaced_values"


def measure_json(expect: Expect, output: str) -> tuple[dict[str, Metric], JsonValue]:
    try:
        output.encode()
        value = parse_json(output.strip(" \t\r\n"))
    except ValueError as error:
        cause = "invalid UTF-8" if isinstance(error, UnicodeError) else error
        metrics = {"json_parse": make_fail_metric(f"not one JSON value: {cause}")}
        if expect.json_schema is not None:
            metrics["schema_valid"] = make_fail_metric("not JSON")
        if expect.json_value is not None:
            metrics["json_value"] = Metric(0.0, 1.0, passed=False, reason="not JSON")
        return metrics, None
    metrics = {"json_parse": make_pass_metric("one JSON value")}
    if expect.json_schema is not None:
        metrics["schema_valid"] = _check_schema(expect.json_schema, value)
    if expect.json_value is not None:
        metrics["json_value"] = _compare_json_values(expect.json_value, value)
    return metrics, value


def extract_json_text(value: JsonValue, *, with_keys: bool) -> Text:
    """Return the decoded leaf values of `value`, one per line, and its keys if `with_keys`."""
    lines = []
    for path, (is_bool, leaf) in iter_leaves(value):
        if with_keys:
            lines += [key for key in path if isinstance(key, str)]
        if leaf is not None and not isinstance(leaf, tuple):
            lines.append(str(leaf).lower() if is_bool else str(leaf))
    return Text(" .\n".join(dict.fromkeys(lines)))


def _check_schema(schema: dict[str, JsonValue], value: JsonValue) -> Metric:
    error = read_schema(schema).find_error(value)
    return make_fail_metric(error) if error else make_pass_metric("valid against the schema")


def _compare_json_values(expected: JsonValue, value: JsonValue) -> Metric:
    expected_leaves, actual_leaves = dict(iter_leaves(expected)), dict(iter_leaves(value))
    match_count = sum(actual_leaves.get(path) == leaf for path, leaf in expected_leaves.items())
    total = len(expected_leaves.keys() | actual_leaves.keys())
    ratio = round(match_count / total, 4)
    is_misplaced = match_count < total and expected_leaves.keys() == actual_leaves.keys()
    if is_misplaced and Counter(expected_leaves.values()) == Counter(actual_leaves.values()):
        reason = f"{total - match_count} values are under the wrong keys"
        return Metric(ratio, 1.0, passed=False, reason=reason, review_flag=MISPLACED_VALUES)
    return Metric(ratio, 1.0, match_count == total, f"{match_count} of {total} values match")
