"""Scored outcomes for tests of the decision rules."""

from gate_action.formats.decisions import Disposition
from gate_action.formats.profile import Profile
from gate_action.formats.slots import Slot
from gate_action.judge.verdict import Outcome
from prompt_bank.case import Pool
from prompt_bank.public_bank import DEFAULT_COUNTS, draw_public_cases
from prompt_bank.scoring import ScoringRules, score_answer

RULES = ScoringRules()


def build_outcome(case, output=None):
    result = score_answer(case, case.reference if output is None else output, RULES)
    return Outcome(Slot.from_case(case, 0, Profile(), None), Disposition.SCORED, result)


PERFECT = [build_outcome(case) for case in draw_public_cases(b"seed", DEFAULT_COUNTS[Pool.SEALED])]
