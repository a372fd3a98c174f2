"""Retry delays and token confinement. Every request goes to a loopback server that the test starts."""

import pytest

from gate_action.github.api import releases
from gate_action.github.api.rest_client import GitHubClient
from gate_action.github.api.retries import AccessDeniedError, retry_transient_errors
from tests.gate_action.github.api.conftest import NOW
from tests.gate_action.github.api.loopback import HEAD, REPOSITORY, start_loopback_github
from tests.support import raises_code

LIST_RELEASES = "repos/list-releases"
list_releases = retry_transient_errors(releases.list_releases)


@pytest.mark.parametrize(
    ("status", "message", "headers", "expected"),
    [
        (429, "Slow down", {"Retry-After": 17}, [17, 17]),
        (503, "Busy", {"Retry-After": 5}, [5, 5]),
        (403, "No", {"Retry-After": 9, "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": NOW + 99}, [9, 9]),
        (403, "No", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": NOW + 30}, [31, 31]),
        (403, "No", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": NOW - 30}, [1, 2]),
        (403, "You have exceeded a secondary rate limit", {}, [60, 120]),
        (429, "No", {"Retry-After": "soon"}, [60, 120]),
        (502, "Bad gateway", {}, [1, 2]),
        (200, "Not a list", {}, [1, 2]),
        (None, "", {}, [1, 2]),
    ],
)
def test_retry_delay_follows_response_headers(
    github, client, retry_delays, status, message, headers, expected
):
    github.inject_error(LIST_RELEASES, status, message=message, headers=headers, times=2)
    assert (list_releases(client), retry_delays) == ([], expected)


@pytest.mark.parametrize(
    ("status", "headers", "attempt_count", "code"),
    [
        (500, {}, 4, "github_unavailable"),
        (429, {"Retry-After": 200}, 3, "github_rate_limited"),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": NOW + 3600}, 1, "github_rate_limited"),
        (403, {"X-RateLimit-Remaining": 900, "X-RateLimit-Reset": NOW + 5}, 1, "github_access_denied"),
        (401, {}, 1, "github_request_failed"),
        (404, {}, 1, "github_not_found"),
        (422, {}, 1, "github_request_rejected"),
    ],
)
def test_attempt_count_and_total_delay_are_bounded(github, client, status, headers, attempt_count, code):
    github.inject_error(LIST_RELEASES, status, headers=headers, times=9)
    with raises_code(code) as raised:
        list_releases(client)
    assert len(github.requests) == attempt_count
    assert f"returned HTTP {status}" in raised.value.message
    assert isinstance(raised.value, AccessDeniedError) == (headers.get("X-RateLimit-Remaining") == 900)


def test_pagination_reads_all_pages_up_to_limit(github, client):
    github.page_size = 1
    for index in range(50):
        github.add_release(f"v1.0.{index}")
    assert len(list_releases(client)) == 50
    github.add_release("v2.0.0")
    with raises_code("github_list_too_long"):
        list_releases(client)


def test_token_is_not_sent_after_redirect(github, client, tmp_path):
    github.add_asset(github.add_release("v1.0.0"), "run.tar", b"bytes")
    [release] = list_releases(client)
    releases.download_asset(client, release.assets[0], tmp_path / "run.tar")
    [download] = github.list_requests("download")
    assert ((tmp_path / "run.tar").read_bytes(), download.headers["Authorization"]) == (b"bytes", None)

    github.inject_error(LIST_RELEASES, 307, headers={"Location": github.urls["storage"]})
    with raises_code("github_request_failed") as raised:
        list_releases(client)
    assert "307" in raised.value.message
    assert github.list_requests("download") == [download]


@pytest.mark.parametrize("host", ["http://localhost", "http://name@127.0.0.1", "https://127.0.0.1"])
def test_upload_url_on_untrusted_host_is_rejected(github, client, tmp_path, host):
    untrusted_url = github.urls["storage"].replace("http://127.0.0.1", host)
    github.add_release("v1.0.0")["upload_url"] = untrusted_url
    (tmp_path / "run.tar").write_bytes(b"bytes")
    with raises_code("github_host_untrusted"):
        releases.upload_asset(client, list_releases(client)[0], tmp_path / "run.tar", "label")
    assert not [request for request in github.requests if request.host == "storage"]


@pytest.mark.parametrize(
    ("api", "upload"),
    [
        ("https://api.github.com", "https://uploads.github.com/x"),
        ("https://api.corp.ghe.com", "https://uploads.corp.ghe.com/x"),
        ("https://git.corp.example/api/v3", "https://git.corp.example/api/uploads/x"),
    ],
)
def test_upload_host_is_trusted_for_each_github_deployment(api, upload):
    client = GitHubClient(api, REPOSITORY, "")
    assert client._is_trusted_url(upload)
    assert not client._is_trusted_url(
        upload.replace(".com/", ".com.example/").replace(".example/api", ".example.org/")
    )


def test_netrc_does_not_override_token(client, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password else\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert list_releases(client) == []


def test_multiline_token_is_rejected_without_being_printed(github, job, publish_command):
    result = publish_command(env=job | {"GITHUB_TOKEN": f"{github.token}\n{github.token}"})
    assert (result.code, github.requests, "must be printable ASCII" in result.stderr) == (0, [], True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"conclusion": "great"}, "is not one of"),
        ({"conclusoin": "success"}, "unknown key"),
        ({"status": "completed"}, "no conclusion"),
        ({"output": {"title": "", "summary": "✅" * 30_000}}, "65,535 bytes"),
    ],
)
def test_loopback_github_rejects_invalid_request(fields, message):
    with start_loopback_github() as github:
        with raises_code("github_request_rejected") as raised:
            GitHubClient(github.api_url, REPOSITORY, github.token).send_request(
                "POST", "check-runs", json={"name": "gate", "head_sha": HEAD, **fields}
            )
        assert message in raised.value.message
        assert message in github.validation_errors.pop()
