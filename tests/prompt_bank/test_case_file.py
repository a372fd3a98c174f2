import json
import re
import subprocess
import sys
import tracemalloc

import pytest

from prompt_bank.case_file import MAX_LINE_CHARACTERS, read_answered_cases, read_cases, serialize_case
from tests.prompt_bank.scoring.wrong_answers import draw_bank_cases
from tests.support import raises_code

VALID_CASE = {"focus_area": "short_reasoning", "prompt": "What is 6 x 7?"}


@pytest.fixture
def case_writer(tmp_path):
    def write_cases(*lines):
        path = tmp_path / "cases.jsonl"
        path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
        return path

    return write_cases


def test_serialized_cases_round_trip(case_writer):
    cases = draw_bank_cases(0)
    assert list(read_cases(case_writer(*map(serialize_case, cases)))) == cases
    answered = case_writer(*(json.loads(serialize_case(case)) | {"output": "x"} for case in cases))
    assert [case.prompt for case in read_answered_cases(answered)] == [case.prompt for case in cases]


def test_bom_crlf_key_case_and_shorthand_are_normalized(tmp_path):
    line = {
        "Focus-Area": "Short-Reasoning",
        "PROMPT": " a\r\nb\u2028c ",
        "difficulty_tier": None,
        "reference": 42,
        "expect": {"answer": 1e-7, "nuggets": ["a", ["b", 3]], "protected": "c", "forbidden": None},
    }
    path = tmp_path / "cases.jsonl"
    path.write_bytes(f"\ufeff\r\n{json.dumps(line, ensure_ascii=False)}\r\n\r\n".encode())
    (case,) = read_cases(path)
    assert (case.case_id, case.prompt, case.reference) == ("line-2", "a\nb\u2028c", "42")
    assert case.expect.answer == "0.0000001"
    assert (case.expect.nuggets, case.expect.protected) == ((("a",), ("b", "3")), ("c",))


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ('{"prompt": ', "json_invalid", "not JSON"),
        ([VALID_CASE], "json_invalid", "not a JSON object"),
        ('{"prompt": "a", "prompt": "b"}', "key_duplicated", "`prompt`: duplicate key"),
        ("[" * 100_000, "json_invalid", "nested deeper"),
        (" " * (MAX_LINE_CHARACTERS + 1), "line_too_long", "longer than"),
        ({"prompt": "a"}, "value_invalid", "`focus_area`: missing"),
        (VALID_CASE | {"focus_area": "poetry"}, "value_invalid", "`focus_area`"),
        (VALID_CASE | {"prompt": " \n"}, "value_invalid", "`prompt`: the string is blank"),
        (VALID_CASE | {"prompt": "\ud800"}, "value_invalid", "`prompt`"),
        (VALID_CASE | {"case_id": "line-1"}, "case_id_duplicated", "`case_id`: line 1 has the same id"),
        (
            VALID_CASE | {"expect": {"anwser": "42"}},
            "value_invalid",
            "`expect.anwser`: unknown key; did you mean `answer`",
        ),
        (VALID_CASE | {"expect": {"nuggets": [[]]}}, "value_invalid", "`expect.nuggets.0`"),
        (
            VALID_CASE | {"expect": {"protected": [""]}},
            "value_invalid",
            "`expect.protected.0`: the string is blank",
        ),
        (
            VALID_CASE | {"expect": {"min_words": 9, "max_words": 3}},
            "value_invalid",
            "`expect.max_words`: the value is less than",
        ),
        (
            VALID_CASE | {"expect": {"json_schema": {"type": "text"}}},
            "value_invalid",
            "`expect.json_schema`: not a valid JSON Schema",
        ),
        (
            VALID_CASE | {"expect": {"json_schema": {"pattern": "("}}},
            "value_invalid",
            "`expect.json_schema`: not a valid JSON Schema",
        ),
        (
            VALID_CASE | {"expect": {"json_schema": {"$ref": "#/nowhere"}}},
            "value_invalid",
            "`expect.json_schema`: a `.ref` is external or unresolvable",
        ),
        (
            VALID_CASE | {"expect": {"json_schema": {"requried": ["a"]}}},
            "value_invalid",
            "did you mean `required`",
        ),
    ],
    ids=range(18),
)
def test_invalid_line_error_names_file_line_and_key(case_writer, line, code, message):
    with raises_code(code) as raised:
        list(read_cases(case_writer(VALID_CASE, line)))
    assert re.search(f"cases.jsonl:2: .*{message}", raised.value.message)


def test_empty_missing_or_non_utf8_file_is_rejected(case_writer, tmp_path):
    with raises_code("case_file_empty"):
        list(read_cases(case_writer("")))
    with raises_code("file_unreadable"):
        list(read_cases(tmp_path / "absent"))
    path = case_writer()
    path.write_text(json.dumps(VALID_CASE), encoding="utf-16")
    with raises_code("file_not_utf8"):
        list(read_cases(path))


@pytest.mark.parametrize("output_fields", [{}, {"output": None}, {"output": "x" * 200_000}], ids=range(3))
def test_missing_or_oversized_output_is_rejected(case_writer, output_fields):
    with raises_code("output_too_long" if output_fields.get("output") else "value_invalid") as raised:
        list(read_answered_cases(case_writer(VALID_CASE | output_fields)))
    assert ":1: `output`" in raised.value.message


def test_answered_cases_are_read_in_constant_memory(case_writer):
    path = case_writer(*[VALID_CASE | {"output": "x" * 2000}] * 2000)
    next(read_answered_cases(path))
    tracemalloc.start()
    count = sum(1 for _ in read_answered_cases(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < path.stat().st_size / 10


def test_score_reads_stdin_and_applies_the_policy(tmp_path):
    policy = tmp_path / "eval-policy.toml"
    policy.write_text('version = "lenient-1"\n[scoring]\npass_mark = 75\n')
    line = VALID_CASE | {"expect": {"answer": 42}, "output": "Five sevens are 35, and one more gives 42."}
    command = [
        sys.executable,
        "-c",
        "from gate_action.cli import main; main()",
        "score",
        "-",
        "--policy",
        policy,
    ]
    process = subprocess.run(
        command, input=f"{json.dumps(line)}\nnonsense\n", capture_output=True, text=True, check=False
    )
    result = json.loads(process.stdout)
    assert list(result) == ["case_id", "metrics", "fatal_flags", "review_flags", "score", "decision"]
    assert (result["case_id"], result["score"], result["decision"]) == ("line-1", 75, "pass")
    assert process.returncode == 2
    assert "standard input:2: not JSON" in process.stderr
