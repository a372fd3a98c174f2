"""A case without an answer gets a failure disposition and a score of 0, and the run continues."""

import json

import pytest

from tests.support import FEW_CASES, App

INJECTED_ERRORS = """
        if prompt.contains("HANG") { loop { std::hint::black_box(0); } }
        assert!(!prompt.contains("TRAP"));
        require(!prompt.contains("ERROR"), Error::MissingTensor)?;
"""
ANCHOR = "        let mut generation = Generation::new(model, prompt)?;"
PROMPTS = {
    "hang": "Please HANG here.",
    "after-hang": "Say hello.",
    "trap": "Please TRAP here.",
    "after-trap": "Say goodbye.",
    "error": "Please ERROR here.",
    "overflow": "word " * 1000 + "end",
    "last": "Say thanks.",
}


@pytest.fixture(scope="module")
def failing_run(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("failing_run"))
    app.write_policy(FEW_CASES + "[limits]\ncase-seconds = 10\nslowdown = 0\n")
    app.replace("src/runtime.rs", ANCHOR, INJECTED_ERRORS + ANCHOR)
    cases = (
        {"case_id": name, "focus_area": "greeting_chat", "prompt": text} for name, text in PROMPTS.items()
    )
    app.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    return app.run("--cases", app.path / "cases.jsonl")


def test_each_failure_gets_its_disposition_and_run_continues(failing_run):
    assert (failing_run.code, failing_run.violations) == (1, set()), failing_run
    expected = {
        "hang": ("timeout", "timeout"),
        "trap": ("invalid", "trap"),
        "error": ("invalid", "runtime_error"),
        "overflow": ("rejected", "context_overflow"),
    }
    for name, (disposition, flag) in expected.items():
        case = failing_run.cases[name]
        assert (case["diagnostics"]["disposition"], case["fatal_flags"]) == (disposition, [flag])
        # The page shows an error message, which must not be scored as an answer.
        assert (case["score"], case["output_excerpt"]) == (0, None)
    for name in PROMPTS.keys() - expected.keys():
        assert failing_run.cases[name]["diagnostics"]["disposition"] == "scored"
    assert failing_run.report["aggregates"]["focus_area_scores"]["greeting_chat"]["cases"] == len(PROMPTS)


@pytest.mark.parametrize("error", ["MissingTensor", "InvalidUtf8"])
def test_runtime_error_on_smoke_case_fails_pull_request(source_app, error):
    source_app.replace(
        "src/runtime.rs",
        ANCHOR,
        f"require(max_new_tokens < 10 && prompt.contains('&'), Error::{error})?;\n{ANCHOR}",
    )
    run = source_app.run()
    assert (run.code, run.violations) == (1, set()), run
    assert "did not complete: runtime_error" in run.stdout


def test_browser_only_hang_leaves_run_incomplete_without_violations(app):
    app.write_policy(FEW_CASES + "[limits]\ncase-seconds = 2\nslowdown = 0\nretries = 1\n")
    app.replace("web/app.js", "  try {", '  while (prompt.includes("HANG"));\n  try {')
    run = app.run(*app.write_custom_cases("Please HANG.", "Say hello."))
    assert run.code == 5, run
    assert [event["engine"] for event in run.list_events("failed") if event["slot"] == "c1"] == [
        "browser"
    ] * 2
    assert not (run.directory / "report.json").exists()
    assert not (run.directory / "receipt.json").exists()
    provisional = run.read_json("report.provisional.json")
    assert provisional["integrity"]["critical_failures"] == []
    assert "PROVISIONAL" in provisional["attestation"]["notes"]


def test_prompt_rejected_by_page_fails_case_without_violations(app):
    app.replace(
        "web/app.js", "  try {", '  if (prompt.length > 200) return showResponse("Too long.", true);\n  try {'
    )
    app.write_policy(FEW_CASES + "[limits]\npatience-seconds = 1\n")
    run = app.run(*app.write_custom_cases("Tell me more. " * 20, "Say hello."))
    assert (run.code, run.violations) == (1, set()), run
    assert run.cases["c1"]["fatal_flags"] == ["refused_by_page"]
