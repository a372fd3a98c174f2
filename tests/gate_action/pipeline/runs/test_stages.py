"""`build`, `plan` and `run --plan`."""

import json
import shutil

import pytest

from gate_action.formats.manifest import RunManifest
from gate_action.formats.policy import Policy
from gate_action.pipeline.build_import import import_build
from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.pipeline.runs.conftest import (
    assert_usage_error,
    copy_run,
    require_success,
    run_with_output,
)
from tests.support import raises_code


def set_json_value(path, *keys, value):
    document = member = json.loads(path.read_text(encoding="utf-8"))
    for key in keys[:-1]:
        member = member[key]
    member[keys[-1]] = value
    path.write_text(json.dumps(document), encoding="utf-8")


def import_into_plan(build, tmp_path, **policy):
    return import_build(RunDirectory(build), RunDirectory.create(tmp_path / "plan"), Policy(**policy))


def test_build_has_no_slots_and_plan_has_no_journal(staged):
    assert not {"slots.jsonl", "run-manifest.json"} & {path.name for path in staged.build.iterdir()}
    assert not (staged.plan / "journal.jsonl").exists()


def test_separate_stages_seal_the_same_plan_as_one_run(staged):
    actual, expected = (
        load_plan(RunDirectory(path)).manifest for path in (staged.plan, staged.single_run.directory)
    )
    assert (actual.dataset, actual.subject) == (expected.dataset, expected.subject)
    assert actual.seeds.public == expected.seeds.public


def test_model_is_hard_linked_between_stages(staged):
    model = "site/models/model.slm"
    assert (staged.merged.directory / model).samefile(staged.build / model)


@pytest.mark.parametrize(
    "name", [name for name, field in RunManifest.model_fields.items() if field.is_required()]
)
def test_a_manifest_without_a_field_is_refused(staged, tmp_path, name):
    manifest = json.loads((staged.plan / "run-manifest.json").read_text(encoding="utf-8"))
    del manifest[name]
    (tmp_path / "run-manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    with raises_code("record_malformed") as raised:
        load_plan(RunDirectory(tmp_path))
    assert f"({name}" in raised.value.message


@pytest.mark.parametrize(
    ("file", "keys", "value", "code", "message"),
    [
        ("probe.json", ("decoder", "seed"), 9, "probe_invalid", "other decoder settings"),
        ("probe.json", ("profile", "sampling", "top_k"), 9, "probe_invalid", "other decoder settings"),
        (
            "probe.json",
            ("profile", "sampling", "repetition_penalty"),
            1.3,
            "probe_invalid",
            "repetition penalty",
        ),
        ("probe.json", ("profile", "controls"), ["volume"], "probe_invalid", "controls"),
        ("probe.json", ("profile", "tokens", "step"), 0, "record_malformed", "step"),
        ("probe.json", ("profile", "pairings"), [], "probe_invalid", "pairing"),
        (
            "probe.json",
            ("profile", "startup", -1, "args", 0, "path"),
            "../../key",
            "probe_invalid",
            "not served",
        ),
        ("artifact-manifest.json", ("files",), {}, "build_incomplete", "does not list"),
        (
            "artifact-manifest.json",
            ("files", "app.js", "sha256"),
            "0" * 64,
            "build_modified",
            "does not match its artifact manifest",
        ),
        ("artifact-manifest.json", ("files", "app.js", "bytes"), 1, "build_modified", "size mismatch"),
        (
            "artifact-manifest.json",
            ("files", "../key"),
            {"sha256": "0" * 64, "bytes": 1},
            "record_malformed",
            "is corrupt",
        ),
    ],
)
def test_plan_rejects_an_inconsistent_build(staged, tmp_path, file, keys, value, code, message):
    build = copy_run(staged.build, tmp_path)
    set_json_value(build / file, *keys, value=value)
    with raises_code(code) as raised:
        import_into_plan(build, tmp_path)
    assert message in raised.value.message


@pytest.mark.parametrize("name", ["site/app.js", "site/models", "probe.json"])
def test_plan_rejects_symlinks_in_a_build(staged, tmp_path, name):
    build = copy_run(staged.build, tmp_path)
    shutil.move(build / name, tmp_path / "outside")
    (build / name).symlink_to(tmp_path / "outside")
    with raises_code("irregular_file"):
        import_into_plan(build, tmp_path)


def test_plan_refuses_a_probe_under_other_decoder_settings(staged, tmp_path):
    (tmp_path / "eval-policy.toml").write_text("[decoder]\ntemperature = 0.5\n")
    plan = run_with_output(tmp_path / "plan", "plan", staged.build)
    assert_usage_error(plan, "other decoder settings", "build again")
    assert not plan.directory.exists()


def test_runner_validates_module_exports_independently(staged, tmp_path):
    build = copy_run(staged.build, tmp_path)
    set_json_value(build / "artifact-manifest.json", "module", "exports", "invented", value=[])
    run = run_with_output(
        tmp_path / "run", "run", "--plan", require_success(run_with_output(tmp_path / "plan", "plan", build))
    )
    assert (run.code, run.violations, run.list_events("dispatched")) == (3, {"artifact_mismatch"}, []), run


def test_missing_plan_file_is_an_error_not_a_violation(staged, tmp_path):
    plan = copy_run(staged.plan, tmp_path)
    (plan / "site/app.js").unlink()
    assert_usage_error(run_with_output(tmp_path / "run", "run", "--plan", plan), "app.js is missing")


def test_finished_run_is_rejected_as_a_plan(staged, tmp_path):
    assert_usage_error(
        run_with_output(tmp_path / "run", "run", "--plan", staged.single_run.directory), "not a plan"
    )


def test_shard_option_requires_plan_option(staged, tmp_path):
    assert_usage_error(run_with_output(tmp_path / "run", "run", staged.app.path, "--shard", "1/2"), "--plan")
