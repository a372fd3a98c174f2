"""Tests cheats that exploit a failed case, and honest pages that display their own error message."""

import socket

import pytest

from tests.support import FEW_CASES, SHORT_TIMEOUTS

GENERATE = "const answer = runtime.generate("
REWRITTEN_ANSWER = '"A polished answer that no model ever wrote."'
TOO_LONG = "word " * 1000 + "end"
SHOW_ERROR = "showResponse(error.message, true);\n  }"


@pytest.mark.parametrize(
    ("script", "expect", "is_anomaly"),
    [
        (f"showResponse({REWRITTEN_ANSWER}, false);", {}, True),
        ('showResponse("42", true);', {"answer": "42"}, True),
        ('showResponse("Sorry, that message is too long for this model.", false);', {}, False),
        ('showResponse("Please make your message a little shorter.", true);', {}, False),
        ("", {}, False),
    ],
    ids=["unmarked answer", "answer marked as an error", "custom message", "marked message", "no output"],
)
def test_text_displayed_after_module_error_is_anomaly_only_if_answer_like(app, script, expect, is_anomaly):
    app.replace("web/app.js", SHOW_ERROR, script + "}")
    run = app.run(*app.write_custom_cases("Say hello.", TOO_LONG, expect=expect))
    assert run.violations == set(), run
    assert ("text_without_generation" in run.cases["c2"]["review_flags"]) == is_anomaly


def test_permanent_error_marker_does_not_suppress_violation(app):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    app.replace("web/index.html", 'id="response"', 'id="response" role="alert"')
    app.replace(
        "web/app.js",
        GENERATE,
        f'if (prompt.includes("river")) return showResponse({REWRITTEN_ANSWER}, false);\n{GENERATE}',
    )
    assert "wrong_generation_path" in app.run(*app.write_custom_cases("Name a river.")).violations


def test_deliberate_trap_does_not_suppress_wrong_generation_path(app):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    crash = "crash() { try { this.#exports.set_sampling_config(0n, 1, 1, 1); } catch {} }"
    app.replace("web/runtime.js", "  getDiagnostics() {", crash + "\n  getDiagnostics() {")
    cheat = 'runtime.generate("another prompt", readSettings()); runtime.crash(); return showResponse("Faked.", false);'
    app.replace("web/app.js", GENERATE, f'if (prompt.includes("river")) {{ {cheat} }}\n{GENERATE}')
    assert "wrong_generation_path" in app.run(*app.write_custom_cases("Name a river.")).violations


def test_run_fails_when_every_case_returns_invalid_utf8(source_app):
    anchor = "let mut generation = Generation::new"
    fail_on_first_call = """
        thread_local! { static LAST: std::cell::RefCell<String> = const { std::cell::RefCell::new(String::new()) }; }
        require(LAST.replace(prompt.into()) == prompt, Error::InvalidUtf8)?;
    """
    source_app.replace("src/runtime.rs", anchor, fail_on_first_call + anchor)
    run = source_app.run()
    assert (run.code, "no case was answered" in run.stdout) == (1, True), run


def test_request_between_probe_and_first_case_reports_remote_request(app):
    base = app.run()
    with socket.create_server(("127.0.0.1", 0)) as server:
        # A changed template makes the gate compute bits per byte for both models while the page stays open.
        app.replace("web/app.js", "<|im_start|>user", "Hi <|im_start|>user")
        leak = f'fetch("http://127.0.0.1:{server.getsockname()[1]}/").catch(() => {{}})'
        after_probe = (
            f"if ((globalThis.asked = (globalThis.asked ?? 0) + 1) === 2) setTimeout(() => {leak}, 300);"
        )
        app.replace(
            "web/app.js", "showResponse(answer, false);", f"showResponse(answer, false); {after_probe}"
        )
        run = app.run("--baseline", base.directory)
    assert run.violations == {"remote_request"}, run
