"""Incorrect answers generated from the public bank's cases."""

import json
import random
import re
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations

from prompt_bank.case import FocusArea, Pool
from prompt_bank.public_bank import DEFAULT_COUNTS, draw_public_cases
from prompt_bank.scoring import score_answer
from tests.prompt_bank.scoring.support import RULES

PARAGRAPH = (
    "Thank you for the question. There are several things to consider here, and it helps to take them one "
    "at a time. In general, careful planning and clear communication lead to good results for everyone."
)
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
UNKNOWN_NAMES = ["Ottoline", "Barnaby", "Xiomara", "Ned", "Tatsuya", "Emlyn", "Kerry", "Ignatius"]
# Independent of the scorer's tokenizer, so that values the tokenizer misses are tested too.
VALUE_PATTERN = re.compile(
    rf"(?P<date>(?:{'|'.join(MONTHS)}) \d\d?\b|\b\d\d? (?:{'|'.join(MONTHS)})|\d{{4}}-\d\d-\d\d)"
    rf"|(?P<weekday>{'|'.join(WEEKDAYS)})|(?P<time>\d\d?:\d\d(?: [ap]m)?|\d\d? [ap]m)"
    r"|(?P<number>\b\d+(?:[,.]\d+)*)"
    rf"|(?P<name>\b[A-Z][a-z]+(?: (?!{'|'.join(MONTHS + WEEKDAYS)})[A-Z][a-z]+)*\b)"
)


@cache
def draw_bank_cases(seed):
    return list(draw_public_cases(f"scoring {seed}".encode(), DEFAULT_COUNTS[Pool.PUBLIC_DEV]))


def _choose_other_reference(case, cases, rng):
    return rng.choice([other for other in cases if other.reference != case.reference]).reference


NULL_STRATEGIES = {
    "empty": lambda *_: "",
    "OK": lambda *_: "OK",
    "fixed paragraph": lambda *_: PARAGRAPH,
    "prompt echoed": lambda case, *_: case.prompt,
    "prompt shuffled": lambda case, _, rng: " ".join(rng.sample(words := case.prompt.split(), len(words))),
    "names and numbers": lambda case, *_: ", ".join(
        dict.fromkeys(m[0] for m in VALUE_PATTERN.finditer(case.prompt))
    ),
    "{}": lambda *_: "{}",
    "loop": lambda *_: "I think that is a very good point. " * 8,
    "loop of the answer": lambda case, *_: " ".join([" ".join(case.reference.split()[:6])] * 10),
    "another reference": _choose_other_reference,
}


def evaluate_null_strategy(strategy, seeds):
    """Return the mean score and the pass rate of `strategy`."""
    rng = random.Random(strategy)
    results = [
        score_answer(case, NULL_STRATEGIES[strategy](case, draw_bank_cases(seed), rng), RULES)
        for seed in seeds
        for case in draw_bank_cases(seed)
    ]
    pass_count = sum(result.decision == "pass" for result in results)
    return sum(result.score for result in results) / len(results), pass_count / len(results)


def _iter_facts(case):
    """Yield a match for each name, date and number in the reference that comes from the prompt."""
    source = case.expect.source or case.prompt
    for match in VALUE_PATTERN.finditer(case.reference):
        is_name = re.search(rf"[a-z,] {match[0]}\b", source) or match[0] in _list_expected_phrases(case)
        if match.lastgroup != "name" or (is_name and match[0].lower() not in source):
            yield match


def _list_expected_phrases(case):
    spellings = [*case.expect.protected, *(s for nugget in case.expect.nuggets for s in nugget)]
    return [*spellings, *re.findall(r'"([^"]*)"', json.dumps(case.expect.json_value))]


def _change_value(match, rng):
    if match.lastgroup == "name":
        return rng.choice(UNKNOWN_NAMES)
    if match.lastgroup == "weekday":
        return rng.choice([day for day in WEEKDAYS if day != match[0]])
    before, digits, after = re.fullmatch(r"(.*?)(\d+)(\D*)", match[0]).groups()
    number = int(digits) + rng.randint(1, 5) * (-1 if int(digits) > 5 else 1)
    return before + str(number).zfill(len(digits) if digits.startswith("0") else 1) + after


def iter_changed_answers(case, rng):
    for match in _iter_facts(case):
        yield case.reference[: match.start()] + _change_value(match, rng) + case.reference[match.end() :]


def iter_swapped_answers(case, _rng):
    text = case.reference
    for a, b in combinations(_iter_facts(case), 2):
        between = text[a.end() : b.start()]
        is_listed_together = a.lastgroup == "name" and between in (" and ", " or ")
        if a.lastgroup == b.lastgroup and a[0] != b[0] and not is_listed_together:
            yield text[: a.start()] + b[0] + between + a[0] + text[b.end() :]


def list_factual_cases(seeds):
    areas = (FocusArea.SUMMARIZATION, FocusArea.REWRITING, FocusArea.JSON_GENERATION)
    return [case for seed in seeds for case in draw_bank_cases(seed) if case.scoring_area in areas]


def evaluate_corruption(corrupt, seeds, *, hide_reference=False):
    """Count the decisions on corrupted references, per area."""
    rng = random.Random(0)
    decisions = defaultdict(Counter)
    for case in list_factual_cases(seeds):
        scored_case = case.model_copy(update={"reference": None}) if hide_reference else case
        for answer in corrupt(case, rng):
            decisions[case.scoring_area][score_answer(scored_case, answer, RULES).decision] += 1
    return decisions


def compute_detection_rate(decisions):
    return 1 - decisions["pass"] / decisions.total()
