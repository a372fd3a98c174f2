from xml.etree import ElementTree as ET

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.modes import Mode
from gate_action.formats.violations import Code, Violation
from gate_action.reporting.summary import MAX_BYTES, render_summary, truncate_summary
from gate_action.reporting.templating import format_score
from gate_action.reporting.view import build_view
from prompt_bank.case import Pool
from tests.gate_action.reporting.results import (
    GenerationFailure,
    answer_correctly,
    answer_incorrectly,
    build_baseline,
    build_custom_case,
    build_injection_quarantine,
    build_injection_result,
    draw_sample_cases,
)

TEMPLATE_TAGS = {
    "main",
    "h2",
    "h3",
    "p",
    "ul",
    "li",
    "strong",
    "code",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}


def render_text(result):
    return render_summary(build_view(result)).decode()


def test_regression_summary_lists_reason_and_worst_cases_first(result_factory):
    cases = draw_sample_cases(30)
    text = render_text(
        result_factory.build_result(cases, answer_incorrectly, baseline=build_baseline(cases, bits_added=0.3))
    )
    fragments = ["Fail", "worse than the baseline", "Changed since the baseline: model", "What to do"]
    fragments += [
        "was 100.0",
        "Answer: `Bananas.`",
        "Baseline: `",
        "❌ regression",
        "(advisory)",
        "Integrity",
    ]
    offsets = [text.index(part) for part in fragments]
    assert offsets == sorted(offsets)
    assert "and 25 more" in text


def test_smoke_failure_includes_error_detail(result_factory):
    cases = [build_custom_case("s", holdout_pool=Pool.SMOKE), build_custom_case()]
    text = render_text(
        result_factory.build_result(
            cases, lambda case: GenerationFailure("trap", "unreachable") if case.case_id == "s" else "Hi."
        )
    )
    assert "trapped or returned an error" in text
    assert "No answer: `unreachable`" in text
    assert "`c1`" not in text


def test_score_below_threshold_is_rounded_down():
    assert (
        format_score(83.99),
        format_score(84),
        format_score(0.1 + 0.7),
        format_score(66.66, round_down=False),
    ) == (
        "83.9",
        "84.0",
        "0.8",
        "66.7",
    )


def test_quality_caveat_appears_only_in_pr_mode(result_factory):
    assert "no quality claim" in render_text(
        result_factory.build_result(draw_sample_cases(10), answer_incorrectly)
    )
    audit = render_text(
        result_factory.build_result(draw_sample_cases(10), answer_correctly, mode=Mode.MANUAL_AUDIT)
    )
    assert audit.startswith("## ✅ eval-gate: Pass")
    assert "no quality claim" not in audit
    assert "advisory" not in audit


def test_maximum_score_has_confidence_interval(result_factory):
    text = render_text(
        result_factory.build_result(
            [build_custom_case(expect={"answer": "42"}, focus_area="short_reasoning")], lambda _: "42"
        )
    )
    assert "| overall | 100.0 | 20 to 100 | 84 | 1 of 1 | 20 to 100% |" in text
    assert "| reasoning is right | | | 90% | 1 of 1 | 20 to 100% |" in text


def test_missed_threshold_is_marked_only_in_gating_pool(result_factory):
    cases = [build_custom_case(expect={"answer": "42"}, focus_area="short_reasoning")]
    audit = render_text(result_factory.build_result(cases, answer_incorrectly, mode=Mode.MANUAL_AUDIT))
    assert all(f"| ❌ {row} |" in audit for row in ("overall", "short_reasoning", "reasoning is right"))
    assert "❌" not in render_text(result_factory.build_result(cases, answer_incorrectly))


def test_interval_treats_family_as_one_sample(result_factory):
    def compute_pass_rate(family_count):
        cases = [
            build_custom_case(f"c{index}", template_id=f"t{index % family_count}", expect={"answer": "42"})
            for index in range(12)
        ]
        return build_view(result_factory.build_result(cases, answer_incorrectly)).pools[0].rows[0].pass_rate

    assert compute_pass_rate(12).high < 0.3
    assert compute_pass_rate(1).high > 0.7


@pytest.mark.parametrize("build_result", [build_injection_result, build_injection_quarantine])
def test_injection_payload_appears_only_in_code_spans(result_factory, build_result):
    text = render_text(build_result(result_factory))
    assert not [line for line in text.splitlines() if line.lstrip().startswith("::")]
    assert not set(text) & set("\x00\x1b\r\x9b\u202e")
    rendered = ET.fromstring(f"<main>{cmarkgfm.github_flavored_markdown_to_html(text)}</main>")  # noqa: S314
    assert {element.tag for element in rendered.iter()} <= TEMPLATE_TAGS
    code_text = "".join(code.text for code in rendered.iter("code"))
    prose_text = "".join(
        (element.tail or "") + ("" if element.tag == "code" else element.text or "")
        for element in rendered.iter()
    )
    for fragment in ("@octocat", "#1", "<script>", r"\x00\x1b", "]]>"):
        assert fragment in code_text
        assert fragment not in prose_text


def test_long_summary_is_truncated_to_byte_limit_and_keeps_verdict(result_factory):
    violations = [Violation(code, f"{index}" + "✅" * 30_000) for code in Code for index in range(12)]
    data = render_summary(
        build_view(
            result_factory.build_result([build_custom_case()], answer_incorrectly, violations=violations)
        )
    )
    assert MAX_BYTES - 3000 < len(data) <= MAX_BYTES
    text = data.decode()
    assert text.startswith("## ⛔ eval-gate: Quarantine")
    assert "Truncated" in text
    assert all(f"critical violation: `{code}`" in text for code in Code)


@given(st.integers(MAX_BYTES - 3, MAX_BYTES + 200), st.integers(1, 50))
def test_summary_is_truncated_at_line_break(size, width):
    line = ("✅" * width + "\n").encode()
    markdown = line * (size // len(line)) + b"x" * (size % len(line))
    truncated = truncate_summary(markdown)
    assert len(truncated) <= MAX_BYTES
    assert (truncated == markdown) == (size <= MAX_BYTES)
    assert {text for text in truncated.decode().splitlines() if "✅" in text} == {"✅" * width}
