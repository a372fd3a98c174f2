import pytest

from gate_action.github.action.action_inputs import ActionInputs
from gate_action.github.action.event import WorkflowEvent
from gate_action.github.api.payload import EventPayload, read_payload
from gate_core.errors import GateError
from tests.support import raises_code


def create_event(name, ref="refs/heads/main", **payload):
    return WorkflowEvent(name, ref, "c" * 40, EventPayload(**payload))


def create_pull_request_event(head_repository):
    head, base = {"sha": "head", "repo": head_repository}, {"sha": "stale", "repo": {"full_name": "o/r"}}
    return create_event("pull_request", pull_request={"head": head, "base": base})


@pytest.mark.parametrize(
    ("name", "ref", "mode", "is_review"),
    [
        ("pull_request", "refs/pull/1/merge", "pr", False),
        ("merge_group", "refs/heads/gh-readonly-queue/main/pr-1", "pr", False),
        ("schedule", "refs/heads/main", "nightly", False),
        ("push", "refs/tags/v1.2.3-rc.1", "release_candidate", False),
        ("push", "refs/tags/v1.2.3", "promotion_check", False),
        ("workflow_dispatch", "refs/heads/v1.2.3-rc.1", "manual_audit", False),
        ("workflow_dispatch", "refs/tags/v1.2.3-rc.1", "release_candidate", True),
    ],
)
def test_mode_is_derived_from_event_and_ref(name, ref, mode, is_review):
    assert (create_event(name, ref).mode, create_event(name, ref).is_review) == (mode, is_review)


@pytest.mark.parametrize(
    ("name", "ref"),
    [
        ("pull_request_target", "refs/heads/main"),
        ("workflow_run", "refs/heads/main"),
        ("push", "refs/heads/v1.2.3"),
        ("push", "refs/tags/v1.2"),
    ],
)
def test_unsupported_event_is_rejected(name, ref):
    with pytest.raises(GateError):
        _ = create_event(name, ref).mode


@pytest.mark.parametrize(
    ("repository", "is_fork"), [({"full_name": "o/r"}, False), ({"full_name": "x/r"}, True), (None, True)]
)
def test_different_or_deleted_head_repository_is_fork(repository, is_fork):
    assert create_pull_request_event(repository).is_from_fork is is_fork


def test_base_commit_prefers_merge_parent_to_payload():
    assert create_pull_request_event(None).get_base_commit(["tip", "head"]) == "tip"
    assert create_pull_request_event(None).get_base_commit(["an earlier commit of the branch"]) == "stale"
    assert create_event("merge_group", merge_group={"base_sha": "queue"}).get_base_commit(["x"]) == "queue"


@pytest.mark.parametrize(("target", "expected"), [("main", True), ("topic", False)])
def test_is_for_default_branch_compares_target_ref(target, expected):
    for payload in (
        {"pull_request": {"base": {"ref": target}}},
        {"merge_group": {"base_ref": f"refs/heads/{target}"}},
    ):
        assert (
            create_event("any", repository={"default_branch": "main"}, **payload).is_for_default_branch
            is expected
        )


def test_inputs_ignore_case_and_whitespace(monkeypatch):
    variables = {
        "PATH": " ./app/ ",
        "GENERATED": "web/dist\r\n\r\n a b\n",
        "POOLS": "Smoke, shadow",
        "SHARD": "2 / 3",
    }
    for name, text in (variables | {"BROWSER": "Firefox", "JOB": ""}).items():
        monkeypatch.setenv(f"INPUT_{name}", text)
    inputs = ActionInputs.from_environment()
    assert (inputs.path, inputs.generated, inputs.pools) == ("app", ("web/dist", "a b"), ("smoke", "shadow"))
    assert (str(inputs.shard), inputs.browser, inputs.job) == ("2/3", "firefox", "all")


@pytest.mark.parametrize(
    ("name", "text"),
    [("path", "../x"), ("generated", "/etc"), ("job", "sign"), ("shards", "0"), ("shard", "4/3")],
)
def test_invalid_input_error_names_input(monkeypatch, name, text):
    monkeypatch.setenv(f"INPUT_{name.upper()}", text)
    with raises_code("action_input_invalid") as raised:
        ActionInputs.from_environment()
    assert name in raised.value.message


@pytest.mark.parametrize(
    "text",
    ["", "[]", "[" * 100_000, '{"pull_request": 5}', '{"pull_request": {"head": {"sha": []}}}'],
    ids=len,
)
def test_malformed_event_error_names_file(tmp_path, monkeypatch, text):
    (tmp_path / "event.json").write_text(text)
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    with raises_code("event_malformed") as raised:
        read_payload()
    assert "event.json" in raised.value.message


def test_lone_surrogate_in_title_is_accepted(tmp_path, monkeypatch):
    (tmp_path / "event.json").write_text('{"pull_request": {"title": "\\ud83d", "head": {"sha": "abc"}}}')
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    assert read_payload().pull_request.head.sha == "abc"


def test_missing_pull_request_payload_is_treated_as_fork():
    event = create_event("pull_request")
    assert (event.is_from_fork, event.is_for_default_branch) == (True, False)
    with raises_code("event_malformed"):
        event.get_base_commit([])
