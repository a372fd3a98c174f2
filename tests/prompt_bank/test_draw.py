import os
import re
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_bank.case import FocusArea, Pool
from prompt_bank.case_file import serialize_case
from prompt_bank.public_bank import (
    DEFAULT_COUNTS,
    distribute_counts,
    draw_cases,
    draw_public_cases,
    load_public_families,
)
from prompt_bank.seeds import convert_int_to_seed
from tests.support import raises_code

COUNTS = DEFAULT_COUNTS[Pool.PUBLIC_DEV]
SEEDS = st.integers(0, 2**53 - 1).map(convert_int_to_seed)
FEW_EXAMPLES = settings(max_examples=8, deadline=None)


def test_default_counts_sum_to_the_pool_sizes():
    assert [sum(DEFAULT_COUNTS[pool].values()) for pool in Pool] == [10, 80, 100, 120]
    assert set(distribute_counts(20).values()) == {2}


@given(st.integers(0, 10_000))
def test_distributed_counts_are_even_and_sum_to_total(total):
    counts = distribute_counts(total).values()
    assert sum(counts) == total
    assert max(counts) - min(counts) <= 1


@FEW_EXAMPLES
@given(SEEDS, st.sampled_from(FocusArea), st.integers(1, 12))
def test_case_is_independent_of_counts_mutations_and_family_order(seed, area, count):
    all_cases = [
        case
        for case in draw_public_cases(seed, distribute_counts(120), with_mutations=True)
        if case.focus_area is area
    ]
    subset = draw_cases(load_public_families()[::-1], Pool.PUBLIC_DEV, seed, {area: count})
    assert list(subset) == [case for case in all_cases if not case.mutation_of][:count]


@FEW_EXAMPLES
@given(SEEDS, st.sampled_from([distribute_counts(20), COUNTS]))
def test_tiers_are_evenly_distributed(seed, counts):
    tiers = Counter(case.difficulty_tier for case in draw_public_cases(seed, counts)).values()
    assert len(tiers) == 3
    assert max(tiers) - min(tiers) <= 1


@FEW_EXAMPLES
@given(SEEDS)
def test_default_run_uses_every_family_and_has_a_paraphrase_per_area(seed):
    cases = {case.case_id: case for case in draw_public_cases(seed, COUNTS)}
    assert len(cases) == len({case.seed for case in cases.values()}) == 80
    assert {case.template_id for case in cases.values()} == {family.id for family in load_public_families()}
    paraphrases = [case for case in cases.values() if case.paraphrase_of]
    assert [case.focus_area for case in paraphrases] == list(FocusArea)
    for case in paraphrases:
        first = cases[case.paraphrase_of]
        assert case.prompt != first.prompt
        assert (case.expect, case.difficulty_tier) == (first.expect, first.difficulty_tier)


def test_case_id_contains_only_pool_area_and_index():
    cases = draw_cases(
        load_public_families(), Pool.SEALED, b"s", {FocusArea.REWRITING: 2}, with_mutations=True
    )
    assert [(case.case_id, case.mutation_of, case.holdout_pool) for case in cases] == [
        ("sealed-rewriting-001", None, Pool.SEALED),
        ("sealed-rewriting-001-twin", "sealed-rewriting-001", Pool.SEALED),
        ("sealed-rewriting-002", None, Pool.SEALED),
        ("sealed-rewriting-002-twin", "sealed-rewriting-002", Pool.SEALED),
    ]


def test_area_without_family_is_rejected_before_iteration():
    with raises_code("families_missing") as raised:
        draw_cases([], Pool.SHADOW, b"s", COUNTS)
    assert re.search("shadow .* greeting_chat", raised.value.message)


def test_two_seeds_share_under_one_percent_of_prompts():
    first, second = (
        {case.prompt for case in draw_public_cases(seed, distribute_counts(600))} for seed in (b"a", b"b")
    )
    assert len(first) == 600
    assert len(first & second) < 6


@pytest.mark.parametrize(("hash_seed", "locale"), [("1", "C"), ("2", "tr_TR.UTF-8")])
def test_cases_are_independent_of_hash_seed_and_locale(hash_seed, locale):
    script = (
        "from prompt_bank.public_bank import *; from prompt_bank.case_file import serialize_case\n"
        "for case in draw_public_cases(b's', distribute_counts(60), with_mutations=True):\n"
        "    print(serialize_case(case))"
    )
    environment = os.environ | {"PYTHONHASHSEED": hash_seed, "LC_ALL": locale}
    stdout = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert stdout.splitlines() == list(
        map(serialize_case, draw_public_cases(b"s", distribute_counts(60), with_mutations=True))
    )
