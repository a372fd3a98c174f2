import base64
import http.server
import threading
from types import SimpleNamespace

import pytest

from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.repository import MAX_ATTACHMENT_BYTES, open_registry
from gate_action.storage.user_files import load_policy
from tests.gate_action.registry.records import build_sealing, encode_entries, record_events, run_git
from tests.support import raises_code

REF = RegistryPolicy().ref


def test_write_conflict_rebuilds_event_from_latest_state(registry_factory):
    observed_runs = []

    def build_event(state):
        observed_runs.append(list(state.runs))
        if len(observed_runs) < 3:
            record_events(registry_factory(), build_sealing(f"concurrent-{len(observed_runs)}"))
        return build_sealing("retried")

    registry_factory().update(build_event)
    assert observed_runs == [[], ["concurrent-1"], ["concurrent-1", "concurrent-2"]]
    assert list(registry_factory().read_state().runs) == ["concurrent-1", "concurrent-2", "retried"]


def test_repeated_write_conflicts_raise_registry_busy(registry, tmp_path, monkeypatch):
    monkeypatch.setattr("gate_action.registry.repository._BACKOFF_SECONDS", 0)

    def build_event_after_conflict(state):
        record_events(
            open_registry(RegistryPolicy(), tmp_path), build_sealing(f"concurrent-{len(state.runs)}")
        )
        return build_sealing("retried")

    with raises_code("registry_busy") as raised:
        registry.update(build_event_after_conflict)
    assert "20 times" in raised.value.message
    assert "retried" not in registry.read_state().runs


def test_attachments_round_trip_and_are_deduplicated(registry_factory):
    record_events(registry_factory(), build_sealing("a"))
    documents = [b"\xff\0\n{signed}\r\n", b"second"]
    for document in (*documents, documents[0]):
        registry_factory().attach_document("a", "review", document)
    assert [
        attachment.document for attachment in registry_factory().read_state().get_run("a").attachments
    ] == documents


def test_attachment_requires_registered_run_and_size_within_limit(registry):
    record_events(registry, build_sealing("nightly-1"))
    with raises_code("run_not_registered") as raised:
        registry.attach_document("nightly-2", "review", b"")
    assert "`nightly-1`" in raised.value.message
    with raises_code("attachment_too_large") as raised:
        registry.attach_document("nightly-1", "review", bytes(MAX_ATTACHMENT_BYTES + 1))
    assert "256 KiB" in raised.value.message


def test_truncation_is_detected_by_cached_or_known_head(registry, tmp_path, monkeypatch):
    record_events(registry, build_sealing("a"), build_sealing("b"))
    first, head = registry.read_state().digests
    path = tmp_path / "eval-registry" / "entries.jsonl"
    path.write_bytes(path.read_bytes().splitlines(keepends=True)[0])
    with raises_code("registry_truncated"):
        registry.read_state()
    monkeypatch.setenv("EVAL_GATE_CACHE", str(tmp_path / "another machine"))
    with raises_code("registry_head_missing"):
        registry.read_state(head)
    assert list(registry.read_state(first).runs) == ["a"]


def test_crlf_line_endings_are_not_reported_as_tampering(registry, tmp_path):
    record_events(registry, build_sealing("a"))
    path = tmp_path / "eval-registry" / "entries.jsonl"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    record_events(registry, build_sealing("b"))
    assert list(registry.read_state().runs) == ["a", "b"]


@pytest.mark.parametrize("change", [(REF, f"{REF}~1"), ("-d", REF)])
def test_rewritten_ref_raises_registry_truncated(remote, change):
    registry = open_registry(RegistryPolicy(remote=str(remote)), remote)
    record_events(registry, build_sealing("a"), build_sealing("b"))
    run_git(remote, "update-ref", *change)
    with raises_code("registry_truncated"):
        registry.read_state()


@pytest.mark.parametrize("is_revert", [True, False])
def test_revert_or_empty_commit_raises_registry_corrupt(remote, is_revert, monkeypatch, tmp_path):
    registry = open_registry(RegistryPolicy(remote=str(remote)), remote)
    record_events(registry, build_sealing("a"), build_sealing("b"))
    tree = f"{REF}~1^{{tree}}" if is_revert else run_git(remote, "mktree")
    run_git(remote, "update-ref", REF, run_git(remote, "commit-tree", "-p", REF, "-m", "Revert", tree))
    monkeypatch.setenv("EVAL_GATE_CACHE", str(tmp_path / "another machine"))
    with raises_code("registry_corrupt") as raised:
        registry.read_state()
    assert "entry 3" in raised.value.message


def test_missing_remote_raises_registry_unreachable(tmp_path):
    with raises_code("registry_unreachable"):
        open_registry(RegistryPolicy(remote="gone.git"), tmp_path).read_state()


def test_rejected_push_error_includes_hook_output(remote):
    hook = remote / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho read-only token >&2\nexit 1\n")
    hook.chmod(0o755)
    with raises_code("registry_unreachable") as raised:
        record_events(open_registry(RegistryPolicy(remote=str(remote)), remote), build_sealing("a"))
    assert "cannot write" in raised.value.message
    assert "read-only token" in raised.value.message


def test_push_is_retried_while_ref_is_locked(remote, monkeypatch):
    registry = open_registry(RegistryPolicy(remote=str(remote)), remote)
    lock = remote / f"{REF}.lock"
    lock.touch()
    monkeypatch.setattr("gate_action.registry.git_store.time", SimpleNamespace(sleep=lambda _: lock.unlink()))
    record_events(registry, build_sealing("a"))
    assert not lock.exists()
    assert list(registry.read_state().runs) == ["a"]


def test_newer_format_raises_format_too_new_not_registry_corrupt(registry_factory):
    store = registry_factory().store
    store.read_lines()
    assert store.append_line(*encode_entries({"kind": "later"}, version=3))
    with raises_code("format_too_new") as raised:
        registry_factory().read_state()
    assert store.name in raised.value.message


def test_origin_resolves_to_remote_of_policy_checkout(remote, tmp_path):
    policy = RegistryPolicy(remote="origin", ref="refs/eval-gate/registry")
    run_git(tmp_path, "init")
    with raises_code("git_remote_missing"):
        open_registry(policy, tmp_path)
    run_git(tmp_path, "remote", "add", "origin", remote)
    record_events(open_registry(policy, tmp_path), build_sealing("a"))
    assert run_git(remote, "for-each-ref", "--format=%(refname)") == "refs/eval-gate/registry"


def test_default_directory_in_workflow_raises_registry_not_persistent(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    with raises_code("registry_not_persistent"):
        open_registry(RegistryPolicy(), tmp_path)
    assert open_registry(RegistryPolicy(folder="kept"), tmp_path).store.name == str(tmp_path / "kept")


@pytest.mark.parametrize("is_own_server", [True, False])
def test_job_token_is_sent_only_to_github_server_url(tmp_path, monkeypatch, is_own_server):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path.partition("/info")[0], self.headers["Authorization"]))
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        variables = {"ACTIONS": "true", "SERVER_URL": f"{base}/hub", "REPOSITORY": "o/r", "TOKEN": "t0ken"}
        for name, value in variables.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with raises_code("registry_unreachable") as raised:
            open_registry(
                RegistryPolicy(remote="origin" if is_own_server else f"{base}/x"), tmp_path
            ).read_state()
        server.shutdown()
    authorization = "Basic " + base64.b64encode(b"x-access-token:t0ken").decode()
    assert requests == [("/hub/o/r", authorization) if is_own_server else ("/x", None)]
    assert "t0ken" not in str(raised.value)


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ('remote = "https://me:secret@example.invalid/r"', "contains credentials"),
        ('remote = "--help"', "registry.remote"),
        ('remote = "origin"\nfolder = "here"', "not both"),
        ('ref = "refs/heads/other"', "needs a `remote`"),
        ('remote = "origin"\nref = "main"', "must be a full ref name"),
        ("sealed-exposures = 0", "registry.sealed_exposures"),
    ],
)
def test_invalid_registry_table_raises_value_invalid(tmp_path, table, expected_message):
    (tmp_path / "policy.toml").write_text(f"[registry]\n{table}\n")
    with raises_code("value_invalid") as raised:
        load_policy(tmp_path / "policy.toml")
    assert expected_message in raised.value.message
