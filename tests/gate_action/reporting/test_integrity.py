from dataclasses import replace

import pytest

from gate_action.formats.policy import Policy
from gate_action.formats.violations import Code, Violation
from gate_action.reporting.integrity import MAX_EVIDENCE, group_violations, list_integrity_checks
from tests.gate_action.reporting.results import GenerationFailure, answer_incorrectly, build_custom_case


def get_unpassed_checks(result):
    return {
        check.code: (check.state, check.detail)
        for check in list_integrity_checks(result)
        if check.state != "passed"
    }


def test_all_checks_pass_when_weights_check_passes(result_factory):
    assert [
        (check.code, check.state)
        for check in sorted(
            list_integrity_checks(result_factory.build_result([build_custom_case()], answer_incorrectly)),
            key=lambda check: check.code,
        )
    ] == [(code, "passed") for code in sorted(Code)]


@pytest.mark.parametrize("code", Code)
def test_violated_check_is_first_and_others_are_inconclusive(result_factory, code):
    first, *rest = list_integrity_checks(
        result_factory.build_result(
            [build_custom_case()], answer_incorrectly, violations=[Violation(code, "seen")]
        )
    )
    assert (first.code, first.state) == (code, "violated")
    assert {check.state for check in rest} == {"inconclusive"}


def test_answer_without_passed_weights_check_is_inconclusive(result_factory):
    result = result_factory.build_result(
        [build_custom_case()], answer_incorrectly, has_passed_weights_check=False
    )
    assert get_unpassed_checks(result) == {
        Code.NOT_FROM_WEIGHTS: ("inconclusive", "0 of 1"),
        Code.CANNED_ANSWER: ("inconclusive", "not checked"),
    }
    waived = result.plan.manifest.model_copy(update={"policy": Policy(witness={"waived": True})})
    assert (
        "waived"
        in get_unpassed_checks(replace(result, plan=replace(result.plan, manifest=waived)))[
            Code.NOT_FROM_WEIGHTS
        ][1]
    )


def test_crosscheck_is_inconclusive_without_answers(result_factory):
    result = result_factory.build_result(
        [build_custom_case()], lambda _: GenerationFailure("context_overflow")
    )
    assert get_unpassed_checks(result)[Code.CROSSCHECK_MISMATCH] == ("inconclusive", "0 of 0")


def test_evidence_limit_applies_per_violation_code(result_factory):
    violations = [Violation(Code.REMOTE_REQUEST, str(index)) for index in range(500)]
    result = result_factory.build_result(
        [build_custom_case()],
        answer_incorrectly,
        violations=[*violations, Violation(Code.SERVICE_WORKER, "one")],
    )
    counts = [(len(group.evidence), group.omitted_count) for group in group_violations(result, private=False)]
    assert counts == [(MAX_EVIDENCE, 500 - MAX_EVIDENCE), (1, 0)]
