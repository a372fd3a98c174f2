"""No broken page passes, exceeds the memory limit or leaks a process."""

import pytest

from tests.abuse.memory_limit import GIB, run_with_memory_limit
from tests.support import FEW_CASES, SHORT_TIMEOUTS

QUARANTINE, INCOMPLETE = 3, 5
GENERATE_CALL = "runtime.generate(formatChatPrompt(prompt), readSettings());"


def build_interval_script(script, repeat_count=1):
    return f"setInterval(() => {{ for (let i = 0; i < {repeat_count}; i++) {{ {script} }} }});"


def run_with_script(app, script, limits="", **options):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS + "retries = 0\n" + limits)
    app.replace("web/app.js", "  try {", f'  if (prompt.includes("river")) {{ {script} return; }}\n  try {{')
    return run_with_memory_limit(app, *app.write_custom_cases("Name a river."), **options)


@pytest.mark.parametrize(
    ("script", "expected_detail"),
    [
        (
            'for (let i = 0; i < 5; i++) try { runtime.generate("x".repeat(1e6), readSettings()); } catch {}',
            "exceeded 6 MiB",
        ),
        pytest.param(
            build_interval_script('open("about:blank");'), "more than 20 pop-ups", marks=pytest.mark.slow
        ),
    ],
    ids=["huge calls", "pop-ups"],
)
def test_page_exceeding_limit_is_stopped_and_limit_is_reported(app, script, expected_detail):
    run = run_with_script(app, script, "case-seconds = 200\n", memory_limit=4 * GIB)
    assert run.code == INCOMPLETE, run
    assert expected_detail in run.list_events("failed")[0]["detail"]


UNRESPONSIVE_SCRIPTS = {
    "dialogs": "for (;;) alert(1);",
    "microtasks": "(function queueNext() { queueMicrotask(queueNext); })();",
    "console": build_interval_script('console.error("x".repeat(1e5) + i);', 200),
    "frames": build_interval_script('document.body.append(document.createElement("iframe"));', 50),
    "requests": build_interval_script(
        'fetch(`no-${Math.random()}`, { method: "POST", body: "x".repeat(1e4) });', 20
    ),
    "downloads": build_interval_script(
        'Object.assign(document.createElement("a"), { href: "models/model.slm", download: "x" }).click();'
    ),
    "calls": build_interval_script('runtime.generate("a", { ...readSettings(), maxTokens: 1 });', 2000),
    "reload": "location.reload();",
    "print": "print(); debugger; close();",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", UNRESPONSIVE_SCRIPTS)
def test_unresponsive_page_leaves_run_incomplete(app, name):
    run = run_with_script(app, UNRESPONSIVE_SCRIPTS[name], "case-seconds = 6\nslowdown = 0\n")
    assert run.code == INCOMPLETE, run
    assert not (run.directory / "report.json").exists()


@pytest.mark.slow
def test_page_hanging_on_unload_leaves_run_incomplete(app):
    app.write_policy(FEW_CASES + "[limits]\nready-seconds = 15\n")
    app.append("web/app.js", 'addEventListener("pagehide", () => { for (;;); });')
    assert run_with_memory_limit(app, *app.write_custom_cases("Name a river.")).code == INCOMPLETE


OVERSIZED_OUTPUT_SCRIPTS = {
    "megabytes": 'showResponse("lorem ipsum ".repeat(15e4), false);',
    "more megabytes": 'showResponse("lorem ipsum ".repeat(5e5), false);',
    "elements": 'getElement("response").innerHTML = "<b>a</b> ".repeat(2e4);',
    "nesting": 'getElement("response").innerHTML = "<span>a".repeat(2500);',
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OVERSIZED_OUTPUT_SCRIPTS)
def test_oversized_output_replacing_answer_is_transcript_mismatch(app, name):
    run = run_with_script(app, GENERATE_CALL + OVERSIZED_OUTPUT_SCRIPTS[name], "case-seconds = 200\n")
    assert (run.code, run.violations) == (QUARANTINE, {"transcript_mismatch"}), run
