import re

import pytest

from gate_core.toml import parse_toml
from prompt_bank.scoring import ScoringRules
from tests.prompt_bank.scoring.support import RULES
from tests.support import raises_code


def test_partial_table_overrides_only_its_keys():
    text = "nugget-coverage.Hard = 0.9\n[weights.Rewriting]\nquality = 0.5\nadherence = 0.2\n"
    rules = parse_toml(ScoringRules, text, "policy.toml")
    assert rules.nugget_coverage == {"easy": 0.6, "medium": 0.7, "hard": 0.9}
    assert dict(rules.weights["rewriting"]) == {
        "validity": 0.2,
        "adherence": 0.2,
        "quality": 0.5,
        "constraint_safety": 0.1,
    }
    assert rules.weights["summarization"] == RULES.weights["summarization"]


def test_rules_round_trip_through_json():
    assert ScoringRules.model_validate(RULES.model_dump(mode="json")) == RULES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\npas_mark = 80", "policy.toml:2: `pas_mark`: unknown key; did you mean `pass_mark`"),
        ("pass_mark = 50", "`review_from` .72. is greater than `pass_mark`"),
        ("echo_fail_from = 60", "policy.toml:1: `echo_fail_from`"),
        ("[weights.rewriting]\nquality = 0.9", "`weights.rewriting`: the four weights sum to 1.5"),
        ("[weights.rewritting]\nquality = 0.4", "rewritting"),
    ],
)
def test_invalid_rule_error_names_the_key(text, message):
    with raises_code("value_invalid") as raised:
        parse_toml(ScoringRules, text, "policy.toml")
    assert re.search(message, raised.value.message)
