from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from gate_action.registry.fingerprints import Fingerprinter, draw_unused_cases
from prompt_bank.case import FocusArea, Pool
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.public_bank import draw_cases, load_public_families
from tests.support import raises_code


def count_tiers(cases):
    return Counter(case.difficulty_tier for case in cases if not case.mutation_of)


@settings(max_examples=20)
@given(st.sampled_from(FocusArea), st.integers(1, 14), st.binary(min_size=32, max_size=32), st.data())
def test_used_prompts_are_replaced_within_same_tier(area, count, seed, data):
    arguments = (load_public_families(), Pool.SEALED, seed, {area: count})
    default_cases = list(draw_cases(*arguments, with_mutations=True))
    assert list(draw_unused_cases(*arguments, with_mutations=True, is_used=lambda _: False)) == default_cases
    used_prompts = data.draw(st.sets(st.sampled_from([case.prompt for case in default_cases]), min_size=1))
    unused_cases = list(draw_unused_cases(*arguments, with_mutations=True, is_used=used_prompts.__contains__))
    assert used_prompts.isdisjoint(case.prompt for case in unused_cases)
    assert count_tiers(unused_cases) == count_tiers(default_cases)
    assert {case.mutation_of or case.paraphrase_of for case in unused_cases} <= {
        None,
        *(case.case_id for case in unused_cases),
    }


def test_only_sealed_pool_raises_prompts_exhausted():
    def draw_from_pool(pool):
        counts = {FocusArea.GREETING_CHAT: 1}
        return list(
            draw_unused_cases(
                load_public_families(), pool, bytes(32), counts, with_mutations=False, is_used=lambda _: True
            )
        )

    assert len(draw_from_pool(Pool.SHADOW)) == 1
    with raises_code("prompts_exhausted") as raised:
        draw_from_pool(Pool.SEALED)
    assert "greeting_chat" in raised.value.message


def test_prompt_fingerprint_depends_on_key_and_text_but_not_whitespace():
    first, second = (Fingerprinter(HoldoutKey.generate()) for _ in range(2))
    assert first.hash_prompt("What is 6 x 7?") == first.hash_prompt("What is\n6 x 7?")
    assert first.hash_prompt("What is 6 x 7?") != first.hash_prompt("What is 6 x 8?")
    assert first.hash_prompt("What is 6 x 7?") != second.hash_prompt("What is 6 x 7?")
