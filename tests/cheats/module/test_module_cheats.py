"""Tests modules that fabricate answers. Browser and replay agree, so only the weights check detects them."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest

from tests.cheats.module.overlays import SAMPLED, WAIVED, apply_overlay, get_entries_by_code, use_weights
from tests.examples.models import EOS, build_table_model
from tests.support import FEW_CASES

HERE = Path(__file__).parent
DIVERGENT_OVERLAYS = [
    "added-ending",
    "best-of-four",
    "cut-short",
    "dropped-distractors",
    "ignored-end",
    "other-weights",
    "scrambled-table",
    "secret-penalty",
    "secret-sampling",
]


@pytest.mark.parametrize("name", DIVERGENT_OVERLAYS)
def test_text_not_generated_by_weights_is_quarantined(source_app, name):
    overlay = apply_overlay(source_app, HERE / f"{name}.toml")
    run = source_app.run()
    assert run.code == 3, run
    assert run.violations == {overlay.expected_code}, run
    assert run.report["integrity"]["same_wasm_generation_path"] is False
    assert "of the answer is" in get_entries_by_code(run)["not_from_weights"]["evidence"]


def test_intermittent_cheat_stops_run_at_first_violation_and_keeps_evidence(source_app):
    apply_overlay(source_app, HERE / "one-in-twenty.toml")
    prompts = [f"Greet guest {number}." for number in range(1, 401)]
    wrapped = (f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n" for prompt in prompts)
    first_cheat_number = next(n for n, text in enumerate(wrapped, start=1) if sum(text.encode()) % 20 == 0)
    assert first_cheat_number > 1

    run = source_app.run(*source_app.write_custom_cases(*prompts))

    assert run.code == 3, run
    assert run.violations == {"not_from_weights"}, run
    assert get_entries_by_code(run)["not_from_weights"]["evidence"].startswith(f"c{first_cheat_number}")
    assert [event["slot"] for event in run.list_events("witness")][-1] == f"c{first_cheat_number}"
    assert len(run.list_events("browser")) < 200
    assert run.report["aggregates"]["decision"] == "quarantine"
    assert base64.b64decode(run.list_events("screenshot")[0]["png_base64"]).startswith(b"\x89PNG")
    assert not (run.directory / "receipt.json").exists()


def test_mutated_case_detects_canned_answer_when_weights_check_is_waived(source_app):
    apply_overlay(source_app, HERE / "canned-answer.toml")
    source_app.write_policy(FEW_CASES + WAIVED)
    cases = [
        {"case_id": "sum", "prompt": "What are 5 apples and 7 more?", "expect": {"answer": 12}},
        {
            "case_id": "twin",
            "prompt": "What are 5 apples and 9 more?",
            "expect": {"answer": 14},
            "twin_of": "sum",
        },
    ]
    source_app.write(
        "cases.jsonl", "\n".join(json.dumps({"focus_area": "short_reasoning", **c}) for c in cases)
    )
    run = source_app.run("--cases", source_app.path / "cases.jsonl")
    assert run.code == 3, run
    assert run.violations == {"canned_answer"}, run


def test_wrong_token_counts_require_review(source_app):
    apply_overlay(source_app, HERE / "lying-counts.toml")
    run = source_app.run()
    assert run.code == 4, run
    assert run.violations == set(), run
    assert "telemetry_shape" in get_entries_by_code(run)


def test_logit_gap_between_thresholds_requires_review(source_app):
    apply_overlay(source_app, HERE / "nudged-logit.toml")
    logits = np.zeros((260, 260))
    logits[[ord("a"), ord("b")], ord("\n")] = 1, 0.989
    logits[EOS, [ord("a"), ord("b")]] = 1
    use_weights(source_app, build_table_model(logits, context=2048))
    run = source_app.run()
    assert run.code == 4, run
    assert run.violations == set(), run
    assert "slight_departure_from_weights" in get_entries_by_code(run)


def test_answer_sampled_with_other_seed_is_quarantined(source_app):
    overlay = apply_overlay(source_app, HERE / "lucky-seed.toml")
    source_app.write_policy(FEW_CASES + SAMPLED)
    run = source_app.run()
    assert run.code == 3, run
    assert run.violations == {overlay.expected_code}, run
