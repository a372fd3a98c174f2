"""Matches the regular expressions of a JSON Schema within a work budget."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate

import pydantic_core
lazy import jsonschema_rs

from prompt_bank.pattern_syntax import estimate_cost, tokenize_pattern, translate_pattern
from prompt_bank.work_budget import UncheckableError, WorkBudget

MAX_GROUP_DEPTH = 500

_DEPTH_CHANGE = {"group": 1, "lookaround": 1, "close": -1}
_FIRST_BACKTRACK_LIMIT = 16
_UNITS_PER_TOKEN = 50
_UNITS_PER_COMPILED_STATE = 60_000
# The engines reject an automaton of more than about this many Unicode classes.
_MAX_EXPANDED_STATES = 256


def validate_pattern(pattern: object) -> bool:
    """Raise `re.PatternError` for bad syntax, and `OverflowError` for a pattern that is over a limit."""
    if isinstance(pattern, str):
        depths = accumulate(_DEPTH_CHANGE.get(token.kind, 0) for token in tokenize_pattern(pattern))
        if max(depths, default=0) > MAX_GROUP_DEPTH:
            raise OverflowError
        try:
            re.compile(pattern)
        except ValueError:  # A repeat count with too many digits to convert.
            raise OverflowError from None
    return True


def match_pattern(pattern: str, text: str, budget: WorkBudget) -> bool:
    """Return whether `pattern` occurs in `text`. Per JSON Schema, `$` does not match before a final newline."""
    token_count = len(tokenize_pattern(pattern))
    budget.charge(_UNITS_PER_TOKEN * (token_count + 1))
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UncheckableError("a string contains an unpaired surrogate") from None
    cost = estimate_cost(pattern, len(text))
    state_count = estimate_cost(pattern, _MAX_EXPANDED_STATES).state_count
    compile_units = _UNITS_PER_COMPILED_STATE * min(state_count, _MAX_EXPANDED_STATES + 16 * token_count)
    budget.charge_once(pattern, compile_units)
    if matcher := _compile_linear(pattern):
        budget.charge(len(text) * (cost.state_count + 1))
        return matcher(text)
    # The engine does not report its backtrack count, so the limit grows and each attempt is charged in full.
    backtrack_limit, attempt_units = _FIRST_BACKTRACK_LIMIT, cost.forward_units + _UNITS_PER_TOKEN
    while True:
        budget.charge_once((pattern, backtrack_limit), compile_units)
        budget.charge(backtrack_limit * attempt_units)
        if (is_match := _match_backtracking(pattern, text, backtrack_limit)) is not None:
            return is_match
        backtrack_limit *= 2


@lru_cache(maxsize=512)
def _compile_linear(pattern: str) -> Callable[[str], bool] | None:
    """Compile with Rust's linear-time `regex`, or return `None`: it lacks look-around and back-references."""
    try:
        schema = pydantic_core.core_schema.str_schema(pattern=pattern)
        return pydantic_core.SchemaValidator(schema).isinstance_python
    except pydantic_core.SchemaError:
        return None


def _match_backtracking(pattern: str, text: str, backtrack_limit: int) -> bool | None:
    """Return `None` if the match needs more than `backtrack_limit` backtracks."""
    try:
        _compile_backtracking(pattern, backtrack_limit).validate(text)
    except jsonschema_rs.ValidationError as error:
        return False if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Pattern) else None
    return True


@lru_cache(maxsize=512)
def _compile_backtracking(pattern: str, backtrack_limit: int) -> jsonschema_rs.Draft202012Validator:
    """Compile with fancy-regex, which has a backtrack limit. jsonschema-rs serves only as its binding."""
    options = jsonschema_rs.FancyRegexOptions(backtrack_limit=backtrack_limit, syntax="engine")
    for loop_counted_repeats in (False, True):
        translated = translate_pattern(pattern, loop_counted_repeats=loop_counted_repeats)
        with suppress(jsonschema_rs.ValidationError):
            return jsonschema_rs.Draft202012Validator({"pattern": translated}, pattern_options=options)
    raise UncheckableError("a pattern uses syntax that is not supported")
