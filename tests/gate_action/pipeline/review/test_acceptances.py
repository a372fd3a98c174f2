"""A reviewer accepts a regression, for one pair of digests."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gate_action.judge.judge import Judge
from gate_action.pipeline.review.review_signer import ReviewSigner
from gate_action.storage.acceptances import find_acceptances
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.fixed_output_app import build_untemplated_app, write_fixed_output_model
from tests.gate_action.registry.commands import run_command
from tests.support import run_gate


@pytest.fixture(scope="module")
def regression(tmp_path_factory, example_wasm, keys):
    """A regressed model's failed run, and a rerun after the acceptance and a further page edit."""
    app = build_untemplated_app(tmp_path_factory.mktemp("change"), example_wasm)
    app.write_policy('version = "1"\n' + keys.policy)
    write_fixed_output_model(app, "42")
    prompts = (f"What is {n} plus {42 - n}? >" for n in range(8))
    base = app.run(
        *app.write_custom_cases(
            *prompts, focus_area="short_reasoning", expect={"answer": "42"}, reference="42"
        )
    )
    write_fixed_output_model(app, "17")
    failed = app.run("--baseline", base.directory)
    assert (base.code, failed.code) == (0, 1), failed
    accept = ("review", failed.directory, "--accept-regression", "--key", keys.ada.private)
    accepted = run_command(*accept, "--notes", "Moving to q4_0", cwd=app.path, env=keys.env)
    assert accepted.code == 0, accepted
    app.append("web/app.js", "// A later commit.")
    rerun = app.run("--baseline", base.directory)
    return SimpleNamespace(app=app, base=base, failed=failed, rerun=rerun)


def test_an_accepted_regression_passes_and_names_its_reviewer(regression, keys):
    rerun = regression.rerun
    assert rerun.code == 0, rerun
    assert "worse than the baseline" in rerun.stdout
    assert "ada accepted the regression: Moving to q4_0" in rerun.report["attestation"]["notes"]
    assert rerun.report["aggregates"]["human_review_outcome"] == "accepted_with_notes"
    assert regression.failed.report["aggregates"]["human_review_outcome"] == "not_needed"
    summary = (rerun.directory / "summary.md").read_text()
    assert ("accepted by ada" in summary, "| accepted regression |" in summary, "❌" in summary) == (
        True,
        True,
        False,
    )
    assert "❌ regression" in (regression.failed.directory / "summary.md").read_text()
    signed = run_command("sign", rerun.directory, "--key", keys.ci.private, cwd=rerun.directory, env=keys.env)
    verified = run_command("verify", rerun.directory, "--key", keys.ci.public, cwd=rerun.directory)
    assert (signed.code, verified.code) == (0, 0), (signed, verified)


def test_acceptance_requires_matching_digests_and_a_listed_reviewer(regression, keys):
    directory = RunDirectory(regression.rerun.directory)
    plan = load_plan(directory)
    events, baseline = list(get_journal(plan, directory).read()), plan.manifest.baseline
    head, base = baseline.acceptances[0].statement.digests

    def judge_acceptance(name, key, digests, **changes):
        signed = ReviewSigner(name, key.signer).sign_acceptance(*digests, (), "")
        changes["baseline"] = baseline.model_copy(update={"acceptances": (signed,)})
        return Judge(
            replace(plan, manifest=plan.manifest.model_copy(update=changes)), events
        ).compute_verdict()

    assert judge_acceptance("bob", keys.bob, (head, base)).decision == "pass"
    for arguments in (
        ("bob", keys.bob, ("0" * 64, base)),
        ("bob", keys.bob, (head, "0" * 64)),
        ("bob", keys.ci, (head, base)),
        ("ci", keys.ci, (head, base)),
    ):
        assert judge_acceptance(*arguments).decision == "fail"
    audited = judge_acceptance("bob", keys.bob, (head, base), mode="manual_audit")
    assert (audited.decision, "under 84" in audited.reasons[0]) == ("fail", True)


def test_plan_seals_only_acceptances_with_matching_digests(regression, tmp_path):
    app = regression.app
    shutil.copy(app.path / "eval-policy.toml", tmp_path)
    assert run_gate("build", app.path, "--out", tmp_path / "build").code == 0

    def seal_acceptances(output_directory, baseline, directory=app.path / "eval-reviews"):
        result = run_command(
            "plan",
            "build",
            "--out",
            output_directory,
            "--baseline",
            baseline.directory,
            "--acceptances",
            directory,
            cwd=tmp_path,
        )
        return (
            result.stderr
            if result.code
            else load_plan(RunDirectory(tmp_path / output_directory)).manifest.baseline.acceptances
        )

    assert [signed.statement.reviewer for signed in seal_acceptances("same", regression.base)] == ["ada"]
    assert seal_acceptances("other", regression.failed) == ()
    assert "is not a directory" in seal_acceptances("none", regression.base, tmp_path / "missing")


def test_reformatted_acceptance_is_valid_and_edited_one_warns(regression, tmp_path):
    manifest = load_plan(RunDirectory(regression.rerun.directory)).manifest
    (path,) = (regression.app.path / "eval-reviews").iterdir()
    text = json.dumps(json.loads(path.read_text()), indent=8, sort_keys=True)
    (tmp_path / "crlf.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "edited.json").write_text(text.replace("q4_0", "q2"))
    (tmp_path / "junk.json").write_bytes(b"\xff")
    (tmp_path / "link.json").symlink_to(path)
    warnings, (signed,) = [], manifest.baseline.acceptances
    actual = find_acceptances(tmp_path, signed.statement.digests, manifest.policy.trust, warnings.append)
    assert list(actual) == [signed]
    assert len(warnings) == 3
    assert "did not sign it" in warnings[0]


def test_accept_regression_rejects_invalid_run_key_or_project(regression, keys, tmp_path):
    def assert_rejected(run, key, cwd=regression.app.path):
        result = run_command(
            "review", run.directory, "--accept-regression", "--key", key.private, cwd=cwd, env=keys.env
        )
        assert result.code == 2, result
        return result.stderr

    assert "no regression" in assert_rejected(regression.base, keys.ada)
    assert "not the key of a reviewer" in assert_rejected(regression.failed, keys.ci)
    assert "--project" in assert_rejected(regression.failed, keys.ada, tmp_path)
