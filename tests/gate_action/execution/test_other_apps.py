"""Apps other than the example, and edge cases of page automation."""

import json

from tests.apps.notebook import copy_notebook
from tests.support import FEW_CASES, SHORT_TIMEOUTS, run_gate


def test_notebook_app_passes_with_only_its_own_config(tmp_path):
    project = copy_notebook(tmp_path / "Café notebook")
    run = run_gate("run", cwd=project)
    assert run.code == 0, run
    (run_directory,) = (project / "eval-gate-out").iterdir()
    profile = json.loads((run_directory / "run-manifest.json").read_text())["probe"]["profile"]
    assert (profile["prefix"], profile["suffix"], profile["controls"]) == ("", "", ["max_tokens"])
    assert "30 of 30 answers are byte-identical" in run.stdout


def test_hardcoded_answer_is_quarantined(app):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    app.replace(
        "web/app.js", "showResponse(answer, false);", 'showResponse("Hello! How can I help?", false);'
    )
    run = app.run()
    assert (run.code, run.violations) == (3, {"transcript_mismatch"}), run
    assert run.report["aggregates"]["decision"] == "quarantine"
    assert "Hello! How can I help?" in run.stdout


def test_identical_consecutive_answers_are_read_without_dom_update(app):
    app.replace(
        "web/app.js",
        "showResponse(answer, false);",
        'if (getElement("response").textContent !== answer) showResponse(answer, false);',
    )
    run = app.run(*app.write_custom_cases("Say hello.", "Say hello.", "Say hello."))
    assert (run.code, run.violations) == (1, set()), run
    assert len({case["output_hash"] for case in run.cases.values()}) == 1
    assert len(run.list_events("browser")) == 3


def test_case_max_tokens_sets_page_token_limit(app):
    run = app.run(*app.write_custom_cases("Tell me a story.", max_tokens=3))
    assert run.cases["c1"]["diagnostics"]["generated_tokens"] == 3, run
    assert run.cases["c1"]["diagnostics"]["stop"] == "token_limit"


def test_single_line_input_replaces_newlines_with_spaces(app):
    app.append(
        "web/app.js",
        'getElement("prompt").replaceWith(Object.assign(document.createElement("input"), { id: "prompt" }));',
    )
    run = app.run(*app.write_custom_cases("One line.\nAnother line."))
    assert (run.code, run.violations) == (1, set()), run
    assert "One line. Another line." in run.list_events("wasmtime")[0]["calls"][-1]["args"][0]["data"]


def test_file_name_with_carriage_return_is_preserved(app):
    app.write("web/Icon\r", "")
    run = app.run(*app.write_custom_cases("Hello."))
    assert (run.violations, "Icon\r" in run.read_json("artifact-manifest.json")["files"]) == (set(), True), (
        run
    )
