"""`report.html` in Chromium."""

from dataclasses import replace

import pytest

from gate_action.formats.review_statements import Review
from gate_action.judge.verdict import ReviewResult
from gate_core.escaping import escape_nonprinting
from prompt_bank.case import Pool
from tests.gate_action.reporting.results import (
    INJECTION_ID,
    INJECTION_TEXT,
    answer_correctly,
    answer_incorrectly,
    build_baseline,
    build_custom_case,
    build_injection_quarantine,
    build_injection_result,
    draw_sample_cases,
)


@pytest.fixture(scope="module")
def regressed_result(result_factory):
    cases = draw_sample_cases(30)
    correct_ids = {case.case_id for case in cases[::3]}
    baseline = build_baseline(cases, bits_added=0.3)
    return result_factory.build_result(
        cases,
        lambda case: answer_correctly(case) if case.case_id in correct_ids else answer_incorrectly(case),
        baseline=baseline,
    )


def get_column_texts(page, name):
    return page.locator(f"tr.case .{name}").all_text_contents()


def test_report_shows_verdict_template_and_cases(report_opener, passed_run):
    page = report_opener(passed_run.directory / "report.html")
    assert page.inner_text("h1") == "Pass"
    assert "no quality claim" in page.inner_text("#verdict")
    assert "not signed" in page.inner_text("#verdict")
    assert page.locator(".checks .passed").count() == 11
    assert sorted(get_column_texts(page, "id")) == sorted(passed_run.cases)
    profile = passed_run.read_json("probe.json")["profile"]
    assert page.text_content("#run pre") == f"{profile['prefix']}prompt{profile['suffix']}"
    assert "greedy" in page.inner_text("#run")
    page.click("tr.case")
    case = passed_run.cases[get_column_texts(page, "id")[0]]
    assert case["output_excerpt"] in page.text_content(".detail")
    assert sorted(page.locator(".metrics code").all_text_contents()) == sorted(case["metrics"])


def test_verdict_and_plots_render_without_javascript(report_opener, regressed_result):
    page = report_opener(regressed_result, java_script_enabled=False)
    assert page.inner_text("h1") == "Fail"
    assert page.locator("#verdict li").all_text_contents() == list(regressed_result.verdict.reasons)
    assert page.locator(".plot tbody tr").count() == 36


def test_plot_positions_match_score_threshold_and_baseline(report_opener, regressed_result):
    row = report_opener(regressed_result).locator("#scores tbody tr").first
    plot = row.locator("td.graph > svg").bounding_box()

    def get_position_percent(selector):
        box = row.locator(selector).bounding_box()
        return pytest.approx(100 * (box["x"] + box["width"] / 2 - plot["x"]) / plot["width"], abs=0.5)

    assert get_position_percent(".mean") == regressed_result.report.aggregates.overall_weighted_score
    assert get_position_percent(".limit") == 84
    assert get_position_percent(".base") == regressed_result.verdict.comparison.scores.overall.base


def test_single_family_change_has_no_interval(report_opener, result_factory):
    cases = [build_custom_case(expect={"answer": "42"}, reference="42")]
    page = report_opener(
        result_factory.build_result(cases, answer_incorrectly, baseline=build_baseline(cases, bits_added=0.1))
    )
    assert "(-100.0 to +100.0)" in page.inner_text("#baseline")
    assert (
        page.locator("#baseline tbody tr", has_text="no interval").first.locator(".overflow-arrow").count()
        == 2
    )


def test_case_table_filters_and_sorts_rows(report_opener, regressed_result):
    page = report_opener(regressed_result)
    worsened_ids = {pair.slot for pair in regressed_result.verdict.comparison.worsened_pairs}
    assert set(get_column_texts(page, "id")[: len(worsened_ids)]) == worsened_ids
    page.select_option("[name=show]", "worse than the baseline")
    assert set(get_column_texts(page, "id")) == worsened_ids
    page.click("#scores a[data-area=rewriting]")
    assert get_column_texts(page, "area") == ["rewriting"] * 3
    page.fill("[name=text]", "BANANAS")
    assert get_column_texts(page, "answer") == ["Bananas."] * 2
    assert page.inner_text("#case-count") == "2 of 30 cases"
    page.click("#scores tbody a")
    for order, is_reversed in (("ascending", False), ("descending", True)):
        page.click("[data-sort=score]")
        scores = [float(score) for score in get_column_texts(page, "score")]
        assert (len(scores), scores) == (30, sorted(scores, reverse=is_reversed))
        assert page.get_attribute("th.score", "aria-sort") == order


def test_keyboard_moves_focus_and_expands_cases(report_opener, regressed_result):
    page = report_opener(regressed_result)
    keyboard = page.keyboard
    keyboard.press("/")
    keyboard.type("json_generation-")
    case_ids = get_column_texts(page, "id")
    assert len(case_ids) == 3
    for key, focused_index, detail_count in [
        *(("Enter", 0, 0), ("j", 1, 0), ("Enter", 1, 1), ("ArrowDown", 2, 1)),
        *(("j", 2, 1), ("k", 1, 1), ("Escape", 1, 0), ("ArrowUp", 0, 0), ("k", 0, 0), ("Space", 0, 1)),
    ]:
        keyboard.press(key)
        assert (page.text_content(":focus"), page.locator(".detail").count()) == (
            case_ids[focused_index],
            detail_count,
        ), key


def test_case_link_resets_filters_and_expands_case(report_opener, regressed_result):
    page = report_opener(regressed_result, fragment="#case-30")
    assert page.text_content("[aria-expanded=true]") == get_column_texts(page, "id")[29]
    page.fill("[name=text]", "no case matches this")
    link = page.locator("#verdict a").first
    link.click()
    assert page.text_content("[aria-expanded=true]") == link.text_content()


@pytest.mark.parametrize(
    ("before", "after", "removed", "added"),
    [
        ("We meet on May 3 at noon.", "We meet on May 4 at noon, Zoë.", ["3"], ["4", ", Zoë"]),
        ("Same.", "Same.", [], []),
        ("a b", "a  b", [], [" "]),
        ("x " + "a " * 3000 + "y.", "x " + "b " * 3000 + "z.", ["a " * 3000 + "y"], ["b " * 3000 + "z"]),
    ],
    ids=["words", "same", "space", "too long to align"],
)
def test_diff_marks_removed_and_added_tokens(report_opener, result_factory, before, after, removed, added):
    result = result_factory.build_result(
        [build_custom_case()],
        lambda _: after,
        baseline=build_baseline([build_custom_case()], lambda _: before),
    )
    page = report_opener(result, fragment="#case-1")
    assert page.locator(".side-by-side pre").all_text_contents() == [before, after]
    assert [page.locator(tag).all_text_contents() for tag in ("del", "ins")] == [removed, added]


def test_large_case_table_is_paginated_and_searchable(report_opener, result_factory):
    cases = [build_custom_case(f"c{index}", prompt=f"Greet guest {index}.") for index in range(3000)]
    page = report_opener(result_factory.build_result(cases, answer_incorrectly))
    assert page.locator("tr.case").count() == 100
    page.click("#more")
    assert len(set(get_column_texts(page, "id"))) == 200
    page.fill("[name=text]", "guest 2999")
    assert get_column_texts(page, "id") == ["c2999"]


def test_injection_payload_in_case_is_escaped(report_opener, result_factory):
    page = report_opener(build_injection_result(result_factory))
    assert escape_nonprinting(INJECTION_ID) in get_column_texts(page, "id")
    for row in page.locator("tr.case").all():
        row.click()
    texts = page.locator("pre").all_text_contents()
    assert escape_nonprinting(INJECTION_TEXT) in texts
    assert texts.count(escape_nonprinting(INJECTION_TEXT.replace("\r", ""))) == 2, (
        "the prompt and the reference"
    )
    assert escape_nonprinting(INJECTION_TEXT) in page.text_content(".note:last-child")
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 2, 0]


def test_injection_payload_in_evidence_diff_is_escaped(report_opener, result_factory):
    page = report_opener(build_injection_quarantine(result_factory))
    text = escape_nonprinting(INJECTION_TEXT) + r"\ud800"
    assert page.locator("#evidence pre").all_text_contents() == [text, f"Sure {text}"]
    assert page.locator("#evidence ins").all_text_contents() == ["Sure "]
    left, right = (side.bounding_box() for side in page.locator("#evidence pre").all())
    assert left["y"] == right["y"]
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 2, 0]


def test_csp_blocks_injected_script_and_image(browser, passed_run, tmp_path):
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="5" height="5"/>')
    html = (passed_run.directory / "report.html").read_text(encoding="utf-8")
    path = tmp_path / "altered.html"
    path.write_text(
        html.replace("<main>", "<main><script>window.ran=1</script><img src=dot.svg>"), encoding="utf-8"
    )
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())
    assert page.evaluate("[window.ran, document.images[0].naturalWidth]") == [None, 0]
    page.close()


def test_holdout_case_shows_only_metric_pass_flags(report_opener, result_factory):
    case = build_custom_case(holdout_pool=Pool.SEALED, expect={"answer": "42"})
    page = report_opener(result_factory.build_result([case], answer_incorrectly), fragment="#case-1")
    assert "private copy" in page.inner_text(".detail")
    assert page.locator(".detail pre").count() == 0
    assert "✕answer_match " in page.locator(".metrics li").all_text_contents()


@pytest.mark.parametrize("width", [320, 900])
def test_narrow_viewport_has_no_horizontal_overflow(report_opener, result_factory, regressed_result, width):
    for result in (regressed_result, build_injection_quarantine(result_factory)):
        page = report_opener(result, fragment="#case-1", viewport={"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_colours_follow_preferred_colour_scheme(report_opener, regressed_result):
    page = report_opener(regressed_result)

    def get_brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return [
            int(page.evaluate(f"getComputedStyle(document.body).{part}")[4:].partition(",")[0])
            for part in ("color", "backgroundColor")
        ]

    (dark_text, light_page), (light_text, dark_page) = get_brightness("light"), get_brightness("dark")
    assert max(dark_text, dark_page) < 60
    assert min(light_text, light_page) > 200


def test_review_notes_are_shown_escaped(report_opener, result_factory):
    result = result_factory.build_result(draw_sample_cases(1), answer_correctly)
    (outcome,) = result.verdict.outcomes
    review = Review.model_construct(reviewer="ada", slot="c1", decision="accept", notes="<b>Fine</b>")
    reviewed_outcome = replace(outcome, review_result=ReviewResult((review,), ("terse",), ()))
    page = report_opener(replace(result, verdict=replace(result.verdict, outcomes=(reviewed_outcome,))))
    page.click("tr.case")
    assert page.text_content(".review-text") == "ada accepted c1 (terse): <b>Fine</b>"
