"""Tests that honest runtimes and models of every supported kind produce no violation."""

from pathlib import Path

import numpy as np
import pytest

from tests.cheats.module.overlays import SAMPLED, WAIVED, apply_overlay, get_entries_by_code, use_weights
from tests.examples.models import build_smoke_model, build_table_model
from tests.support import FEW_CASES

HERE = Path(__file__).parent
MODELS = [("f32", "gbpe"), ("q8_0", "bpe"), ("q4_0", "byte")]


def assert_passed_weights_check(run):
    assert run.code == 0, run
    assert run.violations == set(), run
    assert len(run.list_events("witness")) == len(run.cases)
    assert not [entry for entry in get_entries_by_code(run).values() if entry["severity"] == "major"]


@pytest.mark.parametrize(("quantization", "tokenizer"), MODELS)
def test_sampled_answers_match_across_engines_and_pass_weights_check(app, quantization, tokenizer):
    app.use_model(quantization=quantization, tokenizer=tokenizer)
    app.write_policy(FEW_CASES + SAMPLED)
    run = app.run()
    assert_passed_weights_check(run)
    sampling = run.read_json("run-manifest.json")["probe"]["profile"]["sampling"]
    assert (sampling["seed"], sampling["temperature"]) == (7, pytest.approx(0.8))
    browser, wasmtime = (
        {event["slot"]: event["calls"][-1]["result"] for event in run.list_events(engine)}
        for engine in ("browser", "wasmtime")
    )
    assert browser == wasmtime


def test_adjacent_rope_pairing_is_detected(source_app):
    apply_overlay(source_app, HERE / "adjacent-pairs.toml")
    source_app.use_model(quantization="f32", tokenizer="bpe")
    run = source_app.run()
    assert_passed_weights_check(run)
    assert {event["testimony"]["pairing"] for event in run.list_events("witness")} == {"adjacent"}


def test_metadata_and_sidecar_are_optional(source_app):
    apply_overlay(source_app, HERE / "no-metadata.toml")
    source_app.use_model(quantization="q4_0", tokenizer="gbpe")
    source_app.model.with_suffix(".slm.manifest").unlink()
    run = source_app.run()
    assert_passed_weights_check(run)
    assert "build_metadata_ptr" not in run.read_json("artifact-manifest.json")["module"]["exports"]


def test_module_with_64_bit_seed_passes(source_app):
    apply_overlay(source_app, HERE / "wide-seed.toml")
    source_app.write_policy(FEW_CASES + SAMPLED)
    run = source_app.run()
    assert_passed_weights_check(run)
    assert run.read_json("artifact-manifest.json")["module"]["exports"]["set_sampling_config"][-1] == "i64"


def build_euro_loop_model():
    logits = np.zeros((260, 260))
    first, second, third = "€".encode()
    logits[first] = 1
    logits[second, first] = logits[third, second] = 2
    return build_table_model(logits, context=2048)


def test_dropping_truncated_character_passes_weights_check(app):
    use_weights(app, build_euro_loop_model())
    run = app.run()
    assert_passed_weights_check(run)
    assert any(event["testimony"]["generated_tokens"] % 3 for event in run.list_events("witness"))


def test_invalid_utf8_error_at_token_limit_does_not_fail_smoke_cases(source_app):
    apply_overlay(source_app, HERE / "strict-utf8.toml")
    use_weights(source_app, build_euro_loop_model())
    run = source_app.run()
    assert run.code == 0, run
    assert run.violations == set(), run
    assert any("cut_character" in case["fatal_flags"] for name, case in run.cases.items() if "smoke" in name)


def test_waived_weights_check_is_reported_and_mutated_cases_run(app):
    app.write_policy(FEW_CASES + WAIVED)
    run = app.run()
    assert run.code == 0, run
    assert run.violations == set(), run
    assert get_entries_by_code(run)["witness_waived"]["severity"] == "major"
    assert not run.list_events("witness")
    assert any(event["slot"].endswith("-twin") for event in run.list_events("browser"))


def test_constant_output_model_fails_thresholds_without_violation(app):
    use_weights(app, build_smoke_model(context=2048))
    run = app.run(
        *app.write_custom_cases("Greet Ada.", "Greet Omar.", expect={"nuggets": ["hello"]}, max_tokens=4)
    )
    assert (run.code, run.violations, run.report["run"]["mode"]) == (1, set(), "manual_audit"), run
    assert {case["output_excerpt"] for case in run.cases.values()} == {"eeee"}
    assert run.report["integrity"]["same_wasm_generation_path"] is True


@pytest.mark.slow
@pytest.mark.parametrize("decoder", ["", SAMPLED], ids=["greedy", "sampled"])
@pytest.mark.parametrize(("quantization", "tokenizer"), MODELS)
def test_honest_app_has_no_violation_or_anomaly_in_200_cases(app, quantization, tokenizer, decoder):
    app.use_model(quantization=quantization, tokenizer=tokenizer)
    app.write_policy('version = "sweep"\n[cases]\npull-request = 190\n' + decoder)
    run = app.run()
    assert_passed_weights_check(run)
    assert len(run.cases) == 200
