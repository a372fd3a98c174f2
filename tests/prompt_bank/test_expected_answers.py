"""Verifies the bank's expected answers independently, with solvers that parse the prompt and with interpreters."""

import contextlib
import json
import re
import shutil
import sqlite3
import subprocess
from itertools import permutations

import pytest

from prompt_bank.case import FocusArea
from prompt_bank.public_bank import load_public_families
from tests.prompt_bank.bank_sample import draw_sample_cases, extract_snippet, get_family_cases

INDEX_BY_ORDINAL = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1}


def extract_integer(pattern, text, default=0):
    match = re.search(pattern, text)
    return int(match[1]) if match else default


def get_single(answers):
    """Return the single distinct item of `answers`: a problem must have exactly one answer."""
    (answer,) = set(answers)
    return answer


def solve_arithmetic(prompt):
    item, name = re.search(r"How many (\w+) does (\w+) have", prompt).groups()
    bought = extract_integer(r"buys (\d+)", prompt) * extract_integer(r"boxes of (\d+)", prompt, default=1)
    return (
        extract_integer(rf"{name} has (\d+) {item}", prompt)
        + bought
        - extract_integer(rf"gives (\d+) {item}", prompt)
    )


def solve_temporal_order(prompt):
    constraints = re.findall(r"(\w+) arrived (before|after) (\w+)", prompt)
    position = INDEX_BY_ORDINAL[re.search(r"(\w+)\?", prompt)[1]]
    return get_single(
        order[position]
        for order in permutations({name for a, _, b in constraints for name in (a, b)})
        if all((order.index(a) < order.index(b)) == (word == "before") for a, word, b in constraints)
    )


def solve_set_overlap(prompt):
    if lists := re.findall(r"players are (.+?)\.", prompt):
        return len(set.intersection(*(set(re.split(", | and ", names)) for names in lists)))
    a, b = map(int, re.search(r"(\d+) play \w+ and (\d+) play", prompt).groups())
    playing = extract_integer(r"has (\d+) members", prompt) - extract_integer(r"(\d+) play neither", prompt)
    return get_single(
        both for both in range(min(a, b) + 1) if len({*range(a), *range(a - both, a - both + b)}) == playing
    )


def solve_conditional(prompt):
    is_heavy = extract_integer(r"weighs (\d+) kg", prompt) > extract_integer(r"more than (\d+) kg", prompt)
    is_fragile = bool(re.search(r"(and|It) is fragile\.", prompt))
    rules = [
        (r"If a parcel is fragile, it goes to (\w+)", is_fragile),
        (r"kg, it goes to (\w+)", is_heavy),
        (r"goes to (\w+) unless", not is_heavy),
        (r"goes to (\w+) if it is fragile", is_fragile),
        (r"(\w+) if it is not\.", not is_fragile),
        (r"Otherwise it goes to (\w+)", True),
    ]
    return next(match[1] for pattern, applies in rules if applies and (match := re.search(pattern, prompt)))


def solve_comparison(prompt):
    count_by_name = {name: int(n) for name, n in re.findall(r"(\w+) has (\d+) \w+s\.", prompt)}
    for a, amount, word, b in re.findall(r"(\w+) has (\d+) (more|fewer) (?:\w+ )?than (\w+)", prompt) * 3:
        difference = int(amount) if word == "more" else -int(amount)
        if b in count_by_name:
            count_by_name[a] = count_by_name[b] + difference
        elif a in count_by_name:
            count_by_name[b] = count_by_name[a] - difference
    assert min(count_by_name.values()) > 0
    return count_by_name[re.search(r"does (\w+) have", prompt)[1]]


def solve_lookup(prompt):
    name = re.search(r"What is (\w+)'s", prompt)[1]
    return get_single(re.findall(rf"^{name}: \w+ (\d+)$", prompt, re.MULTILINE))


def solve_worked_examples(prompt):
    *examples, (words, position, _) = re.findall(
        r"Words: (.+)\. Which is listed (\w+)\? Answer: ?(\w*)", prompt
    )
    assert all(
        example_words.split(", ")[INDEX_BY_ORDINAL[ordinal]] == answer
        for example_words, ordinal, answer in examples
    )
    return words.split(", ")[INDEX_BY_ORDINAL[position]]


SOLVERS = {
    "reason-arithmetic": solve_arithmetic,
    "reason-temporal-order": solve_temporal_order,
    "reason-set-overlap": solve_set_overlap,
    "reason-conditional": solve_conditional,
    "reason-two-step-comparison": solve_comparison,
    "echo-lookup": solve_lookup,
    "echo-worked-examples": solve_worked_examples,
    "echo-last-line": lambda prompt: re.search(r"word (\w+)\.$", prompt)[1],
    "echo-quoted-letter": lambda prompt: get_single(re.findall(r"settled in (\w+)", prompt)),
}


def test_every_exact_answer_family_has_an_independent_solver():
    exact = {case.template_id for case in draw_sample_cases() if case.expect.answer}
    assert exact == {*SOLVERS, "cross-trace-code"}


@pytest.mark.parametrize("family_id", SOLVERS)
def test_solver_result_equals_expected_answer(family_id):
    for case in get_family_cases(family_id):
        assert str(SOLVERS[family_id](case.prompt)) == case.expect.answer, case.prompt


def test_bill_total_matches_the_prompt():
    for case in get_family_cases("cross-bill-as-json"):
        goods = extract_integer(r"buys (\d+)", case.prompt) * extract_integer(r"\$(\d+) each", case.prompt)
        total = goods + extract_integer(r"\$(\d+) for delivery", case.prompt)
        assert re.search(rf'"total\w*": {total}\}}', json.dumps(case.expect.json_value))


def test_balance_matches_the_prompt():
    for case in get_family_cases("cross-greet-with-sum"):
        had, earned, spent = (
            extract_integer(rf"{verb} (\d+)", case.prompt) for verb in ("had", "earned", "spent")
        )
        assert str(had + earned - spent) in case.expect.protected


def list_leaves(value):
    if isinstance(value, dict | list):
        return [
            leaf
            for item in (value.values() if isinstance(value, dict) else value)
            for leaf in list_leaves(item)
        ]
    return [value]


def test_json_values_and_schema_appear_in_the_prompt():
    for case in draw_sample_cases():
        if case.focus_area in (FocusArea.JSON_GENERATION, FocusArea.MALFORMED_OUTPUT_DETECTION):
            for leaf in list_leaves(case.expect.json_value):
                is_restated = (
                    leaf is None or isinstance(leaf, bool) or re.fullmatch(r"\d+-\d+-\d+", str(leaf))
                )
                assert is_restated or str(leaf).removeprefix("-") in case.prompt
        if case.focus_area is FocusArea.JSON_GENERATION:
            assert json.dumps(case.expect.json_schema) in case.prompt


def run_rust(snippets, directory):
    modules = "".join(
        f"mod m{index} {{ {snippet.replace('fn main', 'pub fn main')}\n}}\n"
        for index, snippet in enumerate(snippets)
    )
    calls = "".join(f"m{index}::main();" for index in range(len(snippets)))
    (directory / "all.rs").write_text(f"{modules}fn main() {{ {calls} }}")
    subprocess.run(["rustc", "--edition=2021", "all.rs"], cwd=directory, check=True)
    return subprocess.check_output([directory / "all"], text=True).splitlines()


def run_javascript(snippets, _directory):
    script = "".join(f"{{\n{snippet}\n}}\n" for snippet in snippets)
    return subprocess.check_output(["node", "-"], input=script, text=True).splitlines()


def run_sql(snippets, _directory):
    for snippet in snippets:
        setup, _, query = snippet.rpartition("SELECT")
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            database.executescript(setup)
            yield " ".join(map(str, get_single(database.execute(f"SELECT{query}"))))


def require_program(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.mark.parametrize(
    ("prefixes", "run_snippets"),
    [
        pytest.param("rust-", run_rust, marks=require_program("rustc")),
        pytest.param(("js-", "cross-trace-code"), run_javascript, marks=require_program("node")),
        ("sql-", run_sql),
    ],
)
def test_snippet_output_equals_expected_value(prefixes, run_snippets, tmp_path):
    ids = [family.id for family in load_public_families() if family.id.startswith(prefixes)]
    cases = [case for family_id in ids for case in get_family_cases(family_id)]
    assert len(ids) >= 2
    for case, line in zip(cases, run_snippets(list(map(extract_snippet, cases)), tmp_path), strict=True):
        actual = tuple(line.split())
        expected = case.expect.protected or (case.expect.answer,)
        assert actual == expected[-len(actual) :], case.prompt
