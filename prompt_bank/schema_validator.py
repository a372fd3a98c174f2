"""jsonschema's validators, with each keyword charged to a work budget and an explicit depth limit."""

from functools import cache
from itertools import islice
from typing import Any

import attrs
from jsonschema import ValidationError
from jsonschema.validators import extend, validator_for

from gate_core.recursion import reserve_frames
from prompt_bank.json_data import iter_leaves
from prompt_bank.schema_keywords import (
    CURRENT_BUDGET,
    KEYWORD_OVERRIDES,
    UNITS_PER_ITEM,
    UNITS_PER_STEP,
    Errors,
    Keyword,
    Subschema,
    Validator,
)
from prompt_bank.work_budget import UncheckableError, WorkBudget

MAX_KEYWORD_DEPTH = 512

_FRAMES_PER_KEYWORD = 8
_DEEPLY_READ_KEYWORDS = frozenset({"const", "dependencies", "dependentRequired", "enum"})
# jsonschema puts `repr` of the value into every error, also those that `anyOf` discards.
_OPAQUE_TYPES = {
    base: type(base.__name__, (base,), {"__repr__": lambda _: "..."}) for base in (dict, list, str, int)
}


def find_first_error(validator: Validator, value: object, budget: WorkBudget) -> ValidationError | None:
    """Raise `UncheckableError` if `budget` or `MAX_KEYWORD_DEPTH` does not suffice."""
    with CURRENT_BUDGET.set(budget), reserve_frames(MAX_KEYWORD_DEPTH * _FRAMES_PER_KEYWORD):
        return next(validator.iter_errors(make_opaque(value)), None)


def make_opaque(value: Any) -> Any:  # noqa: ANN401
    """Copy a JSON value into types whose `repr` takes constant time."""
    if isinstance(value, dict):
        value = {key: make_opaque(item) for key, item in value.items()}
    elif isinstance(value, list):
        value = [make_opaque(item) for item in value]
    return _OPAQUE_TYPES[type(value)](value) if type(value) in _OPAQUE_TYPES else value


@cache
def get_bounded_class(dialect: Validator) -> Validator:
    keywords = {
        name: _limit_keyword(name, KEYWORD_OVERRIDES.get(name, check))
        for name, check in dialect.VALIDATORS.items()
    }
    bounded_class = extend(dialect, keywords)  # type: ignore[no-untyped-call]
    names = {field.alias: field.name for field in attrs.fields(bounded_class) if field.init}

    def evolve(self: Validator, **changes: Subschema) -> Validator:
        """Replace the default, which reverts to the unbounded class at each subschema with a `$schema`."""
        arguments = {alias: getattr(self, name) for alias, name in names.items()} | changes
        schema = arguments["schema"]
        CURRENT_BUDGET.get().charge(UNITS_PER_STEP + 20 * _count_members(schema))
        return get_bounded_class(validator_for(schema, default=dialect))(**arguments)

    bounded_class.evolve = evolve
    return bounded_class


def _limit_keyword(name: str, check: Keyword) -> Keyword:
    def check_within_limits(
        validator: Validator, argument: Subschema, value: object, schema: Subschema
    ) -> Errors:
        budget = CURRENT_BUDGET.get()
        item_count = _count_members(argument)
        if name in _DEEPLY_READ_KEYWORDS:
            item_count = sum(len(path) for path, _ in iter_leaves(argument))
        value_length = len(value) if isinstance(value, str | list | dict) else 0
        budget.charge(UNITS_PER_STEP + UNITS_PER_ITEM * item_count + 20 * value_length)
        if name in ("anyOf", "oneOf"):  # A `false` branch creates an error without calling any keyword.
            budget.charge(2 * UNITS_PER_STEP * sum(branch is False for branch in argument))
        if budget.depth >= MAX_KEYWORD_DEPTH:
            raise UncheckableError(f"evaluation nests more than {MAX_KEYWORD_DEPTH} keywords")
        budget.depth += 1
        errors = list(islice(check(validator, argument, value, schema) or (), 1))
        budget.depth -= 1
        return errors

    return check_within_limits


def _count_members(value: object) -> int:
    return len(value) if isinstance(value, list | dict) else 0
