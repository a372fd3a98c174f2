import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.prompt_bank.scoring.support import build_case, score_output

PROMPT = "Return only JSON with a note on the city."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}, "n": {"type": "integer"}}}
JSON_VALUES = st.recursive(
    st.booleans() | st.integers() | st.text(st.characters(categories=["L", "N", "P"])),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("abc"), inner, max_size=4),
    max_leaves=12,
)


def score_json(output, **expect):
    return score_output(build_case("json_generation", PROMPT, **expect), output)


def test_output_is_never_repaired():
    assert score_json('{"note":"red, ] blue"}', json_value={"note": "red, ] blue"}).score == 100
    assert "json_parse" in score_json('{"n":[4,5,]}', json_value={"n": [4, 5]}).fatal_flags


@pytest.mark.parametrize("schema", [None, {"type": "object"}])
def test_forbidden_word_fails_with_and_without_schema(schema):
    expect = {"json_schema": schema, "protected": ["Oslo"], "forbidden": ["Bergen"]}
    assert score_json('{"city":"Oslo"}', **expect).decision == "pass"
    assert score_json('{"city":"Oslo","alt":"Bergen"}', **expect).fatal_flags == ("forbidden",)
    assert score_json(r'{"city":"Oslo","alt":"\u0042ergen"}', **expect).fatal_flags == ("forbidden",)


@pytest.mark.parametrize(
    "output",
    [
        '```json\n{"n":1}\n```',
        'Sure: {"n":1}',
        '{"n":1} {"n":1}',
        '{"n":NaN}',
        '{"n":1,"n":1}',
        "{'n':1}",
        "[" * 60_000,
    ],
    ids=range(7),
)
def test_non_strict_json_fails_parsing(output):
    result = score_json(output, json_schema=SCHEMA, json_value={"n": 1})
    assert {"json_parse", "schema_valid", "json_value"} <= set(result.fatal_flags)
    assert result.score == 0


@pytest.mark.parametrize(
    ("schema", "output", "is_valid"),
    [
        (SCHEMA, '{"city":"Oslo","n":2}', True),
        (SCHEMA, '{"city":"Oslo","n":"2"}', False),
        (SCHEMA, '{"city":"Oslo","x":2}', False),
        ({**SCHEMA, "additionalProperties": True}, '{"city":"Oslo","x":2}', True),
        ({"items": SCHEMA}, '[{"city":"Oslo","x":2}]', False),
        ({"$defs": {"c": SCHEMA}, "items": {"$ref": "#/$defs/c"}}, '[{"city":"Oslo"}]', True),
        ({"$defs": {"c": SCHEMA}, "items": {"$ref": "#/$defs/c"}}, '[{"x":"Oslo"}]', False),
        ({"allOf": [SCHEMA, {"properties": {"x": {}}}]}, '{"city":"Oslo","x":2}', True),
        ({"type": "string", "format": "date"}, '"2027-02-30"', False),
        ({"$ref": "#"}, "1", False),
        ({"properties": {"a": {"$ref": "#"}}}, '{"a":' * 60 + "1" + "}" * 60, True),
        ({"anyOf": [{"type": "object"}, {"type": "null"}]}, '{"x":2}', True),
        ({"uniqueItems": True}, '[{"a":1},{"a":true}]', True),
        ({"uniqueItems": True}, '[{"a":1},{"a":1.0}]', False),
    ],
)
def test_schema_valid_metric_matches_expected_validity(schema, output, is_valid):
    assert score_json(output, json_schema=schema).metrics["schema_valid"].passed is is_valid


def test_remote_reference_is_rejected_and_never_fetched():
    requests = []

    class RecordingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/schema.json"
        with pytest.raises(ValidationError, match="external or unresolvable"):
            score_json("{}", json_schema={"properties": {"a": {"$ref": url}}})
        assert score_json('{"a":1}', json_schema={"$schema": url}).metrics["schema_valid"].passed
        server.shutdown()
    assert not requests


def test_values_under_wrong_keys_need_review():
    result = score_json('{"from":"Oslo","to":"Rome"}', json_value={"from": "Rome", "to": "Oslo"})
    assert (result.decision, result.fatal_flags) == ("needs_review", ())
    assert "misplaced_values" in result.review_flags
    assert result.score < 84


@pytest.mark.parametrize("output", ['{"n":true}', '{"n":"1"}', '{"n":2}', '{"n":[1]}', '{"n":1,"m":1}', "{}"])
def test_wrong_value_is_a_hard_failure(output):
    assert score_json(output, json_value={"n": 1}).fatal_flags == ("json_value",)


@pytest.mark.parametrize("output", ["{}", "[]", '{"city":""}', "null"])
def test_json_without_values_scores_zero(output):
    assert score_json(output).score == score_json(output, json_schema=SCHEMA).score == 0


@given(JSON_VALUES, st.sampled_from([None, 2]), st.booleans())
def test_whitespace_and_key_order_are_ignored(value, indent, ensure_ascii):
    output = json.dumps(value, indent=indent, sort_keys=True, ensure_ascii=ensure_ascii)
    assert score_json(f" {output}\n", json_value=value).score == 100


@pytest.mark.parametrize(
    ("pattern", "text", "is_valid"),
    [
        (r"^(\w+\s?)*$", "two words", True),
        (r"^(\w+\s?)*$", "a" * 100 + "!", False),  # 2^100 steps with backtracking
        (r"\d{3}", "room 101.", True),
        (r"^\d{3}$", "101\n", False),
        (r"^(?!x)\w+$", "yes", True),
        (r"^(?!x)\w+$", "xylem", False),
    ],
)
def test_pattern_matching_follows_json_schema_semantics(pattern, text, is_valid):
    result = score_json(json.dumps(text), json_schema={"pattern": pattern})
    assert result.metrics["schema_valid"].passed is is_valid


@pytest.mark.parametrize("pattern", ["a{99999999999999}", "(" * 3000 + ")" * 3000], ids=["count", "depth"])
def test_uncompilable_pattern_is_rejected(pattern):
    with pytest.raises(ValidationError, match="too complex"):
        score_json('"a"', json_schema={"pattern": pattern})
