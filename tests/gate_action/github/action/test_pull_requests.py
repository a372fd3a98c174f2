"""Pull requests through action.sh, with processes in place of containers."""

import os
from pathlib import Path

import pytest

from gate_action.formats.baseline import compute_behavior_digest
from gate_action.formats.environment import BrowserName
from gate_action.github.action.trusted_policy import MERGE_POLICY_HINT
from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.browsers import find_browser
from prompt_bank.case import FocusArea
from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.fixed_output_app import write_fixed_output_model
from tests.gate_action.github.action.hosting import host_repository, run_git
from tests.gate_action.registry.commands import run_command
from tests.support import FEW_CASES, App

SECRETS = {"EVAL_GATE_HOLDOUT_KEY": "holdout-canary", "DEPLOY_TOKEN": "deploy-canary"}


def modify_module(app):
    with (app.path / "runtime.wasm").open("ab") as module:
        module.write(b"\x00\x02\x01x")  # An empty custom section.


@pytest.fixture(scope="module")
def changed_module(tmp_path_factory, example_wasm):
    """A pull request that changes the module, raises the case count and removes the trusted signer."""
    directory = tmp_path_factory.mktemp("changed-module")
    app, keys = App(directory, example_wasm), write_key_pair(directory / "keys")
    app.write_policy(FEW_CASES + keys.as_trusted_signer)
    with host_repository(directory, app.path) as host:
        host.push()
        modify_module(app)
        app.write_policy('version = "test"\n[cases]\npull-request = 3\n')
        event = host.open_pull_request()
        step = host.run_action(event, SECRETS | keys.env, signing_key=keys.private.read_text())
        assert step.code == 0, step
        yield host, event, step


def test_changed_module_is_compared_with_base(changed_module):
    _, event, step = changed_module
    manifest, base = step.read_json("run-manifest.json"), event["payload"]["pull_request"]["base"]["sha"]
    baseline = manifest["baseline"]
    assert (baseline["status"], baseline["git_commit"], baseline["changes"]) == ("compared", base, ["module"])
    assert baseline["answers"].keys() == step.cases.keys()
    assert (step.outputs["decision"], step.outputs["mode"], step.outputs["signed"]) == ("pass", "pr", "true")


def test_seeds_depend_only_on_base_commit_and_artifacts(changed_module):
    _, event, step = changed_module
    base, plan = event["payload"]["pull_request"]["base"]["sha"], load_plan(RunDirectory(step.directory))
    digest = compute_behavior_digest(plan.artifacts, plan.profile)
    seed_options = f"--run-id pr-{base[:12]}-{digest[:12]} --nonce {base}:{digest}"
    assert [seed_options in " ".join(stage["arguments"]) for stage in step.list_stages("plan")] == [
        True,
        True,
    ]


def test_default_branch_policy_applies_and_summary_lists_changes(changed_module):
    *_, step = changed_module
    assert step.read_json("run-manifest.json")["policy"]["cases"]["pull_request"] == 2
    assert "`cases.pull-request: 2 → 3`" in step.summary
    assert "trust.signers[1].key" in step.summary
    assert "Give the policy a new version" in step.summary


def test_check_run_is_posted_on_head_commit_not_merge_commit(changed_module):
    """seapath/meta-seapath#408."""
    host, event, step = changed_module
    (check,) = host.github.check_runs
    assert (check["head_sha"], check["conclusion"]) == (
        event["payload"]["pull_request"]["head"]["sha"],
        "success",
    )
    assert step.read_json("artifact-manifest.json")["build"]["git_commit"] == event["sha"]


def test_untrusted_stage_has_no_network_no_secret_and_one_writable_directory(changed_module):
    *_, step = changed_module
    stages = step.list_stages("build") + step.list_stages("run")
    assert len(stages) == 4
    for stage in stages:
        output_directory = stage["arguments"][stage["arguments"].index("--out") + 1]
        assert stage["options"]["--network"] == "none"
        assert {*stage["variables"]} <= {
            "CI",
            "CARGO_HOME",
            "CARGO_NET_OFFLINE",
            "EVAL_GATE_IMAGE",
            "EVAL_GATE_STAGE",
        }
        assert [source for source, _, access in stage["volumes"] if access != "ro"] == [output_directory]
        assert not [source for source, *_ in stage["volumes"] if "cosign" in source or "workspace" in source]
    assert not [
        stage for stage in step.list_stages("action", "fetch") if "GITHUB_TOKEN" in stage["variables"]
    ]


def test_no_stage_inherits_job_environment(changed_module):
    """pypa/gh-action-pypi-publish#112."""
    *_, step = changed_module
    for stage in step.list_stages():
        assert not {"PATH", "HOME", *SECRETS} & {*stage["variables"]}
        assert {"--read-only", "--cap-drop", "--security-opt", "--user", "--pids-limit"} <= {
            *stage["options"]
        }


def test_workflow_commands_are_disabled_and_signing_key_is_deleted(changed_module):
    *_, step = changed_module
    first, *_, last = step.stdout.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"
    assert not list(step.job.rglob("cosign.key"))


def test_change_to_unevaluated_file_runs_no_inference(app, host):
    host.push()
    app.append("README.md", "More.")
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.outputs["decision"]) == (0, "pass"), step
    assert not step.list_stages("plan") + step.list_stages("run")
    assert "no inference" in step.summary
    assert "policy" not in step.summary


def test_initial_pull_request_from_fork_passes_with_read_only_token(app, host):
    """dorny/test-reporter#168."""
    run_git(app.path, "commit", "--allow-empty", "--message", "Before the gate")
    run_git(app.path, "push", host.remote, "main")
    host.github.read_only = True
    step = host.run_action(host.open_pull_request("someone/fork"), SECRETS, signing_key="never opened")
    assert (step.code, step.outputs["decision"], step.outputs["signed"]) == (0, "pass", "false"), step
    manifest = step.read_json("run-manifest.json")
    assert (manifest["policy"]["version"], manifest["baseline"]["status"]) == ("test", "broken")
    assert "This branch adds the gate" in step.summary
    assert "error" not in (step.stdout + step.stderr).lower()


def test_head_policy_cannot_allow_worker(app, host):
    host.push()
    app.write("web/helper.js", "")
    app.append("web/app.js", 'new Worker("helper.js");')
    app.append("eval-policy.toml", '[allow]\nworkers = ["helper.js"]\n')
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.violations) == (3, {"unapproved_worker"}), step
    assert MERGE_POLICY_HINT in step.summary
    assert host.github.check_runs[0]["conclusion"] == "failure"


def test_base_download_failure_is_incomplete(app, host):
    app.replace("eval-gate.toml", 'path = "models/model.slm"', f'url = "{host.url}/m"\nsha256 = "{"0" * 64}"')
    host.push()
    app.replace("eval-gate.toml", f'url = "{host.url}/m"\nsha256 = "{"0" * 64}"', 'path = "models/model.slm"')
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    assert "cannot download [model] url (HTTP 403)" in step.summary
    assert host.github.check_runs[0]["conclusion"] == "failure"


def test_base_with_invalid_selector_waives_comparison(app, host):
    app.append("eval-gate.toml", '[ui]\nprompt = "p["')
    host.push()
    app.replace("eval-gate.toml", '"p["', '"#prompt"')
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.read_json("run-manifest.json")["baseline"]["status"]) == (0, "broken"), step
    assert "is not a valid selector" in step.summary
    assert len(step.list_stages("build")) == 2


def test_base_with_violation_waives_comparison(app, host):
    script = (app.path / "web/app.js").read_text()
    app.append("web/app.js", 'new Worker("runtime.js");')
    host.push()
    app.write("web/app.js", script)
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.read_json("run-manifest.json")["baseline"]["status"]) == (0, "broken"), step
    assert "its build or probe shows a violation" in step.summary


def test_base_probe_timeout_is_incomplete(app, host):
    script = (app.path / "web/app.js").read_text()
    app.append("eval-policy.toml", "[limits]\nready-seconds = 10\n")
    app.append("web/app.js", "for (;;);")
    host.push()
    app.write("web/app.js", script)
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    assert "Building the base failed" in step.summary


def test_corrupt_baseline_is_incomplete(app, host):
    host.push()
    modify_module(app)
    step = host.run_action(host.open_pull_request(), {"BASELINE_FILE_TO_CORRUPT": "journal.jsonl"})
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    assert "Planning failed" in step.summary


def test_unexpected_coordinator_error_is_incomplete(app, host):
    host.push()
    app.write("web/dist", "")
    event = host.open_pull_request()
    app.write("web/dist/bundle.js", "")  # The commit has a file where this needs a directory.
    step = host.run_action(event, {"GITHUB_WORKSPACE": str(app.path)}, generated="web/dist/bundle.js")
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    assert "NotADirectoryError" in step.summary
    assert host.github.check_runs[0]["conclusion"] == "failure"


def test_base_browser_crash_is_incomplete(app, host, tmp_path):
    low_memory_browser = tmp_path / "low-memory-browser"
    low_memory_browser.write_text(
        f'#!/bin/sh\nexec "{find_browser(BrowserName.CHROME)}" "$@" --js-flags=--max-old-space-size=1\n'
    )
    low_memory_browser.chmod(0o755)
    host.push()
    modify_module(app)
    step = host.run_action(host.open_pull_request(), {"BROWSER_OF_THE_SECOND_BUILD": str(low_memory_browser)})
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    assert "Building the base failed" in step.summary


def test_base_browser_launch_failure_is_incomplete(app, host):
    host.push()
    modify_module(app)
    step = host.run_action(host.open_pull_request(), {"BROWSER_OF_THE_SECOND_BUILD": "/bin/false"})
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    assert "chrome did not start" in step.summary


def test_killed_base_build_is_incomplete(app, host):
    config = (app.path / "eval-gate.toml").read_text()
    app.replace("eval-gate.toml", 'wasm = "runtime.wasm"', 'manifest-path = "Cargo.toml"')
    app.write("build.rs", 'extern "C" { fn raise(signal: i32); } fn main() { unsafe { raise(9) } }')
    host.push()
    app.write("eval-gate.toml", config)
    step = host.run_action(host.open_pull_request())
    assert (step.code, "SIGKILL" in step.summary) == (5, True), step


def test_base_compile_error_waives_comparison(app, host):
    config = (app.path / "eval-gate.toml").read_text()
    app.replace("eval-gate.toml", 'wasm = "runtime.wasm"', 'manifest-path = "Cargo.toml"')
    app.write("build.rs", "fn main() { SIGKILL }")
    host.push()
    app.write("eval-gate.toml", config)
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.read_json("run-manifest.json")["baseline"]["status"]) == (0, "broken"), step
    assert "cannot find value" in step.summary


def test_invalid_head_config_fails_check_with_cause(app, host):
    host.push()
    app.append("eval-gate.toml", "[ui]\npromt = 'x'")
    step = host.run_action(host.open_pull_request())
    assert (step.code, step.outputs["exit-code"]) == (2, "2"), step
    assert "did you mean `prompt`" in step.summary
    assert host.github.check_runs[0]["conclusion"] == "failure"


def test_pull_request_target_starts_no_stage(host):
    host.push()
    step = host.run_action(host.open_pull_request() | {"event": "pull_request_target"})
    assert step.code == 2, step
    assert "use `on: pull_request`" in step.stderr
    assert len(step.list_stages()) == 1
    assert not any(Path(step.outputs["folder"]).iterdir())


def test_generated_files_are_evaluated_and_copied_to_base(app, host, tmp_path):
    generated_directory = tmp_path / "work späce" / "web" / "dist"
    generated_directory.mkdir(parents=True)
    (generated_directory / "bundle.js").write_text("// Bundled.")
    (generated_directory / "secret").symlink_to(app.model)
    os.mkfifo(generated_directory / "pipe")
    host.push()
    event, workspace = host.open_pull_request(), {"GITHUB_WORKSPACE": str(generated_directory.parent.parent)}
    step = host.run_action(event, workspace, generated="web/dist")
    assert (step.code, step.read_json("run-manifest.json")["baseline"]["status"]) == (0, "unchanged"), step
    assert [path.name for path in (step.directory / "site" / "dist").iterdir()] == ["bundle.js"]
    assert "The base uses this branch's `web/dist`" in step.summary


BASE_BREAKAGES = {
    "page_does_not_work": 'getElement("chatForm").removeEventListener("submit", handleSubmit); '
    'getElement("chatForm").onsubmit = (event) => event.preventDefault();',
    "violation_in_the_probe": 'new Worker("runtime.js");',
    "violation_in_the_run": 'getElement("chatForm").onsubmit = () => '
    'void (getElement("prompt").value.includes("Zoë") || new Worker("runtime.js"));',
}


@pytest.mark.parametrize("breakage", BASE_BREAKAGES)
def test_generated_file_that_breaks_base_is_incomplete(app, host, breakage):
    host.push()
    modify_module(app)
    app.append("web/index.html", '<p id="branch"></p>')
    event = host.open_pull_request()
    app.append("web/app.js", f'if (!getElement("branch")) {{ {BASE_BREAKAGES[breakage]} }}')
    step = host.run_action(event, {"GITHUB_WORKSPACE": str(app.path)}, generated="web/app.js")
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    # An unresponsive page is not a subject error, so it is incomplete regardless of `generated`.
    cause = (
        "Building the base failed" if breakage == "page_does_not_work" else "this branch's generated files"
    )
    assert cause in step.summary


def test_generated_model_is_incomplete_even_if_head_policy_makes_baseline_optional(app, host):
    host.push()
    app.append("eval-policy.toml", "[regression]\nrequire-baseline = false\n")
    step = host.run_action(host.open_pull_request(), {"GITHUB_WORKSPACE": str(app.path)}, generated="models")
    assert (step.code, step.outputs["decision"]) == (5, "incomplete"), step
    assert "require-baseline = false in the default branch's policy" in step.summary


def test_generated_model_has_unavailable_baseline_if_trusted_policy_allows_it(app, host):
    app.append("eval-policy.toml", "[regression]\nrequire-baseline = false\n")
    host.push()
    step = host.run_action(host.open_pull_request(), {"GITHUB_WORKSPACE": str(app.path)}, generated="models")
    assert (step.code, step.read_json("run-manifest.json")["baseline"]["status"]) == (0, "unavailable"), step
    assert "names models, which contains the base's model or module" in step.summary
    assert "No comparison was made" in step.summary
    assert "broken" not in step.summary


@pytest.mark.slow
def test_model_regression_fails_on_full_pool_until_reviewer_accepts_it(app, host, tmp_path):
    keys = write_key_pair(tmp_path / "keys")
    reviewer = keys.as_trusted_signer.replace("signers]]", 'reviewers]]\nname = "ada"')
    app.write_policy(
        FEW_CASES + "[cases.public-dev]\n" + "".join(f"{area} = 2\n" for area in FocusArea) + reviewer
    )
    write_fixed_output_model(app, "17")
    host.push()
    app.use_model()  # Random weights assign a much lower likelihood to the reference answers.
    failed = host.run_action(host.open_pull_request())
    assert (failed.code, "worse than the baseline" in failed.summary) == (1, True), failed
    assert {case["focus_area"] for case in failed.cases.values()} == set(FocusArea)
    assert sum(case["holdout_pool"] == "public_dev" for case in failed.cases.values()) >= 2 * len(FocusArea)

    app.use_model()
    accept_arguments = ("review", failed.directory, "--accept-regression", "--key", keys.private)
    assert run_command(*accept_arguments, cwd=app.path, env=keys.env).code == 0
    accepted = host.run_action(host.open_pull_request())
    assert (accepted.code, "ada accepted the regression" in accepted.summary) == (0, True), accepted
