import json
import re
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_bank.case import FocusArea, Pool, Tier
from prompt_bank.draw import draw_cases
from prompt_bank.family_check import check_family
from prompt_bank.packs.family_validation import find_family_errors, has_three_tiers
from prompt_bank.packs.starter import choose_blueprints, draw_family, draw_valid_family, list_blueprints
from prompt_bank.scoring import ScoringRules, score_answer
from tests.prompt_bank.packs import solvers
from tests.prompt_bank.packs.samples import BLUEPRINTS

RULES = ScoringRules()
SECRETS = st.binary(min_size=32, max_size=32)


def draw_blueprint_cases(name, secret_count=4, count=6):
    for secret in range(secret_count):
        family = draw_family(BLUEPRINTS[name], bytes([secret]))
        yield from draw_cases(
            [family], Pool.SEALED, bytes([secret]), {family.focus_area: count}, with_mutations=True
        )


def draw_starter_families(secret, avoid=()):
    return [draw_family(path, secret) for path in choose_blueprints(secret, avoid)]


def list_blueprint_names(area):
    return [path.stem for path in list_blueprints(area)]


@pytest.mark.parametrize("secret_count", [1, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", BLUEPRINTS)
def test_references_pass_and_null_answers_fail(name, secret_count):
    for secret in range(secret_count):
        family = draw_family(BLUEPRINTS[name], bytes([secret]))
        check_family(family)
        assert has_three_tiers(family)
        assert all(
            template.mutation and len(template.frames) > 1 for template in family.tier_templates.values()
        )
        assert not find_family_errors(family, Pool.SEALED, bytes([secret]), RULES)


def test_family_with_colliding_values_is_redrawn(tmp_path):
    blueprint = tmp_path / "short_reasoning" / "colliding.toml"
    blueprint.parent.mkdir()
    blueprint.write_text(
        """
        frames = ["Double {{ n }}. Leave out {{ banned }}.", "What is twice {{ n }}? Avoid {{ banned }}."]
        reference = "{{ 2 * n }}"
        expect = { answer = "{{ 2 * n }}", forbidden = "{{ banned }}" }
        pack_slots.banned = { min = 200, max = 300, step = 2 }
        slots.n = { min = 100, max = 150 }
        """
    )

    def count_invalid_families(build_family):
        secrets = (bytes([number]) for number in range(12))
        return sum(
            bool(find_family_errors(build_family(secret), Pool.SEALED, secret, RULES)) for secret in secrets
        )

    assert count_invalid_families(lambda secret: draw_family(blueprint, secret)) > 0
    assert (
        count_invalid_families(lambda secret: draw_valid_family(blueprint, secret, Pool.SEALED, RULES)) == 0
    )


@settings(max_examples=5)
@given(st.lists(SECRETS, min_size=2, max_size=2, unique=True))
def test_starter_families_depend_only_on_the_secret(secrets):
    first, repeated, second = (
        [family.text for family in draw_starter_families(secret)] for secret in (secrets[0], *secrets)
    )
    assert first == repeated
    assert set(first).isdisjoint(second)


@settings(max_examples=5)
@given(SECRETS, SECRETS)
def test_both_packs_cover_every_area_with_different_blueprints(shadow_secret, sealed_secret):
    shadow = draw_starter_families(shadow_secret)
    sealed = draw_starter_families(sealed_secret, avoid=shadow)
    for families in (shadow, sealed):
        assert Counter(family.focus_area for family in families) == dict.fromkeys(FocusArea, 2)
    assert {family.id for family in shadow}.isdisjoint(family.id for family in sealed)


@pytest.mark.parametrize("name", solvers.ANSWERS)
def test_expected_answer_equals_solver_result(name):
    for case in draw_blueprint_cases(name):
        assert str(solvers.ANSWERS[name](case.prompt)) == case.expect.answer, case.prompt


@pytest.mark.parametrize("name", solvers.JSON_VALUES)
def test_expected_json_value_equals_solver_result(name):
    for case in draw_blueprint_cases(name):
        assert solvers.JSON_VALUES[name](case.prompt) == case.expect.json_value, case.prompt


@pytest.mark.parametrize("name", solvers.PROTECTED_FACTS)
def test_protected_facts_include_solver_result(name):
    for case in draw_blueprint_cases(name):
        assert set() < set(solvers.PROTECTED_FACTS[name](case.prompt)) <= set(case.expect.protected)


@pytest.mark.parametrize("name", list_blueprint_names(FocusArea.JSON_GENERATION))
def test_expected_json_keys_and_values_appear_in_the_prompt(name):
    for case in draw_blueprint_cases(name):
        words = set(re.findall(r"\w+", json.dumps(case.expect.json_value))) - {"true", "false"}
        assert words <= set(re.findall(r"\w+", case.prompt))


@pytest.mark.parametrize("name", list_blueprint_names(FocusArea.SUMMARIZATION))
def test_summarization_source_is_in_range_and_contains_nuggets_and_distractors(name):
    for case in draw_blueprint_cases(name):
        source = re.sub(r"(?<=\d),(?=\d)", "", case.expect.source)
        assert 80 <= len(source.split()) <= 240
        assert 4 <= len(case.expect.nuggets) <= 8
        assert all(fact in source for fact in (*(n[0] for n in case.expect.nuggets), *case.expect.forbidden))


def run_snippet(language, code, directory):
    if language == "sql":
        script, query = code.rsplit("\n", 1)
        with closing(sqlite3.connect(":memory:")) as database:
            return str(database.executescript(script).execute(query).fetchone()[0])
    if language == "rust":
        subprocess.run(["rustc", "-", "-o", directory / "snippet"], input=code, text=True, check=True)
        return subprocess.check_output([directory / "snippet"], text=True).strip()
    if not shutil.which("node"):
        pytest.skip("needs Node.js")
    return subprocess.check_output(["node", "-e", code], text=True).strip()


@pytest.mark.parametrize("name", list_blueprint_names(FocusArea.CODE_EXPLANATION))
def test_snippet_output_matches_the_reference(name, tmp_path):
    for case in draw_blueprint_cases(name, secret_count=1, count=len(Tier)):
        if not case.mutation_of:
            language, code = re.search(r"```(\w+)\n(.*)\n```", case.prompt, re.DOTALL).groups()
            stdout = run_snippet(language, code, tmp_path)
            assert 6 <= len(code.splitlines()) <= 24
            assert stdout in case.expect.protected
            assert re.search(rf"(shows|displays|yields) {stdout}\b", case.reference)


@pytest.mark.parametrize(
    ("name", "answer_template"),
    [
        ("farewell-card", "Goodbye {0}, and good luck in {1}!"),
        ("get-well", "Hi {0}, I hope your {1} feels better soon."),
        ("front-desk", "Hello {0}, lovely to have you. You are at number {1}."),
        ("running-late", "{0}, my apologies, I'm running {1} minutes behind."),
        (
            "rust-drain-loop",
            "The counter goes up each time {1} is deducted from {0}; the program prints {2}.",
        ),
        ("rust-clamp", "The function clamps its input between {0} and {1}. Here main prints {2}."),
        ("js-queue", "{0} is added to the queue, {1} leaves it, and {2} gets printed."),
        ("sql-purge", "{0} is removed for being above {1}, and the remaining sum is {2}."),
        ("tally-marks", "There were {1}, according to {0}."),
        ("reminder-with-date", "Hi {0}, just a reminder that your loan is due on {1}."),
    ],
)
def test_paraphrased_correct_answer_passes(name, answer_template):
    for case in draw_blueprint_cases(name):
        if case.difficulty_tier is Tier.EASY:
            assert (
                score_answer(case, answer_template.format(*case.expect.protected), RULES).decision == "pass"
            )
