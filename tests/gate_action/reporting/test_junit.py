from xml.etree import ElementTree as ET

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.modes import Mode
from gate_action.formats.violations import Code, Violation
from gate_action.reporting.junit import render_junit
from gate_action.reporting.view import build_view
from gate_core.escaping import escape_nonprinting
from prompt_bank.case import Pool
from tests.gate_action.reporting.results import (
    INJECTION_ID,
    INJECTION_TEXT,
    GenerationFailure,
    answer_correctly,
    answer_incorrectly,
    build_baseline,
    build_custom_case,
    build_injection_quarantine,
    build_injection_result,
    draw_sample_cases,
)


def parse_junit(result):
    return ET.fromstring(b"".join(render_junit(build_view(result))))  # noqa: S314


def get_test_names(root, result_tag):
    return {test.get("name") for test in root.iter("testcase") if test.find(result_tag) is not None}


@given(
    answers=st.lists(
        st.tuples(st.sampled_from(Pool), st.sampled_from(["42", "42", "7", GenerationFailure("trap"), None])),
        min_size=1,
        max_size=4,
    ),
    mode=st.sampled_from([Mode.PR, Mode.NIGHTLY, Mode.RELEASE_CANDIDATE, Mode.MANUAL_AUDIT]),
    anomalies=st.sampled_from([(), (), ("token_counts",)]),
    violations=st.sampled_from([(), (), (), (Violation(Code.REMOTE_REQUEST, "a request"),)]),
)
def test_junit_has_no_failure_if_and_only_if_run_passes(result_factory, answers, mode, anomalies, violations):
    cases = [
        build_custom_case(
            str(index), holdout_pool=pool, focus_area="short_reasoning", expect={"answer": "42"}
        )
        for index, (pool, _) in enumerate(answers)
    ]
    result = result_factory.build_result(
        cases,
        lambda case: answers[int(case.case_id)][1],
        mode=mode,
        anomalies=anomalies,
        violations=violations,
    )
    root = parse_junit(result)
    assert bool(get_test_names(root, "failure") | get_test_names(root, "error")) == (
        result.verdict.decision != "pass"
    )
    for group in (root, *root):
        for attribute, tag in {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }.items():
            assert int(group.get(attribute)) == len(list(group.iter(tag)))


def test_low_advisory_scores_are_skipped(result_factory):
    cases = draw_sample_cases(10)
    root = parse_junit(result_factory.build_result(cases, answer_incorrectly))
    assert (root.get("failures"), root.get("errors")) == ("0", "0")
    assert get_test_names(root, "skipped") == {case.case_id for case in cases}


def test_missed_threshold_fails_blocking_cases(result_factory):
    cases = draw_sample_cases(10)
    failing_ids = {case.case_id for case in cases[:3]}
    result = result_factory.build_result(
        cases,
        lambda case: answer_incorrectly(case) if case.case_id in failing_ids else answer_correctly(case),
        mode=Mode.MANUAL_AUDIT,
    )
    assert get_test_names(parse_junit(result), "failure") == {"manual_audit", *failing_ids}


def test_regression_fails_regressed_cases(result_factory):
    cases = draw_sample_cases(30)
    baseline = build_baseline(
        cases, lambda case: answer_incorrectly(case) if case is cases[0] else answer_correctly(case)
    )
    root = parse_junit(result_factory.build_result(cases, answer_incorrectly, baseline=baseline))
    assert get_test_names(root, "failure") == {"pr", *(case.case_id for case in cases[1:])}


def test_pending_review_fails_its_case(result_factory):
    root = parse_junit(
        result_factory.build_result([build_custom_case()], answer_incorrectly, anomalies=("token_counts",))
    )
    assert get_test_names(root, "failure") == {"pr", "c1"}


def test_incomplete_run_marks_all_tests_provisional(result_factory):
    cases = draw_sample_cases(10)
    root = parse_junit(
        result_factory.build_result(cases, lambda case: None if case is cases[0] else answer_correctly(case))
    )
    assert get_test_names(root, "error") == {"pr"}
    assert all("PROVISIONAL" in test[0].get("message") for test in root.iter("testcase"))


def test_injection_payload_round_trips_as_text(result_factory):
    failure = next(
        test
        for test in parse_junit(build_injection_result(result_factory)).iter("testcase")
        if test.get("name") == escape_nonprinting(INJECTION_ID)
    )[0]
    assert f"Answer: {escape_nonprinting(INJECTION_TEXT)}" in failure.text


@pytest.mark.parametrize("build_result", [build_injection_result, build_injection_quarantine])
def test_injection_payload_adds_no_xml_element(result_factory, build_result):
    tags = {element.tag for element in parse_junit(build_result(result_factory)).iter()}
    assert tags <= {"testsuites", "testsuite", "testcase", "failure", "skipped"}
