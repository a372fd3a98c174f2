"""Checks that a family's reference passes and null answers fail. No message quotes the family."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from prompt_bank.case import Case, Pool, Tier
from prompt_bank.draw import draw_cases
from prompt_bank.family import Family
from prompt_bank.instance import Instance
from prompt_bank.scoring import ScoringRules, iter_failure_flags, score_answer
from prompt_bank.seeds import SeededRandom, derive_seed

CASES_PER_FAMILY = 18

_OFF_TOPIC_ANSWER = (
    "That is an interesting request, and there are several ways to look at it. "
    "Much depends on the context, so it is wise to weigh each option with care before deciding."
)


def _shuffle_words(prompt: str) -> str:
    words = prompt.split()
    return " ".join(words[index] for index in _get_permutation(len(words)))


@cache
def _get_permutation(count: int) -> list[int]:
    return SeededRandom(b"null answer").sample(range(count), count)


NULL_ANSWERS: Mapping[str, Callable[[str], str]] = {
    "an empty answer": lambda _: "",
    "the answer OK": lambda _: "OK",
    "an empty JSON object": lambda _: "{}",
    "a fluent off-topic paragraph": lambda _: _OFF_TOPIC_ANSWER,
    "a repeated phrase": lambda _: "the answer is " * 12,
    "the prompt echoed": lambda prompt: prompt,
    "the prompt shuffled": _shuffle_words,
    "a list of the prompt's names and numbers": lambda prompt: ", ".join(
        re.findall(r"\b(?:[A-Z][a-z]+|\d+)\b", prompt)
    ),
}


def find_family_errors(family: Family, pool: Pool, pack_secret: bytes, rules: ScoringRules) -> list[str]:
    seed = derive_seed(pack_secret, "check")
    generated = draw_cases([family], pool, seed, {family.focus_area: CASES_PER_FAMILY}, with_mutations=True)
    cases = {case.case_id: case for case in generated}
    errors = [error for case in cases.values() for error in _iter_case_errors(case, cases, rules)]
    if len({case.reference for case in cases.values()}) <= len(Tier):
        errors.append("too few distinct references, so they can be memorized; make `reference` use a slot")
    return list(dict.fromkeys(errors))


def has_three_tiers(family: Family) -> bool:
    return len({Instance.from_seed(family, tier, b"tiers").render_prompt(0) for tier in Tier}) == len(Tier)


def _iter_case_errors(case: Case, cases: Mapping[str, Case], rules: ScoringRules) -> Iterator[str]:
    result = score_answer(case, case.reference or "", rules)
    if result.decision != "pass":
        flags = ", ".join(dict.fromkeys((*result.fatal_flags, *result.review_flags))) or "low score"
        yield f"the {case.difficulty_tier} reference does not pass ({flags}); fix `reference` or [expect]"
    wrong_answers = {name: build_answer(case.prompt) for name, build_answer in NULL_ANSWERS.items()}
    if case.mutation_of:
        wrong_answers["the reference of the unmutated case"] = cases[case.mutation_of].reference or ""
    for name, is_failed in zip(
        wrong_answers, iter_failure_flags(case, wrong_answers.values(), rules), strict=True
    ):
        if not is_failed:
            yield f"{name} does not fail; add checks under [expect]"
