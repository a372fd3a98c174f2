"""Corrupt and malicious run directories must not crash, hang or pass any command that reads a run."""

import json
import os
import random
import shutil
from functools import reduce
from operator import getitem

import pytest

from gate_action.attestation.cosign_keys import KeySigner
from gate_action.formats.eval_report import Report
from gate_action.storage.record_files import MAX_RECORD_BYTES, read_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.stored_report import read_report
from tests.gate_action.attestation.conftest import copy_run
from tests.gate_action.registry.commands import run_command

COMMANDS = ("verify", "sign", "review", "report", "promote", "publish")
MUTATION_COUNT = int(os.environ.get("EVAL_GATE_TEST_MUTATIONS", "24"))
EDGE_CASE_VALUES = (
    None,
    "",
    "A",
    "\ud800",
    -1,
    2**64,
    1e308,
    float("nan"),
    [],
    {},
    "9999-12-31T23:59:59-23:00",
)
OVERSIZED_JSON = {"arrays": b"[" * 100_000, "objects": b'{"a":' * 100_000, "a number": b"9" * 100_000}


@pytest.fixture
def run(key_run, tmp_path):
    return copy_run(key_run, tmp_path / "a földer, with spaces")


@pytest.fixture
def command_runner(run, keys, monkeypatch):
    signer, working_directory = keys.signer, run.path.parent
    monkeypatch.setattr(KeySigner, "load", lambda _: signer)  # Key derivation is deliberately slow.
    options = {
        "verify": ("--key", keys.public),
        "sign": ("--key", keys.private),
        "review": ("--list",),
        "report": ("--private", "private.html"),
        "promote": ("--key", keys.public),
        "publish": (),
    }

    def invoke_command(name):
        (working_directory / "private.html").unlink(missing_ok=True)
        return run_command(name, run.path, *options[name], cwd=working_directory)

    return invoke_command


def list_record_files(run):
    return sorted(path for path in run.path.rglob("*.json*") if not path.is_relative_to(run.site))


def iter_key_paths(value, key_path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if type(value) is list else ()
    for key, member in members:
        yield (*key_path, key)
        yield from iter_key_paths(member, (*key_path, key))


def mutate_file(path, rng):
    """Return the content of `path`, truncated or with one JSON value replaced by an edge-case value."""
    raw = path.read_bytes()
    if rng.random() < 0.2:
        return raw[: rng.randrange(len(raw) - 1)]
    documents = list(map(json.loads, raw.splitlines() if path.suffix == ".jsonl" else [raw]))
    *parent_keys, key = rng.choice(list(iter_key_paths(documents)))
    reduce(getitem, parent_keys, documents)[key] = rng.choice(EDGE_CASE_VALUES)
    return "".join(json.dumps(document) + "\n" for document in documents).encode()


def test_unmodified_run_is_accepted_by_each_command(run, command_runner):
    codes = {name: command_runner(name).code for name in COMMANDS}
    assert codes == dict.fromkeys(COMMANDS, 0) | {"promote": 1}
    assert read_report(run) == read_record(Report, run.report)


def test_mutated_run_crashes_no_command_and_fails_verification(key_run, run, command_runner):
    rng = random.Random(0)
    # A bundle means the same however it is laid out, and has its own test of changed bytes.
    paths = [path for path in list_record_files(run) if "sigstore" not in path.name]
    for index in range(MUTATION_COUNT):
        path = paths[index % len(paths)]
        path.write_bytes(mutate_file(path, rng))
        assert command_runner("verify").code == 1, path
        for name in ("review", "report", "publish", "sign"):
            assert len(command_runner(name).stderr.splitlines()) <= 1, (name, path)
        shutil.copytree(key_run.directory, run.path, dirs_exist_ok=True)


@pytest.mark.parametrize("kind", OVERSIZED_JSON)
def test_deeply_nested_or_oversized_json_is_rejected_in_every_file(run, command_runner, kind):
    for path in list_record_files(run):
        original = path.read_bytes()
        path.write_bytes(OVERSIZED_JSON[kind] + b"\n")
        result = command_runner("verify")
        assert (result.code, path.name in result.stdout) == (1, True), result
        if path == run.report:
            assert (command_runner("sign").code, command_runner("publish").code) == (1, 5)
        path.write_bytes(original)


@pytest.mark.parametrize("kind", ["link", "linked directory", "pipe", "huge"])
def test_symlink_fifo_or_oversized_record_is_neither_read_nor_written(run, command_runner, tmp_path, kind):
    (secret := tmp_path / "secret").write_text("secret-canary")
    if kind == "link":
        for name in ("summary.md", ".report.json.partial"):
            (run.path / name).unlink(missing_ok=True)
            (run.path / name).symlink_to(secret)
    elif kind == "linked directory":
        (run.path / "attestations").symlink_to((run.path / "attestations").rename(tmp_path / "outside"))
    elif kind == "pipe":
        run.receipt.unlink()
        os.mkfifo(run.receipt)
    else:
        os.truncate(run.report, MAX_RECORD_BYTES + 1)
    for name in COMMANDS:
        result = command_runner(name)
        assert result.code == (5 if name == "publish" else 2), result
        assert (
            "limit of 1 GiB" if kind == "huge" else "a symlink or a special"
        ) in result.stdout + result.stderr
    assert secret.read_text() == "secret-canary"


def test_symlinked_run_directory_verifies(run, command_runner):
    run.path.symlink_to(run.path.rename(run.path.with_name("elsewhere")))
    assert command_runner("verify").code == 0


def test_locked_run_is_not_signed(run, command_runner):
    with RunDirectory(run.path).lock():
        result = command_runner("sign")
    assert (result.code, "another eval-gate is writing" in result.stderr) == (2, True), result


def test_read_only_commands_modify_no_file(run, command_runner):
    """Compare mtimes to show that a read-only directory works, since root ignores file modes."""

    def get_mtimes():
        return {path: path.stat().st_mtime_ns for path in (run.path, *run.path.rglob("*"))}

    before = get_mtimes()
    assert [command_runner(name).code for name in ("verify", "review", "report", "publish")] == [0] * 4
    assert get_mtimes() == before


@pytest.mark.parametrize("name", ["verify", "sign", "promote"])
def test_key_text_passed_as_path_is_not_printed(run, keys, name):
    result = run_command(name, run.path, f"--key={keys.private.read_text()}", cwd=run.path.parent)
    assert (result.code, result.stderr) == (
        2,
        "--key takes the path of a key file, not the key; write it to a file",
    )


@pytest.mark.parametrize("size", [1000, 1 << 20])
@pytest.mark.parametrize("name", ["verify", "sign"])
def test_key_file_with_deeply_nested_json_exits_2(run, tmp_path, name, size):
    label = "ENCRYPTED SIGSTORE PRIVATE KEY" if name == "sign" else "PUBLIC KEY"
    (tmp_path / "key").write_text(f"-----BEGIN {label}-----\n{'W1tb' * size}\n-----END {label}-----\n")
    result = run_command(name, run.path, "--key", "key", cwd=tmp_path)
    assert (result.code, len(result.stderr) < 200) == (2, True), result
