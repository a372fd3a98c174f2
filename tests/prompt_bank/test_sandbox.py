import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompt_bank.filters import FILTERS
from prompt_bank.sandbox import Sandbox, TemplateError, compile_template

VALUES = {
    "n": 42,
    "result": 1,
    "word": "orange",
    "day": "2028-02-28",
    "items": [3, 1, 2],
    "row": {"keys": "k", "n": 1},
    "long": "x " * 2500,
}


def render_template(text):
    return Sandbox(b"seed").evaluate_template(compile_template(text), VALUES)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ n }}", 42),
        ("{{ n }}.", "42."),
        ("{{ result + 1 }}", 2),
        ("{{ items[:2] + [n // 5, n % 5, -n] }}", [3, 1, 8, 2, -42]),
        ("{{ row.keys }}", "k"),
        ("{{ 'a' if n < 0 }}", ""),
        ("{% if n > 1 and 'r' in word %}yes{% else %}no{% endif %}", "yes"),
        ("{{ word | a | capital }} and {{ 'kite' | a | upper }}", "An orange and A KITE"),
        ("{{ items | sort | series }}; {{ ['a', '', 'b'] | series('or') }}", "1, 2 and 3; a or b"),
        ("{{ [word] | series }}", "orange"),
        ("{{ n | spelled }}", "forty-two"),
        ("{{ 19 | spelled }} {{ 90 | spelled }} {{ 100 | spelled }}", "nineteen ninety 100"),
        ("{{ 1234567 | thousands }} {{ 545 | clock }}", "1,234,567 09:05"),
        ("{{ day | plus_days(1) | date }}, {{ day | weekday }}", "February 29, 2028, Monday"),
        ("{{ [row, row] | pluck('n') | sum }}", 2),
        ("{{ items | index(items | min) }}", 1),
        ("{{ items | shuffle | sort }}", [1, 2, 3]),
        ("{{ row | json }}", '{"keys": "k", "n": 1}'),
        (
            "{{ [[true]] | schema }}",
            {"type": "array", "items": {"type": "array", "items": {"type": "boolean"}}},
        ),
    ],
)
def test_template_evaluates_to_expected_value(template, expected):
    assert render_template(template) == expected


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% for i in items %}x{% endfor %}", "`For` is not allowed"),
        ("{% set a = 1 %}", "`Assign` is not allowed"),
        ("{% include 'other' %}", "`Include` is not allowed"),
        ("{{ word.upper() }}", "`Call` is not allowed"),
        ("{{ 9 ** 9 ** 9 }}", "`Pow` is not allowed"),
        ("{{ word.__class__ }}", "invalid operand type"),
        ("{{ word | center(999999999) }}", "unknown filter `center`"),
        ("{{ word * 999999999999 }}", "requires numeric operands"),
        ("{{ '%999999999s' % word }}", "requires numeric operands"),
        ("{{ 999999999 * 999999999 }}", "more than 15 digits"),
        ("{{ long ~ long }}", "larger than the limit"),
        ("{{ long[:2000] | split | join(long[:2000]) }}", "larger than the limit"),
        pytest.param("{{ long | length }}" * 300, "one case processes over", id="work"),
        pytest.param("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "too complex", id="depth"),
        pytest.param("{{ n }}" * 2000, "larger than the limit", id="length"),
        ("{{ n // 0 }}", "division by zero"),
        ("{{ row.missing }}", "key or index not found"),
        ("{{ items[9] }}", "key or index not found"),
        ("{{ '\\ud800' }}", "invalid operand type"),
        ("all of {{ items }}", "cannot interpolate a list or table"),
        ("fine\n{{ n", "syntax error in line 2"),
    ],
)
def test_invalid_template_raises_template_error(template, message):
    with pytest.raises(TemplateError, match=message):
        render_template(template)


OPERANDS = st.sampled_from([*VALUES, "0", "-1", "1.5", "none", "[]", "''", "{}", "99999999999999"])


@given(OPERANDS, st.sampled_from([*FILTERS, "shuffle"]), st.lists(OPERANDS, max_size=2))
def test_any_filter_call_returns_bounded_value_or_raises_template_error(operand, name, arguments):
    with contextlib.suppress(TemplateError):
        assert len(str(render_template(f"{{{{ {operand} | {name}({', '.join(arguments)}) }}}}"))) < 20_000
