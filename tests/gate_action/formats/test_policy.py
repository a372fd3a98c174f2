import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.policy import Policy
from gate_action.formats.profile import TokenRange
from gate_action.storage.user_files import load_policy
from prompt_bank.case import FocusArea, Pool
from tests.support import raises_code

VALID_POLICY = 'version = "2"\n\n[thresholds]\neach-area = 60\n\n[cases.sealed]\nrewriting = 3\n'


@pytest.fixture
def policy_loader(tmp_path):
    def load_policy_text(text):
        (tmp_path / "eval-policy.toml").write_bytes(text.encode())
        return load_policy(tmp_path / "eval-policy.toml")

    return load_policy_text


def test_partial_table_overrides_only_specified_keys(policy_loader):
    policy = policy_loader(VALID_POLICY)
    counts = policy.cases.get_counts(Pool.SEALED)
    assert (policy.thresholds.each_area, policy.thresholds.overall) == (60, 84)
    assert (counts[FocusArea.REWRITING], counts[FocusArea.SUMMARIZATION]) == (3, 14)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VALID_POLICY,
        VALID_POLICY.replace("\n", "\r\n\r\n"),
        VALID_POLICY.upper(),
        VALID_POLICY.replace("-", "_"),
        "# note\n" + VALID_POLICY,
    ],
)
def test_formatting_variants_have_same_digest(policy_loader, text):
    assert policy_loader(text).sha256 == policy_loader(VALID_POLICY).sha256


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'version = "2"\n\n[treshold]\noverall = 1\n',
            r":3: `treshold`: unknown key; did you mean `thresholds`",
        ),
        ('version = "2"\n[thresholds]\n\noverall = 184\n', r":4: `thresholds.overall`: .* 100"),
        ('version = "2"\n[thresholds]\noverall = nan\n', r":3: `thresholds.overall`"),
        ('version = "2"\n[cases.sealed]\nrewritng = 1\n', r":3: `cases.sealed.rewritng"),
        ("[thresholds]\noverall = 1\n", "add version"),
        ('version = "2"\n[thresholds]\noverall = 1\nOverall = 2\n', "duplicate key"),
        ("x = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_policy_error_reports_line_and_key(policy_loader, text, message):
    with raises_code("nesting_too_deep" if text.endswith("[") else "value_invalid") as raised:
        policy_loader(text)
    assert re.search(message, raised.value.message)


def test_numbers_digest_ignores_allow_table_but_not_thresholds(policy_loader):
    assert policy_loader('[allow]\nworkers = ["worker.js"]\n').numbers_sha256 == Policy().numbers_sha256
    assert policy_loader(VALID_POLICY).numbers_sha256 != Policy().numbers_sha256


@given(st.integers(1, 50), st.integers(0, 500), st.integers(1, 64), st.integers(1, 1000))
def test_clamp_limit_rounds_up_to_step_within_range(minimum, span, step, max_tokens):
    valid_limits = range(minimum, minimum + span + 1, step)
    expected = next((limit for limit in valid_limits if limit >= max_tokens), valid_limits[-1])
    assert TokenRange(minimum=minimum, maximum=minimum + span, step=step).clamp_limit(max_tokens) == expected


@pytest.mark.parametrize(
    "table", ["[cases]\npull-request = 2000\nsamples = 100", "[thresholds]\nmax-malformed = 9007199254740993"]
)
def test_count_above_max_cases_is_rejected(policy_loader, table):
    with raises_code("value_invalid") as raised:
        policy_loader(f'version = "2"\n{table}')
    assert re.search(r"100,?000", raised.value.message)


@pytest.mark.parametrize(
    ("edit", "should_match"),
    [
        ("[limits]\nretries = 1", True),
        ("[scoring]\npass-mark = 84", True),
        ("[scoring]\npass-mark = 83", False),
        ("[scoring.nugget-coverage]\neasy = 0.5", False),
        ("[cases.shadow]\nrewriting = 1", False),
        ("[regression]\nscore-margin = 50", False),
    ],
)
def test_known_digest_matches_only_equal_thresholds_weights_and_counts(policy_loader, edit, should_match):
    known_sha256 = policy_loader(VALID_POLICY).numbers_sha256
    assert (
        policy_loader(VALID_POLICY + edit).resolve_numbers_digest(known_sha256) == known_sha256
    ) == should_match
