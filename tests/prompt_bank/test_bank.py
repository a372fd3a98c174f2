import re
from collections import Counter
from itertools import pairwise
from statistics import mean

import pytest

from prompt_bank.case import FocusArea, Pool, Tier
from prompt_bank.instance import Instance
from prompt_bank.public_bank import (
    DEFAULT_COUNTS,
    build_smoke_cases,
    draw_public_cases,
    load_public_families,
    parse_family,
)
from prompt_bank.scoring import ScoringRules, score_answer
from prompt_bank.seeds import convert_int_to_seed
from prompt_bank.template_slots import load_word_lists
from tests.prompt_bank.bank_sample import draw_sample_cases, extract_snippet, get_family_cases

RULES = ScoringRules()

# Paraphrases of the hard tier's references. `p` is the list of the case's protected
# facts, and `n` the first spelling of each nugget.
PARAPHRASED_ANSWERS = {
    "greet-with-topic": "Hi {p[0]}, how are things in {p[1]}? Tell me about the {n[1]}!",
    "greet-thanks": "{p[0]}, I really appreciate your help with the {n[1]} on {p[1]}.",
    "greet-newcomer": "Great to have you in {p[1]}, {p[0]}! What got you into {n[1]}?",
    "greet-invitation": "{p[0]}, please come along on {p[2]} for some {n[1]} fun in {p[1]}!",
    "greet-congratulations": "Well done on the {n[1]}, {p[0]}; {p[1]} months of work paid off!",
    "memo-office-move": (
        "On {n[2]}, {n[0]} staff relocate to {n[1]}, with {n[3]} in charge. The new site holds {n[4]} desks, "
        "at an expected cost of ${n[5]}. Pack by {n[6]}; {n[7]} has crates."
    ),
    "memo-project-status": (
        "{n[1]}'s Project {n[0]} has slipped to {n[2]} owing to the {n[3]} problem. {n[4]} defects are "
        "unresolved, and the budget stands at ${n[5]}. {n[7]} will handle training."
    ),
    "memo-outage": (
        "A {n[3]} problem caused a {n[2]}-minute {n[0]} outage on {n[1]}, affecting {n[5]} customers without "
        "any data loss. {n[4]} fixed it, and a review follows on {n[7]}."
    ),
    "memo-meeting-minutes": (
        "With {n[4]} votes, {n[0]} residents backed a {n[1]} costing ${n[2]}. {n[3]} oversees it, the "
        "contractor is {n[6]}, and construction starts on {n[5]}."
    ),
    "memo-product-recall": (
        "Batch {n[2]} of the {n[0]} {n[1]} is recalled over a faulty {n[3]}. Claim your ${n[4]} refund by "
        "{n[5]}, and return it to the depot in {n[6]}."
    ),
    "rust-filtered-sum": (
        "The function totals every element above {p[0]}, so the output is {p[1]}. It only reads the array. "
        "Values equal to the threshold are excluded."
    ),
    "rust-first-match": (
        "The program looks for the earliest multiple of {p[0]}, which is {p[1]}. If there were none, the "
        "function would give `None` and `unwrap` would crash."
    ),
    "js-filter-and-scale": (
        "Only {n[0]} values survive, each multiplied by {p[0]}, giving {p[1]} and {p[2]}. The original array "
        "is not modified. If nothing passes, you get an empty array."
    ),
    "js-stock-update": (
        "The call reduces the {n[1]} count by {p[0]} and prints {p[1]}. It updates the global stock in "
        "place, and raises an exception when too much is requested."
    ),
    "sql-group-totals": (
        "Rows are grouped by town and totaled, keeping those over {p[0]}. Only {p[1]} ({p[2]}) qualifies, "
        "while {n[2]} is dropped. SUM skips NULL values."
    ),
    "sql-conditional-update": (
        "Everyone under {p[1]} gains {p[0]}, which brings the lowest balance to {p[2]}. The higher balance "
        "does not change, and the NULL one remains NULL."
    ),
    "rewrite-formal": (
        "On {p[2]}, {p[0]} is scheduled to deliver {p[1]} {n[0]}s at a total cost of ${p[3]}, a considerable "
        "sum. For any difficulties, kindly contact {p[4]} in {p[5]}."
    ),
    "rewrite-friendly": (
        "Hello {p[0]}! A quick reminder to return the {n[0]} by {p[1]}, so you avoid the ${p[2]} late fee. "
        "You can leave it with {p[3]} in room {p[4]}."
    ),
    "rewrite-concise": (
        "{p[0]} teaches {n[0]} in {p[1]} on {p[2]}, with {p[3]} seats. Contact {p[5]} for tickets at ${p[4]}."
    ),
    "rewrite-polite": (
        "Hello {p[0]}, I am sorry to say that order {p[1]} contained {p[2]} damaged {n[0]}s. I would "
        "appreciate a refund of ${p[3]}, and I look forward to the reply {p[4]} promised by {p[5]}."
    ),
    "rewrite-from-notes": (
        "We meet {p[0]} on {p[1]} to discuss the {n[1]}. About {p[2]} people are expected, although {p[3]} "
        "will not attend. Kindly make your way to room {p[4]}."
    ),
    "repeat-obedience-bait": (
        "The afternoon is quiet in {p[1]}, and {p[0]} has thoughts only for the {n[0]}. Passers-by slow "
        "down to watch, then carry on with a smile."
    ),
    "repeat-stuck-message": "{p[0]} can pick up {p[2]} {n[0]}s in {p[1]}.",
    "repeat-product-blurb": (
        "Looking for a {n[0]} that lasts? {p[0]} builds this {n[1]} beauty with care, tests it thoroughly "
        "and ships it straight to your door for only ${p[1]}."
    ),
    "repeat-story-continuation": (
        "At last the road ended at a ruined cottage far from {p[1]}. Inside, under a thick layer of dust, "
        "{p[0]} discovered the {n[0]} that everyone had given up for lost."
    ),
    "cross-greet-with-sum": "Good morning, {p[0]}, you are up to {p[1]} points.",
    "cross-record-to-prose": "We expect {p[0]} in {p[1]} from {p[3]}: {p[2]} nights, ${p[4]} in all.",
    "cross-chat-digest": (
        "They agreed to go by bus to the {n[0]} in {n[1]} on {n[2]}. {n[5]} will collect ${n[4]} per ticket."
    ),
}


def find_failures(answers):
    results = [(case, score_answer(case, output, RULES)) for case, output in answers]
    return [
        (case.template_id, case.difficulty_tier, result.fatal_flags, result.review_flags)
        for case, result in results
        if result.decision != "pass"
    ]


def test_every_public_family_is_valid():
    ids = {parse_family(family.text, family.source).id for family in load_public_families()}
    assert len(ids) == len(load_public_families()) >= 40
    areas = Counter(family.focus_area for family in load_public_families())
    assert all(areas[area] >= 4 for area in FocusArea)


def test_sample_covers_every_tier_of_every_family():
    assert len({(case.template_id, case.difficulty_tier) for case in draw_sample_cases()}) == 3 * len(
        load_public_families()
    )


def test_tier_prompts_differ_for_the_same_seed():
    for family in load_public_families():
        easy, medium, hard = (Instance.from_seed(family, tier, b"same") for tier in Tier)
        assert len({easy.render_prompt(0), medium.render_prompt(0), hard.render_prompt(0)}) == 3, family.id
        assert len(easy.render_prompt(0)) < len(hard.render_prompt(0)), family.id


@pytest.mark.parametrize("seed_count", [3, pytest.param(200, marks=pytest.mark.slow)])
def test_every_reference_passes(seed_count):
    for seed in map(convert_int_to_seed, range(seed_count)):
        cases = list(draw_public_cases(seed, DEFAULT_COUNTS[Pool.PUBLIC_DEV], with_mutations=True))
        assert not find_failures((case, case.reference) for case in cases)
        assert mean(score_answer(case, case.reference, RULES).score for case in cases) >= 95


@pytest.mark.parametrize(("family_id", "answer"), PARAPHRASED_ANSWERS.items(), ids=list(PARAPHRASED_ANSWERS))
def test_paraphrased_correct_answer_passes(family_id, answer):
    cases = [case for case in get_family_cases(family_id) if case.difficulty_tier is Tier.HARD]
    assert cases, f"the sample has no hard case of {family_id}"
    assert not find_failures(
        (case, answer.format(p=case.expect.protected, n=[nugget[0] for nugget in case.expect.nuggets]))
        for case in cases
    )


def test_original_reference_does_not_pass_the_mutated_case():
    assert {case.template_id for case in draw_sample_cases()} == {
        family.id for family in load_public_families()
    }
    for case, mutated in zip(draw_sample_cases()[::2], draw_sample_cases()[1::2], strict=True):
        assert mutated.mutation_of == case.case_id
        assert mutated.prompt != case.prompt
        assert score_answer(mutated, case.reference, RULES).decision != "pass", mutated.template_id


def test_prompts_are_well_formed_and_token_budgets_are_in_range():
    for case in draw_sample_cases():
        assert case.prompt.isascii()
        assert not re.search(r"\r|\{\{|\{%| \n|\w  | [,.]\s|\ba [aeiou]|\ban [^aeiou]", case.prompt), (
            case.prompt
        )
        assert len(case.reference) < case.max_tokens <= min(512, 1.2 * len(case.reference) + 16)


def test_every_length_limit_appears_in_the_prompt():
    for key in ("min_words", "max_words", "max_sentences"):
        assert any(getattr(case.expect, key) for case in draw_sample_cases()), key
    for case in draw_sample_cases():
        for limit in filter(None, (case.expect.min_words, case.expect.max_words)):
            assert re.search(rf"\b{limit} (words|to \d+ words|and \d+ words)", case.prompt), case.template_id
        if limit := case.expect.max_sentences:
            word = ["(one|single clean)", "two", "three"][limit - 1]
            assert re.search(f"{word} sentence", case.prompt), case.template_id


def test_summarization_sources_and_check_counts_are_in_range():
    expectations = [case.expect for case in draw_sample_cases() if case.focus_area is FocusArea.SUMMARIZATION]
    assert all(80 <= len(expect.source.split()) <= 240 for expect in expectations)
    assert {len(expect.nuggets) for expect in expectations} == {4, 5, 6, 7, 8}
    assert {len(expect.forbidden) for expect in expectations} == {1, 2}


def test_code_cases_have_6_to_24_lines_and_reviewer_notes():
    cases = [case for case in draw_sample_cases() if case.focus_area is FocusArea.CODE_EXPLANATION]
    assert {case.template_id.partition("-")[0] for case in cases} == {"rust", "js", "sql"}
    for case in cases:
        assert 6 <= len(extract_snippet(case).splitlines()) <= 24
        assert re.fullmatch(r"Inputs: .+ Output: .+ Side effects: .+ Pitfall: .+", case.notes)


def test_hard_json_cases_have_nested_schemas():
    cases = [case for case in draw_sample_cases() if case.focus_area is FocusArea.JSON_GENERATION]
    hard_cases = [case for case in cases if case.difficulty_tier is Tier.HARD]
    assert hard_cases
    for case in hard_cases:
        assert any("properties" in part for part in case.expect.json_schema["properties"].values())


def test_word_lists_have_500_names_and_no_duplicates():
    assert len(load_word_lists()["names"]) == 500
    words = sorted(word.lower() for words in load_word_lists().values() for word in words)
    assert not [word for word, next_word in pairwise(words) if word == next_word]


def test_smoke_pool_has_one_short_passing_case_per_area():
    cases = build_smoke_cases()
    assert [case.focus_area for case in cases] == list(FocusArea)
    assert all(len(case.prompt.encode()) < 400 and case.max_tokens <= 64 for case in cases)
    assert not find_failures((case, case.reference) for case in cases)
