"""Reading a corrupt run directory returns a verdict or raises `GateError`, and never blocks."""

import errno
import json
import os
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.attestation.plan_signatures import check_plan_signatures
from gate_action.formats.digests import digest_bytes
from gate_action.judge.judge import Judge
from gate_action.judge.report_builder import build_report
from gate_action.pipeline.run_resume import load_final_result
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.transfer import copy_plan
from gate_action.system.filesystem import digest_file, write_atomic_file
from gate_core.errors import GateError
from tests.gate_action.pipeline.runs.conftest import copy_run
from tests.support import raises_code

SEALED_FILES = ("slots.jsonl", "artifact-manifest.json", "run-manifest.json", "journal.jsonl")
EDGE_VALUES = [
    None,
    0,
    -1,
    2**70,
    1e308,
    "",
    "../x",
    "sealed",
    "generate",
    "2020-01-01T00:00:00",
    [],
    {},
    True,
]


def iter_members(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from iter_members(value[key])


def encode_json_line(value):
    return json.dumps(value).encode() + b"\n"


class RunMutator:
    """Mutates one stored value and recomputes every digest that covers it."""

    def __init__(self, path):
        self.directory = RunDirectory(path)
        self.texts = {name: (path / name).read_bytes() for name in SEALED_FILES}

    def judge_mutation(self, name, mutate):
        directory = self.directory
        files = {
            name: [*map(json.loads, text.splitlines())] if name.endswith("l") else json.loads(text)
            for name, text in self.texts.items()
        }
        mutate(files[name])
        slots, artifacts, manifest, lines = files.values()
        directory.slots.write_bytes(b"".join(map(encode_json_line, slots)))
        directory.artifact_manifest.write_bytes(encode_json_line(artifacts))
        with suppress(TypeError):
            manifest["dataset"]["slots_sha256"] = digest_file(directory.slots)
            manifest["subject"]["artifact_manifest_sha256"] = digest_file(directory.artifact_manifest)
        directory.run_manifest.write_bytes(encode_json_line(manifest))
        head = digest_file(directory.run_manifest)
        with directory.journal.open("wb") as journal, suppress(TypeError, KeyError):
            lines[0]["event"]["manifest_sha256"] = head
            for line in lines:
                journal.write(raw := encode_json_line({"previous": head, "event": line["event"]}))
                head = digest_bytes(raw)
        plan = load_plan(directory)
        verdict = Judge(plan, get_journal(plan, directory).read()).compute_verdict()
        build_report(plan, verdict)
        return verdict


@pytest.fixture(scope="module")
def mutator(staged, tmp_path_factory):
    return RunMutator(copy_run(staged.single_run.directory, tmp_path_factory.mktemp("forged")))


def test_identity_mutation_preserves_the_decision(mutator, staged):
    assert (
        mutator.judge_mutation("journal.jsonl", len).decision
        == staged.single_run.report["aggregates"]["decision"]
    )


def test_mutation_never_crashes_the_judge_or_turns_fail_into_pass(mutator, staged):
    assert staged.single_run.report["aggregates"]["decision"] == "fail"
    outcomes = Counter()

    @given(st.sampled_from(SEALED_FILES), st.integers(0, 5000), st.sampled_from(EDGE_VALUES))
    def check_mutation(name, index, value):
        def mutate(content):
            members = list(iter_members(content))
            container, key = members[index % len(members)]
            container[key] = value

        try:
            verdict = mutator.judge_mutation(name, mutate)
        except GateError:
            outcomes["refused"] += 1
        else:
            outcomes["judged"] += 1
            # The manifest contains the policy, so mutating it can change the thresholds.
            assert verdict.decision != "pass" or name == "run-manifest.json"

    check_mutation()
    assert outcomes.keys() == {"refused", "judged"}


@pytest.mark.parametrize(
    ("name", "mutate"),
    [
        ("slots.jsonl", list.pop),
        ("slots.jsonl", lambda slots: slots[0].update(pool="sealed")),
        ("artifact-manifest.json", lambda artifacts: artifacts["app"].update(model="other.slm")),
    ],
)
def test_inconsistent_sealed_files_are_rejected(mutator, name, mutate):
    with raises_code("plan_inconsistent"):
        mutator.judge_mutation(name, mutate)


def test_attempt_without_calls_leaves_the_run_incomplete(mutator):
    def mutate(lines):
        next(line["event"] for line in lines if line["event"]["kind"] == "wasmtime")["calls"] = []

    assert mutator.judge_mutation("journal.jsonl", mutate).decision is None


@pytest.mark.parametrize("name", [*SEALED_FILES, "journal-head.json", "report.json"])
def test_fifo_instead_of_a_run_file_is_rejected(staged, tmp_path, name):
    directory = RunDirectory(copy_run(staged.single_run.directory, tmp_path))
    (directory.path / name).unlink()
    os.mkfifo(directory.path / name)
    with raises_code("sealed_file_modified" if name in SEALED_FILES[:2] else "irregular_file") as raised:
        load_final_result(load_plan(directory), directory)
    assert name in raised.value.message


def test_writes_do_not_follow_symlinks(staged, tmp_path):
    directory, target = RunDirectory(copy_run(staged.plan, tmp_path)), tmp_path / "mine"
    target.write_text("kept")
    directory.journal.symlink_to(target)
    (directory.path / ".report.json.partial").symlink_to(target)
    write_atomic_file(directory.report, b"{}")
    with raises_code("irregular_file"), get_journal(load_plan(directory), directory).open_for_append():
        pass
    assert target.read_text() == "kept"


def test_unreadable_attestations_raise_instead_of_counting_as_unsigned(staged, tmp_path):
    source = RunDirectory(copy_run(staged.plan, tmp_path))
    plan = load_plan(source)
    assert check_plan_signatures(plan, source, None) == []
    (source.path / "attestations").symlink_to("attestations")  # A symlink loop is unreadable for root too.
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ELOOP):
        check_plan_signatures(plan, source, None)
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ELOOP):
        copy_plan(source, RunDirectory.create(tmp_path / "run"), plan.artifacts)
