"""JSON Schema validation that never accesses the network and rejects undeclared keys."""

import difflib
import json
import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import UnknownType
from jsonschema.validators import validator_for
from pydantic import JsonValue
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from prompt_bank.json_data import parse_json
from prompt_bank.pattern_matching import validate_pattern
from prompt_bank.schema_keywords import UNITS_PER_ITEM
from prompt_bank.schema_validator import find_first_error, get_bounded_class, make_opaque
from prompt_bank.work_budget import UncheckableError, WorkBudget

UNCHECKABLE = "the schema cannot be evaluated on this value"

_Table = dict[str, Any]

_OTHER_KEYWORDS = frozenset(
    {"$defs", "$id", "$schema", "default", "definitions", "description", "example", "examples", "id", "title"}
    | {"else", "then", "maxContains", "minContains", "exclusiveMaximum", "exclusiveMinimum"}
)
_EXTRA_PROPERTY_KEYWORDS = ("additionalProperties", "patternProperties", "unevaluatedProperties")
# These formats need no optional package, so the result is the same on every machine.
_FORMATS = FormatChecker(["date", "email", "uuid"])
_META_SCHEMA_FORMATS = FormatChecker([])
_META_SCHEMA_FORMATS.checks("regex", raises=re.PatternError)(validate_pattern)
# A number can overflow, and a `$ref` can lead to a part of the schema that the meta-schema does not cover.
_EVALUATION_ERRORS = (
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(UnknownType, Unresolvable),
)


class Schema:
    def __init__(self, schema: Any) -> None:  # noqa: ANN401
        dialect = validator_for({"$schema": str(schema.get("$schema"))}, default=Draft202012Validator)
        self._keywords = _OTHER_KEYWORDS | set(dialect.VALIDATORS)
        bounded_class = get_bounded_class(dialect)
        meta_validator = bounded_class(dialect.META_SCHEMA, format_checker=_META_SCHEMA_FORMATS)
        try:
            # This takes linear time, and a finite budget could prevent a stored case from loading.
            error = find_first_error(meta_validator, schema, WorkBudget(math.inf))
        except OverflowError, UncheckableError:
            raise ValueError("the schema or one of its patterns is too complex; simplify it") from None
        if error:
            # The other path components are case text, which may be secret.
            keyword = next((key for key in reversed(error.path) if key in self._keywords), "keywords")
            raise ValueError(f"not a valid JSON Schema; correct its `{keyword}`")
        self._root = make_opaque(schema)
        dialect_id = dialect.META_SCHEMA.get("$id") or dialect.META_SCHEMA["id"]
        resource = specification_with(dialect_id).create_resource(self._root)
        self._reference_targets: dict[int, object] = {}
        # This registry fetches nothing. Without `crawl`, each lookup of an anchor would walk the whole schema.
        registry: Registry[Any] = Registry().with_resource(resource.id() or "", resource)
        with suppress(*_EVALUATION_ERRORS):
            registry = registry.crawl()
        self._check_resource(resource, registry.resolver_with_root(resource))
        self._validator = bounded_class(self._root, registry=registry, format_checker=_FORMATS)

    def find_error(self, value: JsonValue) -> str | None:
        """Return why `value` is invalid or uncheckable, without quoting it, or `None` if it is valid."""
        budget = WorkBudget()
        try:
            if error := find_first_error(self._validator, value, budget):
                return f"violates the schema's `{error.validator}` keyword"
            has_extra_key = self._has_extra_key(value, [self._root], budget)
        except UncheckableError as cause:
            return f"{UNCHECKABLE}: {cause}; simplify the schema"
        except _EVALUATION_ERRORS:
            return UNCHECKABLE
        return "has a key that the schema does not declare" if has_extra_key else None

    def _check_resource(self, resource: Resource[Any], resolver: Any) -> None:  # noqa: ANN401
        """Reject a misspelled keyword, which would validate nothing, and a non-local or dangling reference."""
        schema = resource.contents
        if not isinstance(schema, dict):
            return
        for key in sorted(schema.keys() - self._keywords):
            if matches := difflib.get_close_matches(key, self._keywords, n=1, cutoff=0.8):
                raise ValueError(f"unknown schema keyword; did you mean `{matches[0]}`?")
        for reference in [schema[key] for key in ("$dynamicRef", "$ref") if key in schema]:
            try:
                target = resolver.lookup(reference).contents
            except Unresolvable, ValueError, TypeError:
                target = None
            if not isinstance(target, dict | bool):
                raise ValueError("a `$ref` is external or unresolvable; point it into `$defs`")  # noqa: TRY004
            self._reference_targets[id(schema)] = target
        for part in resource.subresources():
            self._check_resource(part, resolver.in_subresource(part))

    def _has_extra_key(self, value: JsonValue, schemas: list[Any], budget: WorkBudget) -> bool:
        """Detect an undeclared key. `unevaluatedProperties` would take time exponential in the nesting depth."""
        if not isinstance(value, dict | list) or not (parts := self._collect_subschemas(schemas, budget)):
            return False
        budget.charge(UNITS_PER_ITEM * len(parts) * len(value))
        if isinstance(value, list):
            return any(
                self._has_extra_key(item, [_get_item_schema(part, index) for part in parts], budget)
                for index, item in enumerate(value)
            )
        declarations = [part.get(name, ()) for part in parts for name in ("properties", "required")]
        budget.charge(10 * sum(map(len, declarations)))
        declared_keys = {key for keys in declarations for key in keys}
        is_open = any(keyword in part for part in parts for keyword in _EXTRA_PROPERTY_KEYWORDS)
        if not is_open and any("properties" in part for part in parts) and value.keys() - declared_keys:
            return True
        return any(
            self._has_extra_key(
                item,
                [part.get("properties", {}).get(key, part.get("additionalProperties")) for part in parts],
                budget,
            )
            for key, item in value.items()
        )

    def _collect_subschemas(self, schemas: list[Any], budget: WorkBudget) -> list[_Table]:
        """Return `schemas` and every subschema that they apply to the same value."""
        visited: dict[int, _Table] = {}
        while schemas:
            budget.charge(UNITS_PER_ITEM)
            schema = schemas.pop()
            if isinstance(schema, dict) and id(schema) not in visited:
                visited[id(schema)] = schema
                schemas += [self._reference_targets.get(id(schema)), schema.get("then"), schema.get("else")]
                schemas += [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, ())]
        return list(visited.values())


def read_schema(schema: dict[str, JsonValue]) -> Schema:
    """Return the cached `Schema` for `schema`, or raise `ValueError` if it is invalid."""
    return _parse_schema(json.dumps(schema))


@lru_cache(maxsize=512)
def _parse_schema(text: str) -> Schema:
    return Schema(parse_json(text))


def _get_item_schema(schema: _Table, index: int) -> object:
    prefix = schema.get("prefixItems", ())
    return prefix[index] if index < len(prefix) else schema.get("items")
