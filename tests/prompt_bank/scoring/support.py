from prompt_bank.case import Case
from prompt_bank.scoring import ScoringRules, score_answer

RULES = ScoringRules()


def build_case(area, prompt, reference=None, tier="medium", **expect):
    return Case(focus_area=area, prompt=prompt, reference=reference, difficulty_tier=tier, expect=expect)


def score_output(case, output):
    return score_answer(case, output, RULES)


def get_failure_reasons(result):
    return {
        name: metric.reason
        for name, metric in result.metrics.items()
        if not metric.passed or metric.review_flag
    }
