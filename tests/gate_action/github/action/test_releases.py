"""The events of a release through action.sh, with processes in place of containers."""

import pytest

from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.github.action.holdout_setup import add_packs
from tests.gate_action.github.action.hosting import host_repository
from tests.gate_action.policies import LENIENT_THRESHOLDS
from tests.support import run_gate


@pytest.mark.slow
def test_failed_candidate_is_not_promoted_and_nightly_has_no_baseline(app, host, tmp_path):
    keys = write_key_pair(tmp_path / "keys")
    secrets = {"EVAL_GATE_HOLDOUT_KEY": add_packs(app, keys, host), **keys.env}
    host.push()

    def run_event(*event):
        return host.run_action(host.create_event(*event), secrets, signing_key=keys.private.read_text())

    candidate = run_event("push", "refs/tags/v1.0.0-rc.1")
    assert (candidate.code, candidate.outputs["signed"]) == (1, "true"), candidate
    (build,), (execute,) = candidate.list_stages("build"), candidate.list_stages("run")
    assert "EVAL_GATE_HOLDOUT_KEY" not in build["variables"]
    assert {*execute["variables"]} == {"CI", "EVAL_GATE_IMAGE", "EVAL_GATE_STAGE", "EVAL_GATE_HOLDOUT_KEY"}

    review = run_event("workflow_dispatch", "refs/tags/v1.0.0-rc.1")
    assert review.list_stages("review"), review
    assert (review.code, review.outputs["decision"]) == (1, "fail"), review
    release = run_event("push", "refs/tags/v1.0.0")
    assert (release.code, release.outputs["mode"]) == (1, "promotion_check"), release
    assert not review.list_stages("build") + release.list_stages("build")

    nightly = run_event("schedule")
    assert (nightly.code, nightly.outputs["mode"]) == (1, "nightly"), nightly
    assert nightly.list_stages("fetch")
    assert nightly.read_json("run-manifest.json")["baseline"] is None


@pytest.mark.slow
def test_unsigned_candidate_is_rejected_and_rerun_shard_keeps_journal(host, tmp_path):
    host.push()
    event, directory = host.create_event("workflow_dispatch"), tmp_path / "job-artifacts"
    assert host.run_action(event, job="build", folder=directory).code == 0
    rejected = host.run_action(
        host.create_event("push", "refs/tags/v1.0.0-rc.1"), job="plan", folder=directory
    )
    assert (rejected.code, rejected.list_stages("plan")) == (2, []), rejected
    assert "must be signed" in rejected.summary

    assert host.run_action(event, job="plan", folder=directory, pools="smoke").code == 0
    journals = []
    for _ in range(2):
        step = host.run_action(event, job="execute", folder=directory)
        assert step.code == 0, step
        journals.append((directory / "shards/1-of-1/journal.jsonl").read_bytes())
    assert journals[0] == journals[1]


@pytest.mark.slow
def test_passed_candidate_is_released_and_becomes_nightly_baseline(source_app, tmp_path):
    keys = write_key_pair(tmp_path / "keys")
    with host_repository(tmp_path, source_app.path) as host:
        secrets = {"EVAL_GATE_HOLDOUT_KEY": add_packs(source_app, keys, host), **keys.env}
        source_app.append("eval-policy.toml", LENIENT_THRESHOLDS)
        host.push()

        def run_event(*event):
            step = host.run_action(host.create_event(*event), secrets, signing_key=keys.private.read_text())
            assert (step.code, step.outputs["decision"]) == (0, "pass"), step
            return step

        candidate = run_event("push", "refs/tags/v1.0.0-rc.1")
        release = run_event("push", "refs/tags/v1.0.0")
        assert release.outputs["release-url"]
        assert not release.list_stages("build")
        assert release.report == candidate.report
        verified = run_gate("verify", release.outputs["run-folder"], "--key", keys.public, "--promoted")
        assert verified.code == 0, verified
        assert (
            run_event("schedule").read_json("run-manifest.json")["baseline"]["run_id"]
            == candidate.outputs["run-id"]
        )
