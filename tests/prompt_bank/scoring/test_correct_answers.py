"""Correct answers pass in any wording, with and without the case's reference."""

import pytest

from tests.prompt_bank.scoring.correct_answers import CORRECT_ANSWERS
from tests.prompt_bank.scoring.support import get_failure_reasons, score_output


@pytest.mark.parametrize("hide_reference", [False, True])
@pytest.mark.parametrize(("case", "output"), CORRECT_ANSWERS, ids=range(len(CORRECT_ANSWERS)))
def test_correct_answer_passes(case, output, hide_reference):
    result = score_output(case.model_copy(update={"reference": None}) if hide_reference else case, output)
    assert result.decision == "pass", get_failure_reasons(result)
