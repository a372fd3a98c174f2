"""One plan of six cases, run unsharded and in three shards. A test that modifies a run directory uses a copy."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

import gate_action
import native_crosscheck
import prompt_bank
from gate_action.formats.receipt import Receipt
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from tests.support import App, run_gate

PROMPTS = (
    "Hello!",
    "Good morning to you.",
    "Hi",
    "Say hello to Zoë, please.",
    "Hey there",
    "Greetings, friend.",
)
SLOTS = [f"c{number}" for number in range(1, 7)]
OTHER_LOCALE = {"TZ": "Asia/Kathmandu", "LC_ALL": "C", "LANG": "tr_TR.UTF-8", "PYTHONHASHSEED": "7"}


def run_with_output(output_directory, *arguments, env=None):
    """Run a command with `--out output_directory`, from a working directory with no project."""
    run = run_gate(*arguments, "--out", output_directory, cwd=output_directory.parent, env=env)
    run.directory = output_directory
    return run


def require_success(run):
    assert run.code == 0, run
    return run.directory


def copy_run(directory, tmp_path, name="copy"):
    return Path(shutil.copytree(directory, tmp_path / name))


def read_results(run):
    """Return the results that must not depend on sharding or interruption."""
    cases = [{**case, "diagnostics": case["diagnostics"]["disposition"]} for case in run.report["cases"]]
    return run.code, cases, run.report["aggregates"], run.read_json("receipt.json")["roots"]


def assert_provisional(run, unknown_slots=None):
    assert run.code == 5, run
    assert "PROVISIONAL" in run.stdout
    assert "PROVISIONAL" in run.read_json("report.provisional.json")["attestation"]["notes"]
    assert not (run.directory / "report.json").exists()
    assert not (run.directory / "receipt.json").exists()
    if unknown_slots is not None:
        lines = (run.directory / "unknown.jsonl").read_text().splitlines()
        assert [line.split('"')[3] for line in lines] == sorted(unknown_slots)
        settled = [case["case_id"] for case in run.read_json("report.provisional.json")["cases"]]
        assert len({*settled, *unknown_slots}) == len(settled) + len(unknown_slots)
        assert (
            len(settled) + len(unknown_slots) == run.read_json("run-manifest.json")["dataset"]["slot_count"]
        )


def assert_usage_error(run, *fragments):
    assert run.code == 2, run
    assert all(fragment in run.stderr for fragment in fragments), run
    assert "Traceback" not in run.stderr


def read_events(path):
    directory = RunDirectory(path)
    return list(get_journal(load_plan(directory), directory).read())


def remove_report(path):
    """Remove the files that finalization writes."""
    for name in ("report.json", "report.provisional.json", "receipt.json", "journal-head.json"):
        (path / name).unlink(missing_ok=True)


def rewrite_journal(path, events):
    """Replace the journal at `path` with a valid hash chain of `events`, and remove the report."""
    remove_report(path)
    directory = RunDirectory(path)
    directory.journal.unlink()
    journal = get_journal(load_plan(directory), directory)
    with journal.open_for_append():
        for event in events:
            journal.append(event)
    return path


def create_modified_harness(tmp_path, name, old, new):
    """Copy the source, replace `old` with `new` in file `name`, and return the environment that imports it."""
    for package in (gate_action, native_crosscheck, prompt_bank):
        shutil.copytree(package.__path__[0], tmp_path / "harness" / package.__name__)
    path = tmp_path / "harness" / name
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    return {"PYTHONPATH": str(tmp_path / "harness")}


@dataclass
class StagedRun:
    root: Path
    app: App

    @cached_property
    def options(self):
        cases = self.app.write_custom_cases(*PROMPTS, max_tokens=12)
        return (*cases, "--policy", self.app.path / "eval-policy.toml", "--run-id", "six")

    @cached_property
    def build(self):
        return require_success(run_with_output(self.root / "build", "build", self.app.path))

    @cached_property
    def plan(self):
        return require_success(run_with_output(self.root / "plan", "plan", self.build, *self.options))

    @cached_property
    def single_run(self):
        run = run_with_output(self.root / "whole", "run", self.app.path, *self.options)
        assert Receipt(**run.read_json("receipt.json")).expected == len(PROMPTS), run
        return run

    @cached_property
    def shards(self):
        return [
            run_with_output(
                self.root / f"shard-{n}", "run", "--plan", self.plan, "--shard", f"{n}/3", env=env
            )
            for n, env in enumerate((None, OTHER_LOCALE, None), start=1)
        ]

    @cached_property
    def merged(self):
        return run_with_output(
            self.root / "merged", "merge", *(shard.directory for shard in reversed(self.shards))
        )

    def merge_replacing_first_shard(self, first, tmp_path):
        """Merge the directory `first`, in place of shard 1, with shards 2 and 3."""
        others = (shard.directory for shard in self.shards[1:])
        return run_with_output(tmp_path / "merged", "merge", "--plan", self.plan, first, *others)


@pytest.fixture(scope="session")
def staged(tmp_path_factory, example_wasm):
    root = tmp_path_factory.mktemp("release")
    return StagedRun(root, App(root, example_wasm))
