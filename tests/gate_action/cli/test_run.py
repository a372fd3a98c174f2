"""Runs the unmodified example from source to report."""

import hashlib
import json

import jsonschema
import pytest
import rfc8785

from tests.support import SHARED, App

DESIGN_SCHEMA = SHARED / "design" / "eval-report.v1.schema.json"


@pytest.fixture(scope="module")
def example_run(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("example"))
    (app.path / "eval-policy.toml").unlink()
    return app.run()


def test_unmodified_app_passes_with_cases_in_every_area(example_run):
    assert example_run.code == 0, example_run
    aggregates = example_run.report["aggregates"]
    assert (aggregates["decision"], aggregates["total_cases"], aggregates["scored_cases"]) == ("pass", 30, 30)
    assert [area["cases"] for area in aggregates["focus_area_scores"].values()] == [2] * 10
    assert "no claim on quality" in example_run.stdout


def test_unsigned_run_sets_all_other_integrity_flags(example_run):
    flags = {
        name: value for name, value in example_run.report["integrity"].items() if isinstance(value, bool)
    }
    assert [name for name, value in flags.items() if not value] == ["artifacts_signed"]
    assert example_run.report["attestation"]["signed"] is False


@pytest.mark.skipif(not DESIGN_SCHEMA.exists(), reason="the published schema is not beside this checkout")
def test_report_validates_against_published_schema(example_run):
    jsonschema.validate(example_run.report, json.loads(DESIGN_SCHEMA.read_text()))


def test_report_sha256_is_digest_of_canonical_json(example_run):
    body = {name: value for name, value in example_run.report.items() if name != "attestation"}
    assert (
        example_run.report["attestation"]["report_sha256"] == hashlib.sha256(rfc8785.dumps(body)).hexdigest()
    )


def test_rendered_text_equals_output_of_both_engines(example_run):
    wasmtime = {event["slot"]: event["calls"][-1]["result"] for event in example_run.list_events("wasmtime")}
    browser = {event["slot"]: event["calls"][-1]["result"] for event in example_run.list_events("browser")}
    visible = {event["slot"]: event["reading"]["text"] for event in example_run.list_events("browser")}
    assert wasmtime == browser == visible
    assert len(set(wasmtime.values())) > 25
    for slot, case in example_run.cases.items():
        assert case["output_hash"] == hashlib.sha256(wasmtime[slot].encode()).hexdigest()


def test_probe_infers_template_and_pairing(example_run):
    profile = example_run.read_json("run-manifest.json")["probe"]["profile"]
    assert (profile["prefix"], profile["suffix"]) == (
        "<|im_start|>user\n",
        "<|im_end|>\n<|im_start|>assistant\n",
    )
    assert profile["pairings"][0] == "half_split"


def test_artifact_manifest_lists_exactly_the_served_files(example_run):
    site = example_run.directory / "site"
    actual_digests = {
        path.relative_to(site).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in site.rglob("*")
        if path.is_file()
    }
    assert {
        name: file["sha256"]
        for name, file in example_run.read_json("artifact-manifest.json")["files"].items()
    } == actual_digests
    assert example_run.report["artifacts"]["build"]["cargo_locked"] is True


def test_same_run_id_and_nonce_generate_same_cases(app):
    def list_prompt_hashes(nonce):
        run = app.run("--run-id", "same", "--nonce", nonce)
        return [case["prompt_hash"] for case in run.cases.values() if case["holdout_pool"] == "public_dev"]

    first_hashes = list_prompt_hashes("a")
    assert first_hashes == list_prompt_hashes("a")
    assert set(first_hashes).isdisjoint(list_prompt_hashes("b"))
