import re
from pathlib import Path

import pytest

from prompt_bank.case import Expect, FocusArea, Pool, Tier
from prompt_bank.family import ExpectTemplates
from prompt_bank.public_bank import draw_cases, parse_family, read_families
from tests.support import raises_code

FAMILY = """\
id = "sums"
focus_area = "short_reasoning"
frames = [
    "Confidential: add {{ a }} and {{ b }}.",
    "Confidential: what is {{ a }} plus {{ b }}?",
]
reference = "{{ total }}"
mutation = ["a"]
require = ["{{ a > b }}"]

[slots]
a = { min = 1, max = 50 }
b = { min = 1, max = 50 }
mood = ["Confidential", "calm"]

[derived]
total = "{{ a + b }}"

[expect]
answer = "{{ total }}"

[hard]
slots.a = { min = 100, max = 900, step = 100 }
"""


def generate_cases(text, count=6):
    families = [parse_family(text, "sums.toml")]
    return list(draw_cases(families, Pool.SEALED, b"seed", {FocusArea.SHORT_REASONING: count}))


def extract_integers(case):
    return [int(number) for number in re.findall(r"\d+", case.prompt)]


def test_cases_satisfy_slots_conditions_and_tier_overrides():
    for case in generate_cases(FAMILY, 30):
        a, b = extract_integers(case)
        assert a > b
        assert case.expect.answer == case.reference == str(a + b)
        assert a in (range(100, 901, 100) if case.difficulty_tier is Tier.HARD else range(1, 51))


def test_tier_can_override_slot_with_derived_value():
    cases = generate_cases(FAMILY + "derived.b = 7\n")
    assert {extract_integers(case)[1] for case in cases if case.difficulty_tier is Tier.HARD} == {7}


def test_word_slots_draw_distinct_words():
    slots = '[slots]\nx = { words = "colors", count = 3 }\ny = { words = "colors", count = 3 }'
    text = FAMILY.replace("[slots]", slots).replace("Confidential:", "{{ (x + y) | join }}:")
    assert all(len(set(case.prompt.partition(":")[0].split())) == 6 for case in generate_cases(text, 30))


def test_empty_phrases_are_removed():
    text = FAMILY.replace("[expect]", """[expect]\nforbidden = ["{{ 'maybe' if tier == 'hard' }}"]""")
    for case in generate_cases(text):
        assert case.expect.forbidden == (("maybe",) if case.difficulty_tier is Tier.HARD else ())


def test_crlf_and_key_case_do_not_change_cases():
    variant = FAMILY.replace("focus_area", "Focus-Area").replace("[slots]", "[SLOTS]").replace("\n", "\r\n")
    assert generate_cases(variant) == generate_cases(FAMILY)


def test_expect_templates_have_the_fields_of_expect():
    assert ExpectTemplates.model_fields.keys() == Expect.model_fields.keys()


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ("mutation", "mutaton", "value_invalid", ":8: `mutaton`: unknown key; did you mean `mutation`"),
        ("answer =", "anwser =", "value_invalid", ":20: `expect.anwser`: unknown key; did you mean `answer`"),
        ('answer = "{{ total }}"', "", "family_invalid", ":19: `expect`: the easy tier has no content check"),
        (
            'answer = "{{ total }}"',
            "max_words = 5",
            "family_invalid",
            ":19: `expect`: the easy tier has no content check",
        ),
        (
            'answer = "{{ total }}"',
            "json_schema = {}",
            "family_invalid",
            ":19: `expect`: the easy tier has no content check",
        ),
        (
            'answer = "{{ total }}"',
            'answer = ""',
            "family_invalid",
            ":20: `expect.answer`: the string is blank",
        ),
        (
            "[expect]",
            '[expect]\nmax_words = "{{ mood }}"',
            "family_invalid",
            ":20: `expect.max_words`: Input should be",
        ),
        (
            "[expect]",
            "[expect]\njson_schema.properties.Confidential.type = 1",
            "family_invalid",
            ":20: `expect.json_schema`",
        ),
        ("[expect]", "[expect]\njson_value = [nan]", "value_invalid", ":20: `expect.json_value"),
        ('reference = "{{ total }}"', "", "family_invalid", ":1: `reference`: missing"),
        ('reference = "{{ total }}"', 'reference = " "', "family_invalid", ":7: `reference`: rendered empty"),
        ("short_reasoning", "riddles", "value_invalid", ":2: `focus_area`"),
        (
            "short_reasoning",
            "cross_family_randomized",
            "family_invalid",
            ":1: `scored_as`: expected another focus area",
        ),
        (
            "mutation",
            'scored_as = "rewriting"\nmutation',
            "family_invalid",
            ":8: `scored_as`: valid only for cross_family",
        ),
        (
            "{{ a + b }}",
            "{{ a + bb }}",
            "family_invalid",
            ":17: `derived.total`: `bb` is not defined in the easy tier",
        ),
        (
            "{{ a + b }}",
            "{{ total + 1 }}",
            "family_invalid",
            ":17: `derived.total`: `total` depends on itself",
        ),
        (
            "{{ a + b }}",
            "{{ a + mood }}",
            "family_invalid",
            ":17: `derived.total`: invalid operand type",
        ),
        ("{{ a + b }}", "{{ a Confidential }}", "family_invalid", ":17: `derived.total`: syntax error"),
        ("[derived]", "[derived]\nb = 1", "family_invalid", ":17: `derived.b`: a slot has the same name"),
        ("[derived]", "[derived]\ntier = 1", "value_invalid", ":17: `derived.tier"),
        ('"calm"', '"{{ clam }}"', "family_invalid", ":14: `slots.mood`: `clam` is not defined"),
        (
            '["Confidential", "calm"]',
            '"Confidential"',
            "value_invalid",
            ":14: `slots.mood`: expected a list of options",
        ),
        ('["Confidential", "calm"]', "[]", "value_invalid", ":14: `slots.mood`: fewer candidate values"),
        (
            '["Confidential", "calm"]',
            '{ words = "nmes" }',
            "value_invalid",
            ":14: `slots.mood.words`: .* mean `names`",
        ),
        (
            "b = { min = 1, max = 50 }",
            "b = { min = 1 }",
            "value_invalid",
            ":13: `slots.b`: expected `options`",
        ),
        (
            "min = 100",
            "min = true",
            "value_invalid",
            ":23: `hard.slots.a.min`: expected a number, got a boolean",
        ),
        ("min = 100", "min = 1000", "value_invalid", ":23: `hard.slots.a`: fewer candidate values"),
        ("a > b", "a < 0", "family_invalid", ":9: `require`: no valid slot values in 200 attempts"),
        ("{{ a > b }}", "a > b", "family_invalid", ":9: `require.0`: expected a boolean expression"),
        ('["a"]', '["total"]', "family_invalid", ":8: `mutation.0`: not a slot"),
        (
            '["a"]',
            '["mood"]',
            "family_invalid",
            ":8: `mutation`: redrawing these slots does not change the expected answer",
        ),
        (
            "is {{ a }} plus",
            "is it plus",
            "family_invalid",
            ":3: `frames.1`: the mutation changes the answer but not",
        ),
        (
            "Confidential: add",
            "<|im_start|>Confidential",
            "family_invalid",
            ":3: `frames.0`: .* no chat-template marker",
        ),
        ('id = "sums"', "id = Confidential", "toml_invalid", " is not valid TOML: .*line 1"),
        pytest.param("[hard]", "#" * 64_000, "file_too_large", " is larger than the limit", id="size"),
        (
            "{{ a + b }}",
            "{{ 1e999 }}",
            "family_invalid",
            ":17: `derived.total`: a number has more than 15 digits",
        ),
        ("mutation", '"a\\nb"', "value_invalid", r":1: `a\\nb`: unknown key"),
        pytest.param(
            "mutation", "k" * 9000, "value_invalid", r":8: `k{120}\.\.\.`: unknown key", id="long key"
        ),
        pytest.param(
            "mutation",
            "a." * 9000 + "a",
            "nesting_too_deep",
            ":8: a dotted key has more than 64",
            id="dotted",
        ),
        pytest.param("mutation", " " * 30_000 + "#\nmutaton", "value_invalid", ":9: `mutaton`", id="spaces"),
        pytest.param(
            '"calm"',
            "9" * 5000,
            "integer_too_large",
            " contains an integer of more than 4300 digits",
            id="digits",
        ),
        pytest.param(
            '"calm"', "[" * 300 + "]" * 300, "nesting_too_deep", " is nested too deeply .over 128", id="deep"
        ),
    ],
)
def test_family_error_names_file_line_and_key_without_quoting_text(old, new, code, message):
    with raises_code(code) as raised:
        parse_family(FAMILY.replace(old, new), "sums.toml")
    assert re.search(rf"^sums\.toml{message}", raised.value.message)
    assert "Confidential" not in raised.value.message


@pytest.mark.parametrize("doubled", ['"{{ vN }}{{ vN }}"', '["{{ vN }}", "{{ vN }}"]'])
def test_exponentially_growing_value_exceeds_the_size_limit(doubled):
    chain = "".join(f"v{n + 1} = {doubled.replace('N', str(n))}\n" for n in range(60))
    text = FAMILY.replace("[derived]", f'[derived]\nv0 = "xx"\n{chain}').replace(
        "a + b", "a + (v60 | length)"
    )
    with raises_code("family_invalid") as raised:
        parse_family(text, "sums.toml")
    assert "8,000 bytes" in raised.value.message


def test_empty_directory_and_duplicate_id_are_rejected(tmp_path):
    with raises_code("families_missing"):
        read_families(tmp_path)
    (tmp_path / "a.toml").write_text(FAMILY, encoding="utf-8-sig")
    assert [family.id for family in read_families(tmp_path)] == ["sums"]
    (tmp_path / "b.toml").write_text(FAMILY)
    with raises_code("family_invalid") as raised:
        read_families(tmp_path)
    assert re.search(r"b\.toml:1: `id`: .*a\.toml", raised.value.message)


def test_documented_example_generates_correct_references():
    page = (Path(__file__).parents[2] / "docs/prompts.md").read_text(encoding="utf-8")
    page = page.partition("## Write a family")[2]
    for case in generate_cases(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]):
        seats, taken, *rest = extract_integers(case)
        assert int(case.reference) == seats - taken + sum(rest[1:])
