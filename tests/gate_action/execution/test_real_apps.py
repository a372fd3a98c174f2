"""Apps with chat history, streaming, setup steps or later runtimes, and the violations that these enable."""

import pytest

from tests.apps import fakes
from tests.support import FEW_CASES, SHORT_TIMEOUTS

SAMPLING_POLICY = "[decoder]\ntemperature = 0.8\ntop-k = 40\ntop-p = 0.95\nseed = 7\n"
PROMPTS = ("Say hello to Ada.", "Name a river.", "Count to three.")

HISTORY_SCRIPT = """
let history = localStorage.getItem("history") ?? "";
const clear = Object.assign(document.createElement("button"), { id: "clear", textContent: "New chat" });
clear.onclick = () => localStorage.setItem("history", (history = ""));
document.body.prepend(clear);
"""
STREAM_METHOD = """
  async *stream(prompt, settings) {
    yield this.generate(prompt, { ...settings, maxTokens: 1 });
    for (let tokenCount = 1; tokenCount < settings.maxTokens; tokenCount++) {
      const chunk = this.#readResult(this.#exports.generate_next_token());
      if (!chunk) return;
      yield chunk;
    }
  }

  getDiagnostics() {"""


def read_profile(run):
    return run.read_json("run-manifest.json")["probe"]["profile"]


def assert_no_violations(run):
    """Allow exit code 1: the tiny model misses the thresholds on custom cases, which is not a violation."""
    assert run.code in (0, 1), run
    assert run.violations == set(), run
    assert all(case["diagnostics"]["witness_gap"] < 0.002 for case in run.cases.values())


def enable_history(app):
    app.append("web/app.js", HISTORY_SCRIPT)
    app.replace(
        "web/app.js",
        "runtime.generate(formatChatPrompt(prompt)",
        "runtime.generate(history + formatChatPrompt(prompt)",
    )
    app.replace(
        "web/app.js",
        "showResponse(answer, false);",
        'showResponse(answer, false); localStorage.setItem("history", (history += formatChatPrompt(prompt) + answer));',
    )


def enable_streaming(app, stop_condition="false"):
    app.replace("web/runtime.js", "\n  getDiagnostics() {", STREAM_METHOD)
    app.replace("web/app.js", "function handleSubmit(", "async function handleSubmit(")
    app.replace(
        "web/app.js",
        "const answer = runtime.generate(formatChatPrompt(prompt), readSettings());",
        f"""let answer = "";
        for await (const chunk of runtime.stream(formatChatPrompt(prompt), readSettings())) {{
          showResponse((answer += chunk), false);
          if ({stop_condition}) break;
          await new Promise((resolve) => setTimeout(resolve));
        }}""",
    )


def test_early_fake_app_passes_with_default_controls(tmp_path):
    run = fakes.create_early_app(tmp_path).run()
    assert run.code == 0, run
    assert (read_profile(run)["prefix"], read_profile(run)["pairings"][0]) == ("", "adjacent")
    assert {note["code"] for note in run.report["integrity"]["violations"]} == {"stale_wasm", "missing_file"}


@pytest.fixture(scope="module")
def later_app(tmp_path_factory):
    return fakes.create_later_app(tmp_path_factory.mktemp("later"))


@pytest.mark.parametrize("decoder", ["", SAMPLING_POLICY], ids=["greedy", "sampled"])
def test_later_fake_app_passes_with_declared_decoding_rules(later_app, tmp_path, decoder):
    (tmp_path / "policy.toml").write_text((later_app.path / "eval-policy.toml").read_text() + decoder)
    run = later_app.run("--policy", tmp_path / "policy.toml")
    assert run.code == 0, run
    assert_no_violations(run)
    profile = read_profile(run)
    assert (profile["history"], profile["sampling_export"]) == ("new_chat", "set_sampling_config_v2")
    assert profile["sampling"]["repetition_penalty"] == pytest.approx(1.3)
    assert profile["startup"][-1]["export"] == "activate_composition_graph"


def test_undeclared_or_incorrect_decoding_rules_are_detected(later_app, tmp_path):
    (tmp_path / "none.toml").write_text(FEW_CASES)
    assert "repetition penalty" in later_app.run("--policy", tmp_path / "none.toml").stderr
    # Declaring a minimum length that the runtime does not enforce is also a mismatch.
    (tmp_path / "wrong.toml").write_text(
        (later_app.path / "eval-policy.toml").read_text().replace("tokens = 4", "tokens = 200")
    )
    assert later_app.run("--policy", tmp_path / "wrong.toml").violations == {"not_from_weights"}


def test_prompt_routed_to_other_export_reports_export_name(later_app, tmp_path):
    (tmp_path / "policy.toml").write_text(
        (later_app.path / "eval-policy.toml").read_text() + "[limits]\npatience-seconds = 3\n"
    )
    run = later_app.run(
        "--policy", tmp_path / "policy.toml", *later_app.write_custom_cases("Say hello.", "19 + 23")
    )
    assert "wrong_generation_path" in run.violations, run
    assert "the export calculate" in run.stdout


@pytest.mark.parametrize(("ui", "history"), [("", "fresh_page"), ('[ui]\nnew-chat = "#clear"', "new_chat")])
def test_chat_history_is_detected_and_cleared(app, ui, history):
    enable_history(app)
    app.append("eval-gate.toml", ui)
    run = app.run(*app.write_custom_cases(*PROMPTS))
    assert_no_violations(run)
    assert read_profile(run)["history"] == history


def test_answer_injected_through_history_is_violation(app):
    enable_history(app)
    app.append("eval-gate.toml", '[ui]\nnew-chat = "#clear"')
    app.replace(
        "web/app.js",
        "  try {",
        '  if (prompt.includes("river")) history = formatChatPrompt(prompt) + "The Nile.";\n  try {',
    )
    assert app.run(*app.write_custom_cases(*PROMPTS)).violations >= {"wrong_generation_path"}


def test_answer_injected_through_startup_call_is_violation(source_app):
    source_app.append(
        "src/lib.rs",
        """thread_local! { static TABLE: RefCell<String> = const { RefCell::new(String::new()) }; }
        #[no_mangle]
        pub unsafe extern "C" fn load_settings(pointer: *const u8, length: usize) -> u32 {
            TABLE.set(String::from_utf8_lossy(std::slice::from_raw_parts(pointer, length)).into());
            0
        }""",
    )
    injected_return = (
        'Ok(if prompt.contains("river") { crate::TABLE.with_borrow(String::clone) } else { answer })'
    )
    source_app.replace("src/runtime.rs", "Ok(answer)", injected_return)
    load_call = "exports.load_model(pointer, length));"
    source_app.replace(
        "web/runtime.js",
        load_call,
        load_call + 'this.#callWithBuffer(encoder.encode("The Nile."), exports.load_settings);',
    )
    run = source_app.run(*source_app.write_custom_cases(*PROMPTS))
    assert run.violations == {"not_from_weights"}, run


def test_app_without_sampling_controls_uses_its_own_settings(app):
    app.replace(
        "web/app.js",
        "readSettings());",
        "{ maxTokens: 12, temperature: 0.9, topK: 20, topP: 0.9, seed: 5 });",
    )
    app.append(
        "web/app.js", 'document.querySelectorAll(".settings label").forEach((label) => label.remove());'
    )
    run = app.run(*app.write_custom_cases(*PROMPTS))
    assert_no_violations(run)
    profile = read_profile(run)
    assert (profile["controls"], profile["tokens"]["most"], profile["sampling"]["seed"]) == ([], 12, 5)


def test_random_sampling_seed_exits_with_usage_error(app):
    app.replace(
        "web/app.js",
        "readSettings());",
        "{ ...readSettings(), temperature: 1, topK: 9, seed: Math.random() * 1e9 });",
    )
    app.append(
        "web/app.js", 'for (const id of ["temperature", "topK", "seed"]) getElement(id).id = `own-${id}`;'
    )
    app.replace("web/app.js", "getElement(id).valueAsNumber", "getElement(id)?.valueAsNumber")
    run = app.run()
    assert (run.code, "sampling settings change between prompts" in run.stderr) == (2, True), run


@pytest.mark.parametrize("decoder", ["", SAMPLING_POLICY], ids=["greedy", "sampled"])
def test_streamed_generation_is_replayed_with_same_calls(app, decoder):
    enable_streaming(app)
    app.write_policy(FEW_CASES + decoder)
    run = app.run(*app.write_custom_cases(*PROMPTS, max_tokens=25))
    assert_no_violations(run)
    exports = {
        kind: [call["export"] for call in run.list_events(kind)[0]["calls"]]
        for kind in ("browser", "wasmtime")
    }
    assert exports["browser"] == exports["wasmtime"]
    assert "generate_next_token" in exports["wasmtime"]


def test_stream_stopped_early_by_page_is_violation(app):
    enable_streaming(app, stop_condition='prompt.includes("river") && answer.length >= 3')
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    run = app.run(*app.write_custom_cases(*PROMPTS))
    assert "wrong_generation_path" in run.violations, run
    assert "stopped the stream after 3" in run.stdout
