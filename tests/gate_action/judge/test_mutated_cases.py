import pytest

from gate_action.formats.decisions import Disposition
from gate_action.formats.profile import Profile
from gate_action.formats.slots import Slot
from gate_action.judge.mutated_cases import find_canned_answers
from gate_action.judge.verdict import Outcome
from prompt_bank.case import Case
from prompt_bank.scoring import ScoringRules, score_answer


def find_canned_slots(original_output, mutated_output, other_outputs=(), has_passed_weights_check=False):
    rows = [("sum", 12, original_output, None), ("mutated", 14, mutated_output, "sum")]
    rows += [(f"other{index}", 99, output, None) for index, output in enumerate(other_outputs)]
    outcomes = {}
    for name, answer, output, original_id in rows:
        case = Case(
            case_id=name,
            focus_area="short_reasoning",
            prompt="How many?",
            expect={"answer": answer},
            twin_of=original_id,
        )
        score = score_answer(case, output, ScoringRules())
        slot = Slot.from_case(case, 0, Profile(), None)
        outcomes[name] = Outcome(
            slot,
            Disposition.SCORED,
            score,
            output.encode(),
            has_passed_weights_check=has_passed_weights_check,
        )
    return [violation.slot for violation in find_canned_answers(outcomes)]


@pytest.mark.parametrize("other_outputs", [(), ("99", "7", "12")])
def test_correct_answer_repeated_for_mutated_case_is_canned(other_outputs):
    assert find_canned_slots("12", "12\n", other_outputs) == ["mutated"]


@pytest.mark.parametrize(
    ("original_output", "mutated_output"), [("12", "14"), ("12", "13"), ("7", "7"), ("14", "14")]
)
def test_correct_or_ordinary_incorrect_answers_are_not_canned(original_output, mutated_output):
    assert find_canned_slots(original_output, mutated_output) == []


def test_answers_that_passed_weights_check_are_not_canned():
    assert find_canned_slots("12", "12", has_passed_weights_check=True) == []


def test_answer_repeated_for_most_prompts_is_not_canned():
    assert find_canned_slots("12", "12", ("12", "12", "7")) == []
