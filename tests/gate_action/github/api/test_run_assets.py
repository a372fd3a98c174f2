"""Uploads and downloads of candidates and packets as release assets."""

import pytest

from gate_action.formats.release_attempts import ATTEMPTS_FILE, AttemptHistory
from gate_action.github.action.run_assets import PACKET_ASSET_NAME
from gate_action.github.api import releases
from gate_action.storage.record_files import write_record
from tests.gate_action.github.api.archives import build_tar, read_contents
from tests.gate_action.github.api.conftest import rewrite_report
from tests.gate_action.github.api.steps import run_step

COMMIT = "c" * 40
UPLOAD = "repos/upload-release-asset"


@pytest.fixture
def tag_runner(github, tmp_path):
    def run_on_tag(tag, *arguments, sha=COMMIT):
        job = github.create_job_environment(tmp_path / "job", event="push", ref=f"refs/tags/{tag}", sha=sha)
        return run_step(*arguments, cwd=tmp_path, env=job)

    return run_on_tag


@pytest.fixture
def candidate_publisher(run, tag_runner):
    rewrite_report(run, mode="release_candidate", commit=COMMIT)
    return lambda tag="v1.0.0-rc.1", *arguments, **options: tag_runner(
        tag, "publish", run, *arguments, **options
    )


@pytest.fixture
def packet_publisher(run, candidate_publisher):
    write_record(run / ATTEMPTS_FILE, AttemptHistory(promoted="pr-7", registry_head=None, attempts=()))
    return lambda tag="v1.0.0", *arguments, **options: candidate_publisher(tag, *arguments, **options)


@pytest.fixture
def fetch_command(job, tmp_path):
    return lambda *arguments: run_step("fetch", *arguments, "--out", "fetched", cwd=tmp_path, env=job)


def list_asset_names(release):
    return [asset["name"] for asset in release["assets"]]


def test_candidate_round_trips_through_draft_release(
    github, run, candidate_publisher, fetch_command, tmp_path
):
    result = candidate_publisher()
    [release] = github.releases
    assert (result.code, result.outputs["release-url"]) == (0, release["html_url"])
    assert (release["tag_name"], release["draft"], release["prerelease"]) == ("v1.0.0-rc.1", True, True)
    assert fetch_command("v1.0.0-rc.2").code == 1
    assert fetch_command("v1.0.0-rc.1").code == 0
    assert read_contents(tmp_path / "fetched") == read_contents(run)
    assert "never overwritten" in fetch_command("v1.0.0-rc.1").stderr


def test_new_result_is_uploaded_and_duplicate_is_skipped(
    github, run, candidate_publisher, fetch_command, tmp_path
):
    rewrite_report(run, decision="needs_review")
    assert [candidate_publisher().code, candidate_publisher().code] == [4, 4]
    rewrite_report(run, decision="pass", signed=False)
    candidate_publisher()
    rewrite_report(run, signed=True)
    candidate_publisher()
    [release] = github.releases
    assert [name.split("-", 4)[4][:-17] for name in list_asset_names(release)] == [
        "needs_review",
        "pass-unsigned",
        "pass",
    ]
    assert len(github.list_requests(UPLOAD)) == 3
    fetch_command("v1.0.0-rc.1")
    assert read_contents(tmp_path / "fetched") == read_contents(run)


@pytest.mark.parametrize(
    ("operation", "status", "after_effect"),
    [("repos/create-release", None, True), (UPLOAD, None, True), (UPLOAD, 502, False), (UPLOAD, None, False)],
)
def test_failed_upload_is_retried_to_one_complete_asset(
    github, candidate_publisher, operation, status, after_effect
):
    github.inject_error(operation, status, after_effect=after_effect)
    assert candidate_publisher().code == 0
    assert [[asset["state"] for asset in release["assets"]] for release in github.releases] == [["uploaded"]]
    assert len(github.list_requests("repos/delete-release-asset")) == (status == 502)


def test_upload_that_completes_late_is_not_repeated(github, candidate_publisher):
    github.inject_error(UPLOAD, 422, code="already_exists", after_effect=True)
    assert (candidate_publisher().code, len(github.list_requests(UPLOAD))) == (0, 1)


def test_rejected_upload_is_not_retried_based_on_message_text(github, candidate_publisher):
    github.inject_error(UPLOAD, 422, message="already_exists", code="invalid")
    assert (candidate_publisher().code, len(github.list_requests(UPLOAD))) == (5, 1)


def test_corrupted_upload_is_deleted(github, candidate_publisher, monkeypatch):
    set_content = github.set_asset_content
    monkeypatch.setattr(github, "set_asset_content", lambda asset, content: set_content(asset, content[::-1]))
    assert ("corrupted" in candidate_publisher().stderr, github.releases[0]["assets"]) == (True, [])


@pytest.mark.parametrize(("decision", "code"), [("pass", 5), ("fail", 1)])
def test_storage_failure_of_candidate_fails_check(github, run, candidate_publisher, decision, code):
    rewrite_report(run, decision=decision)
    github.inject_error(UPLOAD, 502, times=4)
    result = candidate_publisher()
    assert (result.code, result.outputs["exit-code"], result.outputs["decision"]) == (
        code,
        str(code),
        decision,
    )
    assert (github.check_runs[0]["conclusion"], github.attestations) == ("failure", [])
    assert result.summary.startswith("## ❌ eval-gate: not stored")
    assert "error:" in result.stderr
    assert candidate_publisher().outputs["release-url"]


def test_read_only_token_fails_candidate_upload(github, candidate_publisher):
    github.read_only = True
    result = candidate_publisher()
    assert (result.code, "contents: write" in result.stderr) == (5, True)


def test_asset_over_size_limit_is_not_transferred(github, candidate_publisher, fetch_command, monkeypatch):
    candidate_publisher()
    monkeypatch.setattr(releases, "MAX_ASSET_BYTES", 1000)
    for result in (candidate_publisher("v1.0.0-rc.2"), fetch_command("v1.0.0-rc.1")):
        assert (result.code, "limit of 2 GiB" in result.stderr) == (5, True)
    assert (len(github.list_requests(UPLOAD)), github.list_requests("download")) == (1, [])


@pytest.mark.parametrize(("immutable", "drafts"), [(False, [False]), (True, [False, True])])
def test_candidate_uses_existing_release_unless_immutable(github, candidate_publisher, immutable, drafts):
    github.immutable_releases = immutable
    github.add_release("v1.0.0-rc.1", prerelease=True)
    assert candidate_publisher().code == 0
    assert [release["draft"] for release in github.releases] == drafts
    assert len(github.releases[-1]["assets"]) == 1


def test_tag_kind_must_match_run_kind(github, run, candidate_publisher, publish_command):
    assert candidate_publisher("v1.0.0").code == 5
    untagged = publish_command()
    assert (untagged.code, "not stored" in untagged.stderr, github.releases) == (0, True, [])
    assert (publish_command("--tag", "v1.0.0-rc.3").code, len(github.releases)) == (0, 1)
    write_record(run / ATTEMPTS_FILE, AttemptHistory(promoted="pr-7", registry_head=None, attempts=()))
    assert [publish_command().code, candidate_publisher().code] == [5, 5]
    (run / ATTEMPTS_FILE).unlink()
    rewrite_report(run, mode="nightly")
    assert publish_command("--tag", "v1.0.0-rc.3").code == 2


def test_packet_is_uploaded_to_draft_then_published(github, packet_publisher):
    github.immutable_releases = True
    github.inject_error("repos/update-release", 500, times=4)
    assert [packet_publisher().code, packet_publisher().code, packet_publisher().code] == [5, 0, 0]
    [release] = github.releases
    assert (release["immutable"], list_asset_names(release)) == (
        True,
        ["report.json", "report.json.sigstore.json", PACKET_ASSET_NAME],
    )
    assert len(github.list_requests(UPLOAD)) == 3


def test_draft_is_kept_if_user_created_or_draft_option_is_set(github, packet_publisher):
    github.add_release("v1.0.0", draft=True, body="Notes")
    assert [packet_publisher().code, packet_publisher("v1.0.1", "--draft").code] == [0, 0]
    assert [
        (release["draft"], PACKET_ASSET_NAME in list_asset_names(release)) for release in github.releases
    ] == [(True, True)] * 2


def test_packet_upload_failure_fails_check(github, run, packet_publisher):
    packet_publisher()
    rewrite_report(run, run_id="another")
    github.immutable_releases = True
    github.add_release("v2.0.0")
    failures = {
        "already has another report.json": packet_publisher(),
        "immutable": packet_publisher("v2.0.0"),
        "was not built from": packet_publisher("v3.0.0", sha="d" * 40),
    }
    for cause, result in failures.items():
        assert (result.code, cause in result.stderr) == (5, True), result
    assert [check["conclusion"] for check in github.check_runs] == ["success", *["failure"] * 3]
    assert (len(github.releases), len(github.list_requests(UPLOAD))) == (2, 3)


def test_fetch_defaults_to_highest_published_version(github, fetch_command, tmp_path):
    assert (fetch_command().code, (tmp_path / "fetched").exists()) == (1, False)
    github.page_size = 2
    kinds = {
        "v1.10.0": {},
        "v1.9.9": {},
        "v2.0.0": {"draft": True},
        "v3.0.0": {"prerelease": True},
        "nightly": {},
    }
    for tag, kind in kinds.items():
        github.add_asset(github.add_release(tag, **kind), PACKET_ASSET_NAME, build_tar({"name": tag}))
    github.add_asset(github.add_release("v4.0.0"), PACKET_ASSET_NAME, b"", state="starter")
    assert (fetch_command().code, list(read_contents(tmp_path / "fetched"))) == (0, ["v1.10.0"])


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda raw: raw + b"x", "longer"),
        (lambda raw: raw[:-1], "truncated"),
        (lambda raw: raw[::-1], "digest"),
    ],
)
def test_download_must_match_listed_size_and_digest(github, fetch_command, tmp_path, corrupt, cause):
    asset = github.add_asset(github.add_release("v1.0.0"), PACKET_ASSET_NAME, build_tar({}))
    github.contents[asset["id"]] = corrupt(build_tar({}))
    result = fetch_command()
    assert (result.code, cause in result.stderr, (tmp_path / "fetched").exists()) == (5, True, False)


def test_fetch_error_is_distinct_from_missing_release(github, fetch_command):
    github.add_asset(github.add_release("v1.0.0"), PACKET_ASSET_NAME, build_tar({"name": "../escaped"}))
    github.inject_error("download", None, times=4)
    dropped = fetch_command()
    assert (dropped.code, "signature" in dropped.stderr) == (5, False)
    github.inject_error("repos/list-releases", 404)
    assert [fetch_command().code, fetch_command().code] == [2, 2]


def test_release_reports_why_no_candidate_is_promotable(
    github, run, candidate_publisher, tag_runner, keyless_policy
):
    def run_release(**options):
        return tag_runner("v1.0.0", "release", "--policy", keyless_policy, **options)

    assert "push v1.0.0-rc.1" in run_release().stdout
    rewrite_report(run, decision="quarantine")
    candidate_publisher()
    assert "was built from commit cccccccccccc" in run_release(sha="d" * 40).stdout
    result = run_release()
    assert (result.code, result.outputs["decision"], "ended as quarantine" in result.summary) == (
        1,
        "fail",
        True,
    )
    github.inject_error("repos/list-releases", 500, times=4)
    assert run_release().code == 5
    assert tag_runner("v1.0.0", "release").code == 2
    assert "for the job of a tag" in tag_runner("v1.0.0-rc.1", "release").stderr
    assert {check["conclusion"] for check in github.check_runs} == {"failure"}
    assert (len(github.releases), github.list_requests("download")) == (1, [])


@pytest.fixture
def keyless_policy(tmp_path):
    path = tmp_path / "trusted.toml"
    path.write_text(
        'version = "1"\n[[trust.signers]]\nrepository = "tinyrustlm/app"\n'
        'workflow = ".github/workflows/gate.yml"\nref = "refs/tags/v*"\n'
    )
    return path
