import pytest

from gate_action.pipeline.review.review_input import MAX_NOTES_LENGTH, read_review_inputs
from tests.support import raises_code


def test_decisions_file_accepts_bom_crlf_and_any_letter_case(tmp_path):
    path = tmp_path / "decisions.jsonl"
    path.write_bytes(
        b'\xef\xbb\xbf{"Case-Id": "a", "decision": "Accept", "notes": null}\r\n\r\n'
        b'{"case_id": "b", "decision": "accept-with-notes", "notes": " fine "}\r\n'
        b'{"case_id": "c", "decision": "REJECT"}'
    )
    actual = [
        (review_input.case_id, review_input.is_rejection, review_input.notes)
        for review_input in read_review_inputs(path)
    ]
    assert actual == [("a", False, ""), ("b", False, "fine"), ("c", True, "")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a accept", "not JSON"),
        ('{"case_id": "a"}', "`decision`: missing"),
        ('{"case_id": "a", "decision": "maybe"}', "`decision`"),
        ('{"case_id": "a", "decision": "accept", "note": ""}', "did you mean `notes`"),
        (f'{{"case_id": "a", "decision": "accept", "notes": "{"x" * (MAX_NOTES_LENGTH + 1)}"}}', "`notes`"),
    ],
    ids=range(5),
)
def test_invalid_line_error_has_the_line_number(tmp_path, line, message):
    path = tmp_path / "decisions.jsonl"
    path.write_text(f"\n{line}\n")
    with raises_code("value_invalid" if line.startswith("{") else "json_invalid") as raised:
        list(read_review_inputs(path))
    assert message in raised.value.message.partition("decisions.jsonl:2: ")[2]


@pytest.mark.parametrize(("depth", "code"), [(30_000, "json_invalid"), (1 << 20, "line_too_long")])
def test_a_deep_or_huge_line_is_refused(tmp_path, depth, code):
    (tmp_path / "decisions.jsonl").write_text("[" * depth)
    with raises_code(code) as raised:
        list(read_review_inputs(tmp_path / "decisions.jsonl"))
    assert "decisions.jsonl:1: " in raised.value.message
