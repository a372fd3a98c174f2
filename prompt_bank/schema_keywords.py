"""JSON Schema keywords whose default implementations use an unbounded regex engine or take quadratic time."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from jsonschema import ValidationError
from referencing.jsonschema import lookup_recursive_ref

from prompt_bank.json_data import iter_leaves
from prompt_bank.pattern_matching import match_pattern
from prompt_bank.work_budget import WorkBudget

# jsonschema creates its validator classes at run time.
type Validator = Any
type Subschema = Any
type Errors = Iterable[ValidationError]
type Keyword = Callable[[Validator, Any, Any, Subschema], Errors | None]

CURRENT_BUDGET = ContextVar[WorkBudget]("CURRENT_BUDGET")
UNITS_PER_ITEM = 400
UNITS_PER_STEP = 2000


def _matches_pattern(pattern: str, text: str) -> bool:
    return match_pattern(str(pattern), str(text), CURRENT_BUDGET.get())


def _check_pattern(_validator: Validator, pattern: str, value: object, _schema: Subschema) -> Errors:
    if isinstance(value, str) and not _matches_pattern(pattern, value):
        yield ValidationError("the string does not match `pattern`")


def _check_unique_items(_validator: Validator, enabled: object, value: object, _schema: Subschema) -> Errors:
    if enabled and isinstance(value, list):
        items = [frozenset(iter_leaves(item)) for item in value]
        CURRENT_BUDGET.get().charge(UNITS_PER_ITEM * sum(len(path) + 1 for item in items for path, _ in item))
        if len(set(items)) < len(items):
            yield ValidationError("duplicate item violates `uniqueItems`")


def _check_pattern_properties(
    validator: Validator, subschemas: dict[str, Subschema], value: object, _schema: Subschema
) -> Errors:
    if isinstance(value, dict):
        for pattern, subschema in subschemas.items():
            for key in value:
                if _matches_pattern(pattern, key):
                    yield from validator.descend(value[key], subschema, path=key)


def _check_additional_properties(
    validator: Validator, subschema: Subschema, value: object, schema: Subschema
) -> Errors:
    if isinstance(value, dict):
        for key in value:
            if _is_declared(key, schema):
                continue
            if subschema is False:
                yield ValidationError("undeclared key violates `additionalProperties`")
            else:
                yield from validator.descend(value[key], subschema, path=key)


def _check_unevaluated_properties(
    validator: Validator, subschema: Subschema, value: object, schema: Subschema
) -> Errors:
    if not isinstance(value, dict):
        return
    keys = list(value)
    for applied in _iter_applied_validators(validator, value):
        applied_schema = applied.schema
        if "additionalProperties" in applied_schema or (
            "unevaluatedProperties" in applied_schema and applied_schema is not schema
        ):
            return
        keys = [key for key in keys if not _is_declared(key, applied_schema)]
    if not all(_is_valid(validator, value[key], subschema) for key in keys):
        yield ValidationError("a key violates `unevaluatedProperties`")


def _check_unevaluated_items(
    validator: Validator, subschema: Subschema, value: object, schema: Subschema
) -> Errors:
    if not isinstance(value, list):
        return
    indexes = list(range(len(value)))
    for applied in _iter_applied_validators(validator, value):
        applied_schema = applied.schema
        # Before draft 2020-12, a list in `items` is the prefix, and `additionalItems` covers the rest.
        prefix, rest = ("items", "additionalItems")
        if not isinstance(applied_schema.get("items"), list):
            prefix, rest = ("prefixItems", "items")
        if rest in applied_schema or ("unevaluatedItems" in applied_schema and applied_schema is not schema):
            return
        prefix_length = len(applied_schema.get(prefix, ())) if prefix in applied.VALIDATORS else 0
        indexes = [index for index in indexes if index >= prefix_length]
        if "contains" in applied_schema:
            indexes = [
                index for index in indexes if not _is_valid(applied, value[index], applied_schema["contains"])
            ]
    if not all(_is_valid(validator, value[index], subschema) for index in indexes):
        yield ValidationError("an item violates `unevaluatedItems`")


def _is_declared(key: str, schema: Subschema) -> bool:
    return key in schema.get("properties", ()) or any(
        _matches_pattern(pattern, key) for pattern in schema.get("patternProperties", ())
    )


def _is_valid(validator: Validator, value: object, subschema: Subschema) -> bool:
    CURRENT_BUDGET.get().charge(UNITS_PER_STEP)
    return next(validator.descend(value, subschema), None) is None


def _iter_applied_validators(validator: Validator, value: dict[str, Any] | list[Any]) -> Iterator[Validator]:
    """Yield a validator for each subschema that applies to `value` itself, and so evaluates its members."""
    pending = [validator]
    while pending:
        current = pending.pop()
        if not isinstance(schema := current.schema, dict):
            continue
        dependents = schema.get("dependentSchemas", {}) if isinstance(value, dict) else {}
        CURRENT_BUDGET.get().charge(UNITS_PER_ITEM * (len(value) + len(dependents)))
        yield current
        branches = (branch for name in ("allOf", "anyOf", "oneOf") for branch in schema.get(name, ()))
        parts = [branch for branch in branches if _is_valid(current, value, branch)]
        parts += [dependents[key] for key in dependents if key in value]
        if "if" in schema:
            names = ("if", "then") if _is_valid(current, value, schema["if"]) else ("else",)
            parts += [schema[name] for name in names if name in schema]
        pending += [current.evolve(schema=part) for part in parts]
        pending += _resolve_references(current)


def _resolve_references(validator: Validator) -> Iterator[Validator]:
    CURRENT_BUDGET.get().charge(UNITS_PER_STEP)
    resolver = validator._resolver  # noqa: SLF001  # jsonschema has no public access to the current scope.
    for name in ("$ref", "$dynamicRef", "$recursiveRef"):
        if name in validator.schema and name in validator.VALIDATORS:
            reference = validator.schema[name]
            target = lookup_recursive_ref(resolver) if name == "$recursiveRef" else resolver.lookup(reference)
            yield validator.evolve(schema=target.contents, _resolver=target.resolver)


KEYWORD_OVERRIDES: dict[str, Keyword] = {
    "additionalProperties": _check_additional_properties,
    "pattern": _check_pattern,
    "patternProperties": _check_pattern_properties,
    "unevaluatedItems": _check_unevaluated_items,
    "unevaluatedProperties": _check_unevaluated_properties,
    "uniqueItems": _check_unique_items,
}
