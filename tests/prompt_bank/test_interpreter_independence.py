"""Limits, cases and scores that the Python version, the stack depth or the environment must not change."""

import json
import os
import sys
import unicodedata

import pytest
from pydantic import JsonValue, RootModel

from gate_core.toml import MAX_TOML_DEPTH, parse_toml
from prompt_bank.json_data import parse_json
from prompt_bank.public_bank import parse_family, read_families
from prompt_bank.sandbox import MAX_TEMPLATE_DEPTH, MAX_VALUE_DEPTH, Sandbox, TemplateError, compile_template
from tests.support import raises_code, run_gate

Table = RootModel[dict[str, JsonValue]]
FAMILY = """\
id = "chain"
focus_area = "short_reasoning"
frames = ["What is {{ v0 }}?"]
reference = "{{ v0 }}"
expect.answer = "{{ v0 }}"
"""


def call_near_recursion_limit(function, frame_count=None):
    frame_count = sys.getrecursionlimit() - 200 if frame_count is None else frame_count
    return call_near_recursion_limit(function, frame_count - 1) if frame_count else function()


def render_template(text, **values):
    return Sandbox(b"seed").evaluate_template(compile_template(text), values)


def test_unicode_version_is_pinned_for_the_scorer_version():
    """Word splitting, case folding and NFKC read this database. A new one needs a new `SCORER_VERSION`."""
    assert unicodedata.unidata_version == "17.0.0"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[1, ]", "Expecting value at character 5"),
        ('{"a":1,\n}', "Expecting property name enclosed in double quotes at character 9"),
        ("[1 2]", "Expecting ',' delimiter at character 4"),
        ('{"a" 1}', "Expecting ':' delimiter at character 6"),
        ("1 2", "Extra data at character 3"),
        ('"a', "Unterminated string starting at character 1"),
        ('"\t"', "Invalid control character at character 2"),
        (r'"\q"', r"Invalid \escape at character 2"),
        (r'"\u12xy"', r"Invalid \uXXXX escape at character 3"),
    ],
)
def test_json_syntax_error_text_is_stable(text, reason):
    with pytest.raises(ValueError, match="at character") as raised:
        parse_json(text)
    assert str(raised.value) == reason


@pytest.mark.parametrize("setting", ["0", "640"])
def test_integer_digit_setting_does_not_change_a_score(setting):
    case = {"focus_area": "json_generation", "prompt": "Return JSON."}
    lines = "".join(json.dumps(case | {"output": "1" * length}) + "\n" for length in (4300, 4301))
    run = run_gate("score", "-", stdin=lines, env={"PYTHONINTMAXSTRDIGITS": setting})
    assert [json.loads(line)["metrics"]["json_parse"]["passed"] for line in run.stdout.splitlines()] == [
        True,
        False,
    ]


def test_sum_filter_adds_floats_in_order():
    assert render_template("{{ items | sum }}", items=[0.1, 0.2, 0.3]) == 0.1 + 0.2 + 0.3 != 0.6


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ("{a=", "}")])
def test_toml_is_rejected_only_over_the_depth_limit(opening, closing):
    def parse_nested(depth):
        return parse_toml(Table, f"a = {opening * (depth - 1)}1{closing * (depth - 1)}", "file.toml")

    assert call_near_recursion_limit(lambda: parse_nested(MAX_TOML_DEPTH)).root
    for depth in (MAX_TOML_DEPTH + 1, 50_000):
        with raises_code("nesting_too_deep"):
            parse_nested(depth)


def test_dotted_key_limit_covers_a_multiline_inline_table():
    assert parse_toml(Table, "a = { # TOML 1.1\n b.c = 1,\n}", "file.toml").root == {"a": {"b": {"c": 1}}}
    with raises_code("nesting_too_deep"):
        parse_toml(Table, "a = { # TOML 1.1\n" + "b." * 64 + "c = 1,\n}", "file.toml")


@pytest.mark.parametrize(
    "make_template",
    [
        lambda depth: "{{ " + "(" * depth + "n" + ")" * depth + " }}",
        lambda depth: "{{ n" + " | abs" * (depth - 3) + " }}",
        lambda depth: "{{ n" + " + 0" * (depth - 3) + " }}",
        lambda depth: "{% if n %}" * (depth - 3) + "1" + "{% endif %}" * (depth - 3),
    ],
)
def test_template_is_rejected_only_over_the_depth_limit(make_template):
    assert call_near_recursion_limit(lambda: render_template(make_template(MAX_TEMPLATE_DEPTH), n=1)) in (
        1,
        "1",
    )
    with pytest.raises(TemplateError, match="too complex"):
        compile_template(make_template(MAX_TEMPLATE_DEPTH + 1))


def test_value_is_rejected_only_over_the_depth_limit():
    value = json.loads("[" * MAX_VALUE_DEPTH + "]" * MAX_VALUE_DEPTH)
    assert render_template("{{ value }}", value=value) == value
    with pytest.raises(TemplateError, match="nested more than"):
        render_template("{{ [value] }}", value=value)


def test_longest_chain_of_derived_values_does_not_depend_on_the_stack():
    chain = "".join(f'derived.v{index} = "{{{{ v{index + 1} }}}}"\n' for index in range(99))
    text = f"{FAMILY}{chain}derived.v99 = 7\n"
    parse_family(text, "chain.toml")  # Resolves the lazy imports, which need additional stack frames.
    assert call_near_recursion_limit(lambda: parse_family(text, "chain.toml")).id == "chain"


def test_unreadable_family_directory_is_an_error(tmp_path):
    (tmp_path / "a.TOML").write_text(f"{FAMILY}derived.v0 = 7\n")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [family.id for family in read_families(tmp_path)] == ["chain"]
    # A path over PATH_MAX is unreadable for root too.
    descriptor = os.open(tmp_path, os.O_RDONLY)
    for _ in range(20):
        os.mkdir("d" * 250, dir_fd=descriptor)
        descriptor, parent = os.open("d" * 250, os.O_RDONLY, dir_fd=descriptor), descriptor
        os.close(parent)
    os.close(descriptor)
    with raises_code("file_unreadable"):
        read_families(tmp_path)
