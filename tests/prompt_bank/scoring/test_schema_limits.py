"""Any schema gives a result within a fixed amount of work, and an unfinished check is never a pass."""

import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from prompt_bank import json_schema
from prompt_bank.json_schema import UNCHECKABLE, read_schema
from prompt_bank.pattern_matching import MAX_GROUP_DEPTH, match_pattern
from prompt_bank.work_budget import UncheckableError, WorkBudget
from tests.support import run_gate

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
EXPONENTIAL = r"^(a+)+\1$"
NEAR_MATCH = "a" * 60 + "!"
PASSWORD = r"^(?=.*\d)(?=.*[a-z]).{8,}$"  # noqa: S105


def make_branching_schema(make_level, leaf, **keywords):
    levels = {f"d{depth}": make_level(f"#/$defs/d{depth + 1}") for depth in range(40)}
    return {**keywords, "$defs": levels | {"d40": leaf}, "$ref": "#/$defs/d0"}


def nest_in_lists(depth):
    return json.loads("[" * depth + "]" * depth)


UNBOUNDED = {
    "pattern": ({"pattern": EXPONENTIAL}, NEAR_MATCH),
    "not": ({"not": {"pattern": EXPONENTIAL}}, NEAR_MATCH),
    "if": ({"if": {"pattern": EXPONENTIAL}, "then": False}, NEAR_MATCH),
    "patternProperties": ({"patternProperties": {EXPONENTIAL: False}}, {NEAR_MATCH: 1}),
    "additionalProperties": (
        {"additionalProperties": {}, "patternProperties": {EXPONENTIAL: {}}},
        {NEAR_MATCH: 1},
    ),
    "unevaluatedProperties": (
        {"unevaluatedProperties": {}, "patternProperties": {EXPONENTIAL: {}}},
        {NEAR_MATCH: 1},
    ),
    "propertyNames": ({"propertyNames": {"pattern": EXPONENTIAL}}, {NEAR_MATCH: 1}),
    "root $schema": ({"$schema": DRAFT_7, "items": {"$ref": "#"}, "pattern": EXPONENTIAL}, [NEAR_MATCH]),
    "nested $schema": ({"items": {"$schema": DRAFT_7, "pattern": EXPONENTIAL}}, [NEAR_MATCH]),
    "nested look-ahead": ({"pattern": "^(?:(?=(?:(?=.*x).)*+).)*$"}, "a" * 20_000 + "x"),
    "empty repeats": ({"pattern": r"(?:(?:(?:(?=a)b?){999}){999}){999}"}, "a"),
    "large automaton": ({"pattern": "a[ab]{9000}c"}, "ab" * 60_000),
    "allOf": (make_branching_schema(lambda target: {"allOf": [{"$ref": target}] * 2}, True), 1),
    "anyOf": (make_branching_schema(lambda target: {"anyOf": [{"$ref": target}] * 2}, False), [0] * 30_000),
    "false branches": ({"items": {"not": {"anyOf": [False] * 100}}}, [1] * 1000),
    "oneOf": ({"oneOf": [{"items": {"$ref": "#"}}] * 2}, nest_in_lists(60)),
    "unevaluatedItems": (
        make_branching_schema(
            lambda target: {"$ref": target, "$dynamicRef": target}, {}, unevaluatedItems={}
        ),
        [1],
    ),
    "uniqueItems": ({"allOf": [{"uniqueItems": True}] * 500}, [{"a": index} for index in range(5000)]),
    "reference cycle": ({"not": {"$ref": "#"}}, 1),
    "reference to a non-schema": ({"not": {"$ref": "#/other"}, "other": {"allOf": 1}}, 1),
    "unpaired surrogate": ({"not": {"pattern": "a"}}, "a\ud800"),
    "unsupported syntax": ({"not": {"pattern": r"(?a)\w"}}, "a"),
}


@pytest.mark.parametrize("name", UNBOUNDED)
def test_unbounded_schema_loads_and_is_reported_as_uncheckable(name, monkeypatch):
    monkeypatch.setattr(json_schema, "WorkBudget", lambda units=20_000_000: WorkBudget(units))
    schema, value = UNBOUNDED[name]
    assert read_schema(schema).find_error(value).startswith(UNCHECKABLE)


@pytest.mark.parametrize("pattern", ["^(?=a)(a+)+$", EXPONENTIAL])
def test_score_fails_a_near_match_of_an_exponential_pattern(pattern):
    case = {
        "focus_area": "json_generation",
        "prompt": "Return a JSON string.",
        "expect": {"json_schema": {"pattern": pattern}},
        "output": json.dumps(NEAR_MATCH),
    }
    result = json.loads(run_gate("score", "-", stdin=json.dumps(case)).stdout)
    assert (result["decision"], "schema_valid" in result["fatal_flags"]) == ("fail", True)


def test_large_valid_answer_is_within_the_budget():
    row = {"properties": {"id": {"type": "integer"}, "name": {"type": "string", "pattern": r"^(?!x)\w+$"}}}
    schema = {"type": "array", "uniqueItems": True, "items": {"$ref": "#/$defs/row"}, "$defs": {"row": row}}
    assert read_schema(schema).find_error([{"id": index, "name": "abc"} for index in range(3000)]) is None


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (PASSWORD, "secret123", "secretive"),
        pytest.param(PASSWORD, "a" * 130_000 + "1", "a" * 130_000, id="long"),
        pytest.param(r"^((?!foo).)*$", "fo" * 2000, "fo" * 2000 + "o", id="tempered"),
        (r"(?<![0-9])7", "a7", "17"),
        (r"^(\w)\1$", "aa", "ab"),
        (r"^(?P<quote>['*]).*(?P=quote)\Z", "*a*", "*a'"),
        (r"^\w{1,255}$", "é" * 255, "é" * 256),
        (r"^(?!-)(\w{1,63}\.){1,127}\w{2,63}$", "a.b.org", "-a.org"),
        (r"^(?=.)[[&&]\<\141$", "&<a", "&a"),
        ("(?x) ^(?=a) a [ #] # a comment (\n b", "a b", "ab"),
    ],
)
def test_common_pattern_matches_like_python_re(pattern, matching, other):
    assert match_pattern(pattern, matching, WorkBudget())
    assert not match_pattern(pattern, other, WorkBudget())


def test_end_anchor_rejects_a_final_newline_in_both_engines():
    assert not any(match_pattern(pattern, "a\n", WorkBudget()) for pattern in ("^a$", "^(?=a)a$"))


def test_cached_compilation_is_charged_the_same_units():
    budgets = [WorkBudget(), WorkBudget()]
    assert not any(match_pattern(r"^(b+)+\1$", "b" * 10 + "!", budget) for budget in budgets)
    assert budgets[0] == budgets[1]
    with pytest.raises(UncheckableError):
        match_pattern(r"^(b+)+\1$", "b" * 10 + "!", WorkBudget(1000))


def test_depth_limits_do_not_depend_on_the_callers_stack():
    def check_deep_schemas(frame_count):
        if frame_count:
            return check_deep_schemas(frame_count - 1)
        recursive = {"anyOf": [{"type": "null"}, {"allOf": [{"items": {"$ref": "#"}}]}]}
        read_schema({"pattern": "(" * MAX_GROUP_DEPTH + ")" * MAX_GROUP_DEPTH})
        return read_schema(recursive).find_error(nest_in_lists(64))

    assert check_deep_schemas(sys.getrecursionlimit() - 300) is None
    with pytest.raises(ValueError, match="too complex"):
        read_schema({"pattern": "(" * (MAX_GROUP_DEPTH + 1) + ")" * (MAX_GROUP_DEPTH + 1)})


PATTERNS = st.recursive(
    st.sampled_from(["a", "b", ".", r"\d", "[^a]", "a*", "b+?", r"\w{1,2}"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["{}{}", "(?:{}|{})", "({}{})+", "(?={}){}", "(?!{}){}"]), inner, inner
    ),
    max_leaves=6,
)


@given(PATTERNS, st.text("ab1", max_size=8))
def test_matching_agrees_with_python_re(pattern, text):
    assert match_pattern(f"^{pattern}$", text, WorkBudget()) == bool(re.search(f"^{pattern}$", text))


APPLICATORS = [
    {"patternProperties": {"^(?!a)": {"type": "integer"}}},
    {"properties": {"a": True}, "prefixItems": [True]},
    {"anyOf": [{"properties": {"b": {"type": "string"}}}, {"prefixItems": [{"type": "string"}]}]},
    {"if": {"required": ["a"]}, "then": {"properties": {"b": True}}, "else": {"properties": {"c": True}}},
    {"dependentSchemas": {"a": {"additionalProperties": True}}},
    {"allOf": [{"unevaluatedProperties": {"type": "integer"}, "unevaluatedItems": {"type": "integer"}}]},
    {"$ref": "#/$defs/part", "$defs": {"part": {"properties": {"c": True}, "contains": {"type": "string"}}}},
]
SCALARS = st.sampled_from([1, "x"])


@given(
    st.lists(st.sampled_from(APPLICATORS), max_size=3),
    st.dictionaries(st.sampled_from("abc"), SCALARS) | st.lists(SCALARS, max_size=3),
)
def test_unevaluated_keywords_agree_with_jsonschema(applicators, value):
    schema = {"unevaluatedProperties": False, "unevaluatedItems": False}
    schema |= {key: item for applicator in applicators for key, item in applicator.items()}
    assert (read_schema(schema).find_error(value) is None) == Draft202012Validator(schema).is_valid(value)
