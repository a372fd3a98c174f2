"""Ordinary edits to a copy of the source must leave every stored run valid."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import gate_action
import gate_core
import native_crosscheck
import prompt_bank
from tests.compatibility.golden import SCORES_PATH
from tests.compatibility.stored_runs import HOLDOUT_ENVIRONMENT, PUBLIC_KEY, inspect_stored_runs
from tests.support import REPOSITORY, App


class SourceCopy:
    def __init__(self, directory, current_run):
        self.directory, self._current_run = directory, current_run
        for package in (gate_action, gate_core, native_crosscheck, prompt_bank):
            shutil.copytree(package.__path__[0], directory / package.__name__)

    def replace(self, old, new):
        paths = [path for path in self.directory.rglob("*.py") if old in path.read_text()]
        paths = [path for path in paths if path.stem != "policy_defaults"]  # It is frozen.
        assert paths, f"the source no longer contains {old!r}"
        for path in paths:
            path.write_text(path.read_text().replace(old, new))

    def add_member(self, class_name, statement):
        (path,) = (
            path for path in self.directory.rglob("*.py") if f"\nclass {class_name}(" in path.read_text()
        )
        lines = path.read_text().splitlines()
        (node,) = (
            node for node in ast.parse(path.read_text()).body if getattr(node, "name", "") == class_name
        )
        lines.insert(node.end_lineno, f"    {statement}")
        path.write_text("\n".join(lines) + "\n")

    def run_python(self, *arguments):
        search_path = os.pathsep.join(map(str, (self.directory, REPOSITORY)))
        return subprocess.run(
            [sys.executable, "-P", *arguments],
            cwd=self.directory,
            env=os.environ | {"PYTHONPATH": search_path},
            capture_output=True,
            text=True,
            check=False,
        )

    def inspect_stored_runs(self):
        process = self.run_python("-m", "tests.compatibility.stored_runs", self._current_run)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)


@pytest.fixture(scope="module")
def current_run(tmp_path_factory, example_wasm):
    app = App(tmp_path_factory.mktemp("current"), example_wasm)
    run = app.run("--key", PUBLIC_KEY.with_suffix(".key"), env={"COSIGN_PASSWORD": "test-password"})
    assert run.code == 0, run
    return run.directory


@pytest.fixture
def source(tmp_path, current_run):
    return SourceCopy(tmp_path, current_run)


@pytest.fixture(scope="module")
def expected(current_run):
    with mock.patch.dict(os.environ, HOLDOUT_ENVIRONMENT):
        unedited = inspect_stored_runs(current_run)
    assert (unedited["is_current_run_recomputed"], unedited["current_run_failure"]) == (True, None)
    assert (unedited["invalid_runs"], unedited["is_policy_unchanged"]) == ({}, True)
    counts = [unedited[f"{name}_count"] for name in ("baseline_answer", "valid_review", "valid_acceptance")]
    assert counts == [12, 2, 1]
    return unedited


def change_scorer(source):
    source.replace("def score_answer(", "def score_original_answer(")
    scorer = source.directory / "prompt_bank" / "scoring" / "scorer.py"
    wrapper = (
        "def score_answer(case, output, *rest):\n    return score_original_answer(case, output[:-3], *rest)\n"
    )
    scorer.write_text(f"{scorer.read_text()}\n\n{wrapper}")


def test_edited_copy_is_the_one_imported(source):
    process = source.run_python(
        "-c", "import gate_action, prompt_bank as p; print(*gate_action.__path__, *p.__path__)"
    )
    assert {Path(path).parent for path in process.stdout.split()} == {source.directory}


@pytest.mark.parametrize(
    "members",
    [
        {"Thresholds": "maximum_refusals: int = 3", "ScoringRules": "fence_penalty: float = 0.5"},
        {
            "Call": "duration_ms: int = 0",
            "Buffer": "alignment: int = 8",
            "Profile": "has_clock: bool = False",
        },
        {"EnvironmentSection": "gpu: str | None = None", "CaseEntry": "token_count: int = 0"},
        {"Disposition": 'SKIPPED = "skipped"'},
        {"Review": "confidence: float = 1", "RegressionAcceptance": "ticket: str = ''"},
    ],
    ids="+".join,
)
def test_added_member_leaves_stored_runs_valid(source, expected, members):
    for class_name, statement in members.items():
        source.add_member(class_name, statement)
    assert source.inspect_stored_runs() == expected


def test_changed_defaults_leave_stored_runs_valid(source, expected):
    source.replace("Pool.PUBLIC_DEV: (8, 8,", "Pool.PUBLIC_DEV: (9, 8,")
    source.replace("Pool.SEALED: (10, 14,", "Pool.SEALED: (11, 14,")
    source.replace("echo_review_from: Proportion = 0.35", "echo_review_from: Proportion = 0.3")
    source.replace("GREETING_CHAT: (0.20, 0.35, 0.35, 0.10)", "GREETING_CHAT: (0.25, 0.30, 0.35, 0.10)")
    source.replace("max_tokens: int = Field(default=128,", "max_tokens: int = Field(default=256,")
    assert source.inspect_stored_runs() == expected


def test_renamed_policy_key_with_a_migration_leaves_stored_runs_valid(source, expected):
    source.replace("echo_fail_from", "echo_failure_threshold")
    source.replace(
        "(_resolve_case_counts,)",
        "(_resolve_case_counts, lambda policy: policy | {'scoring': "
        "{key.replace('echo_fail_from', 'echo_failure_threshold'): value for key, value in policy['scoring'].items()}})",
    )
    assert source.inspect_stored_runs() == expected


def test_scorer_change_with_a_new_version_leaves_stored_runs_authentic(source, expected):
    change_scorer(source)
    source.replace('SCORER_VERSION = "', 'SCORER_VERSION = "9')
    assert source.inspect_stored_runs() == expected | {"is_current_run_recomputed": False}


def test_scorer_change_under_the_same_version_fails_the_golden_test(source):
    change_scorer(source)
    script = "import json, tests.compatibility.golden as golden; print(json.dumps(golden.compute_scores()))"
    with mock.patch.dict(os.environ, HOLDOUT_ENVIRONMENT):
        process = source.run_python("-c", script)
    assert json.loads(process.stdout) != json.loads(SCORES_PATH.read_text())
