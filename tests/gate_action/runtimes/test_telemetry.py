import json

import pytest

from gate_action.formats.digests import digest_bytes
from gate_action.formats.events import WasmtimeAttempt
from gate_action.runtimes.slm1.telemetry import is_telemetry_consistent
from native_crosscheck.abi import Call, Request
from native_crosscheck.decoding import WeightsCheckResult

DIAGNOSTICS = {"prompt_token_count": 3, "generated_token_count": 10, "tokenizer_output": "256,104,105"}
PASSED_CHECK = WeightsCheckResult(
    gap=0,
    prompt_tokens=3,
    generated_tokens=10,
    pairing="adjacent",
    prompt_ids_sha256=digest_bytes(b"256,104,105"),
)


def is_consistent(diagnostics, result, first_tokens=None):
    text = diagnostics if isinstance(diagnostics, str) else json.dumps(DIAGNOSTICS | diagnostics)
    call = Call(export="generate", args=(), code=0, result=b"ten tokens")
    attempt = WasmtimeAttempt(slot="c", calls=(call,), diagnostics=text.encode(), milliseconds=1)
    request = Request(prompt=b"hi", max_tokens=20, first_tokens=first_tokens)
    return is_telemetry_consistent(request, attempt, result)


@pytest.mark.parametrize(
    "diagnostics",
    [{}, {"generated_token_count": 11}, {"tokenizer_output": "256,104,..."}, {"tokenizer_output": ""}],
)
def test_telemetry_matching_the_weights_check_is_consistent(diagnostics):
    assert is_consistent(diagnostics, PASSED_CHECK)


@pytest.mark.parametrize(
    "diagnostics",
    [
        {"prompt_token_count": 4},
        {"generated_token_count": 2},
        {"generated_token_count": 20},
        {"generated_token_count": "10"},
        {"tokenizer_output": "256,104,106"},
        "[]",
        "not JSON",
    ],
)
def test_mismatched_or_malformed_telemetry_is_inconsistent(diagnostics):
    assert not is_consistent(diagnostics, PASSED_CHECK)


@pytest.mark.parametrize(
    ("count", "expected"), [(0, False), (1, True), (20, True), (21, False), (True, False)]
)
def test_token_count_is_only_range_checked_without_weights_check(count, expected):
    assert is_consistent({"generated_token_count": count}, None) == expected


def test_streamed_generation_may_count_only_the_last_step():
    assert is_consistent({"generated_token_count": 1}, PASSED_CHECK, first_tokens=1)
