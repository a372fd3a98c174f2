"""Stores candidates and packets as release assets, which unlike workflow artifacts do not expire."""

import re
from dataclasses import dataclass
from pathlib import Path

from gate_action.formats.eval_report import Report
from gate_action.github.action.outcome import get_build_commit
from gate_action.github.api import releases
from gate_action.github.api.archive import create_archive, extract_archive
from gate_action.github.api.releases import GitHubRelease, ReleaseAsset
from gate_action.github.api.rest_client import GitHubClient
from gate_action.github.api.retries import retry_transient_errors
from gate_action.github.api.tags import Tag
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.scratch import open_scratch_directory
from gate_core.errors import UsageError

PACKET_ASSET_NAME = "eval-gate-packet.tar"
# The name includes the report digest, so that a later attempt never replaces an earlier one.
_CANDIDATE_PATTERN = re.compile(
    r"eval-gate-candidate-(?P<commit>[0-9a-f]{12})-(?P<state>[a-z_-]+)-[0-9a-f]{12}\.tar"
)

_list_releases_with_retry = retry_transient_errors(releases.list_releases)


@dataclass(frozen=True)
class StoredCandidate:
    """`short_commit` and `state` come from the asset name and only filter downloads; `promote` verifies them."""

    tag: Tag
    asset: ReleaseAsset
    short_commit: str
    state: str


def store_candidate(client: GitHubClient, tag: Tag, directory: RunDirectory, report: Report) -> GitHubRelease:
    state = report.aggregates.decision + ("" if report.attestation.signed else "-unsigned")
    commit = get_build_commit(report) or "0" * 12
    name = f"eval-gate-candidate-{commit[:12]}-{state}-{report.attestation.report_sha256[:12]}.tar"
    release = _ensure_candidate_release(client, tag, name)
    if name not in release.complete_assets:
        _upload_directory(client, release, directory, name, label=name)
    return release


def store_packet(
    client: GitHubClient, tag: Tag, packet: RunDirectory, report: Report, body: str
) -> GitHubRelease:
    if (tag_commit := releases.get_tag_commit(client, tag)) != get_build_commit(report):
        raise UsageError(
            "tag_commit_mismatch",
            f"{tag} names commit {tag_commit[:12]}, which the packet was not built from"
            f" (the packet's commit is {get_build_commit(report)!r:.70})",
        )
    release = _ensure_packet_release(client, tag, body)
    if release.immutable and PACKET_ASSET_NAME not in release.complete_assets:
        raise UsageError(
            "release_immutable",
            f"{tag} is published and immutable, so assets cannot be added; "
            "for the next version push the tag alone, or make its release a draft",
        )
    label_suffix = f"(report {report.attestation.report_sha256[:12]})"
    # The archive is uploaded last, so its presence implies that all assets exist.
    for path in (packet.report, AttestationPaths(packet).report_bundle):
        releases.upload_asset(client, release, path, f"{path.name} {label_suffix}")
    _upload_directory(client, release, packet, PACKET_ASSET_NAME, f"{PACKET_ASSET_NAME} {label_suffix}")
    return release


def list_candidates(client: GitHubClient, version: tuple[int, ...]) -> list[StoredCandidate]:
    """Return the stored candidates of `version`, newest first."""
    candidates = (
        StoredCandidate(tag, asset, name_match["commit"], name_match["state"])
        for release in _list_releases_with_retry(client)
        if (tag := release.tag) and tag.is_candidate and tag.version == version
        for asset in release.complete_assets.values()
        if (name_match := _CANDIDATE_PATTERN.fullmatch(asset.name))
    )
    return sorted(candidates, key=lambda candidate: -candidate.asset.id)


def find_run(client: GitHubClient, tag: Tag | None) -> tuple[Tag, ReleaseAsset] | None:
    """Find the run stored for `tag`, or for `None` the packet of the highest published version."""
    if tag and tag.is_candidate:
        candidates = list_candidates(client, tag.version)
        return next(((tag, candidate.asset) for candidate in candidates if candidate.tag == tag), None)
    packets = (
        (release_tag, release.complete_assets[PACKET_ASSET_NAME])
        for release in _list_releases_with_retry(client)
        if (release_tag := release.tag) and PACKET_ASSET_NAME in release.complete_assets
        if (release_tag == tag if tag else not (release.draft or release.prerelease))
    )
    return max(packets, key=lambda packet: packet[0].version, default=None)


def fetch_run(client: GitHubClient, asset: ReleaseAsset, output_directory: Path) -> RunDirectory:
    with open_scratch_directory() as temp_directory:
        archive = temp_directory / asset.name
        releases.download_asset(client, asset, archive)
        return extract_archive(archive, output_directory)


@retry_transient_errors
def _ensure_candidate_release(client: GitHubClient, tag: Tag, name: str) -> GitHubRelease:
    matching = (
        release
        for release in releases.list_releases(client)
        if release.tag == tag and (name in release.complete_assets or not release.immutable)
    )
    body = "eval-gate stores this tag's runs here. Do not delete it: the release tag promotes one of them."
    existing = max(
        matching, key=lambda release: (name in release.complete_assets, release.draft), default=None
    )
    return existing or releases.create_draft(client, tag, body)


@retry_transient_errors
def _ensure_packet_release(client: GitHubClient, tag: Tag, body: str) -> GitHubRelease:
    matching = (release for release in releases.list_releases(client) if release.tag == tag)
    existing = min(matching, key=lambda release: (release.draft, release.id), default=None)
    return existing or releases.create_draft(client, tag, body)


def _upload_directory(
    client: GitHubClient, release: GitHubRelease, directory: RunDirectory, name: str, label: str
) -> None:
    with open_scratch_directory() as temp_directory:
        create_archive(directory, temp_directory / name)
        releases.upload_asset(client, release, temp_directory / name, label)
