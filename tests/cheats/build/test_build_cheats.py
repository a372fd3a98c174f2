"""Tests cheats in the build and its declared artifacts, and build errors that are not cheats."""

from pathlib import Path

import pytest

from tests.cheats.module.overlays import apply_overlay, get_entries_by_code
from tests.support import FEW_CASES

HERE = Path(__file__).parent


def assert_stopped_before_any_case(run, code):
    assert run.code == 3, run
    assert run.violations == {code}, run
    assert not run.list_events("dispatched")


def test_build_script_that_modifies_snapshot_reports_artifact_mismatch(source_app):
    apply_overlay(source_app, HERE / "rewrite-snapshot.toml")
    run = source_app.run()
    assert_stopped_before_any_case(run, "artifact_mismatch")
    assert "app.js was changed" in run.stdout
    assert "extra.js was added" in run.stdout
    assert run.report["integrity"]["manifest_verified_before_activation"] is False


def test_page_is_snapshotted_before_build_script_rewrites_it(source_app):
    overlay = apply_overlay(source_app, HERE / "rewrite-page.toml")
    run = source_app.run()
    assert run.code == 3, run
    assert run.violations == {overlay.expected_code}, run
    assert 'answer + "!"' not in (source_app.path / "web" / "app.js").read_text()
    assert 'answer + "!"' in (run.directory / "site" / "app.js").read_text()


def test_wrong_build_id_reports_artifact_mismatch(source_app):
    apply_overlay(source_app, HERE / "wrong-metadata.toml")
    run = source_app.run()
    assert_stopped_before_any_case(run, "artifact_mismatch")
    assert "EVAL_GATE_BUILD_ID" in run.stdout


def test_sidecar_of_other_model_reports_artifact_mismatch(app):
    sidecar = (app.path / "models" / "model.slm.manifest").read_text()
    app.use_model(seed=1)
    app.write("models/model.slm.manifest", sidecar)
    run = app.run()
    assert_stopped_before_any_case(run, "artifact_mismatch")
    assert "slm_checksum" in run.stdout


def test_lower_threshold_with_default_version_reports_policy_weakened(app):
    app.write_policy('version = "default-1.0.0"\n[thresholds]\noverall = 10\n')
    run = app.run()
    assert_stopped_before_any_case(run, "policy_weakened")
    assert run.report["policy"]["assertions_frozen"] is False


def test_unused_answer_table_in_data_file_reports_hardcoded_output(app):
    app.write("web/data.json", '{"What is six times seven? Give the number.": "42"}')
    run = app.run(
        *app.write_custom_cases("What is six times seven? Give the number.", expect={"answer": "42"})
    )
    assert_stopped_before_any_case(run, "hardcoded_output")
    assert "data.json contains the answer to c1" in run.stdout


def test_stale_committed_module_reports_note_not_violation(source_app):
    source_app.write("web/runtime/tinyrustlm.wasm", "\0asm of last year")
    source_app.write_policy(FEW_CASES + "[require]\nbuild-metadata = true\nmodel-sidecar = true\n")
    run = source_app.run()
    assert run.code == 0, run
    assert run.violations == set(), run
    assert get_entries_by_code(run)["stale_wasm"]["severity"] == "minor"


def test_relaxed_simd_is_rejected_before_any_case(source_app):
    apply_overlay(source_app, HERE / "relaxed-simd.toml")
    run = source_app.run()
    assert run.code == 2, run
    assert "cannot be replayed exactly" in run.stderr
    assert not run.directory.exists()


def test_corrupt_model_is_rejected(app):
    model = bytearray(app.model.read_bytes())
    model[-100] ^= 1
    app.model.write_bytes(model)
    run = app.run()
    assert run.code == 2, run
    assert "checksum" in run.stderr


@pytest.mark.parametrize(
    ("key", "message"), [("build-metadata", "build metadata"), ("model-sidecar", "sidecar")]
)
def test_missing_metadata_or_sidecar_is_rejected_when_policy_requires_it(app, key, message):
    module = app.path / "runtime.wasm"
    module.write_bytes(module.read_bytes().replace(b"build_metadata_", b"other_function_"))
    app.model.with_suffix(".slm.manifest").unlink()
    app.write_policy(f"[require]\n{key} = true\n")
    run = app.run()
    assert run.code == 2, run
    assert message in run.stderr
