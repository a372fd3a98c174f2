"""GitHub's releases and their assets."""

from pathlib import Path

from pydantic import BaseModel

from gate_action.github.api.rest_client import GitHubClient
from gate_action.github.api.retries import RequestRejectedError, TransientError, retry_transient_errors
from gate_action.github.api.tags import Tag
from gate_action.system.filesystem import digest_file
from gate_core.errors import InfrastructureError, UsageError

MAX_ASSET_BYTES = 2**31 - 1
_DRAFT_MARKER = "<!-- drafted by eval-gate -->"


class ReleaseAsset(BaseModel):
    id: int
    name: str
    label: str | None
    state: str
    size: int
    digest: str | None = None

    @property
    def is_complete(self) -> bool:
        return self.state == "uploaded"

    def matches_file(self, path: Path) -> bool:
        return self.size == path.stat().st_size and self.digest in (None, f"sha256:{digest_file(path)}")


class GitHubRelease(BaseModel):
    id: int
    tag_name: str
    html_url: str
    upload_url: str
    body: str | None = None
    draft: bool
    prerelease: bool
    immutable: bool = False
    assets: list[ReleaseAsset]

    @property
    def tag(self) -> Tag | None:
        return Tag.parse(self.tag_name)

    @property
    def is_gate_draft(self) -> bool:
        return self.draft and _DRAFT_MARKER in (self.body or "")

    @property
    def complete_assets(self) -> dict[str, ReleaseAsset]:
        return {asset.name: asset for asset in self.assets if asset.is_complete}


def list_releases(client: GitHubClient) -> list[GitHubRelease]:
    """List all releases. Only this endpoint includes drafts, and only for a token with write access."""
    return [release for page in client.iter_pages(list[GitHubRelease], "releases") for release in page]


def create_draft(client: GitHubClient, tag: Tag, body: str) -> GitHubRelease:
    """Create a draft release: an immutable release accepts assets only before it is published."""
    fields = {"tag_name": tag.name, "name": tag.name, "draft": True, "prerelease": tag.is_candidate}
    fields["body"] = f"{body}\n\n{_DRAFT_MARKER}"
    return client.request_json(GitHubRelease, "POST", "releases", json=fields)


@retry_transient_errors
def publish_draft(client: GitHubClient, release: GitHubRelease) -> GitHubRelease:
    # `legacy` orders by version, so a patch to an older series does not become the latest release.
    fields = {"tag_name": release.tag_name, "draft": False, "make_latest": "legacy"}
    return client.request_json(GitHubRelease, "PATCH", f"releases/{release.id}", json=fields)


@retry_transient_errors
def get_tag_commit(client: GitHubClient, tag: Tag) -> str:
    response = client.send_request("GET", f"commits/tags/{tag}", {"Accept": "application/vnd.github.sha"})
    return response.text.strip()


@retry_transient_errors
def upload_asset(client: GitHubClient, release: GitHubRelease, path: Path, label: str) -> None:
    """Upload `path` unless an asset with its name and `label` exists. A complete asset is never replaced."""
    if path.stat().st_size > MAX_ASSET_BYTES:
        raise UsageError(
            "asset_too_large",
            f"{path.name} exceeds GitHub's limit of 2 GiB for an asset ({path.stat().st_size:,} bytes)",
        )
    pages = client.iter_pages(list[ReleaseAsset], f"releases/{release.id}/assets")
    if existing := next((asset for page in pages for asset in page if asset.name == path.name), None):
        if existing.is_complete and existing.label == label:
            return
        if existing.is_complete:
            raise UsageError(
                "asset_conflict",
                f"{release.tag_name} already has another {path.name}; delete that asset if it is wrong"
                f" (label {(existing.label or '')[:100]!r}, expected {label[:100]!r})",
            )
        client.send_request("DELETE", f"releases/assets/{existing.id}")
    with path.open("rb") as file:
        try:
            asset = client.request_json(
                ReleaseAsset,
                "POST",
                release.upload_url.partition("{")[0],
                headers={"Content-Type": "application/octet-stream"},
                params={"name": path.name, "label": label},
                data=file,
            )
        except RequestRejectedError as error:
            if error.code != "github_already_exists":
                raise
            # An earlier upload that appeared to fail may have completed after the assets were listed.
            raise TransientError(error.code, error.message) from None
    if not (asset.is_complete and asset.matches_file(path)):
        client.send_request("DELETE", f"releases/assets/{asset.id}")
        raise TransientError(
            "upload_corrupted",
            f"{path.name} was corrupted in upload: size or digest mismatch"
            f" (expected {path.stat().st_size} bytes and sha256:{digest_file(path)}; "
            f"got {asset.size} bytes, digest {asset.digest!r:.80}, state {asset.state[:20]!r})",
        )


@retry_transient_errors
def download_asset(client: GitHubClient, asset: ReleaseAsset, path: Path) -> None:
    if asset.size > MAX_ASSET_BYTES:
        raise InfrastructureError(
            "asset_too_large", f"{asset.name} exceeds the limit of 2 GiB ({asset.size:,} bytes)"
        )
    with path.open("wb") as file:
        client.download_file(f"releases/assets/{asset.id}", file, asset.size)
    if not asset.matches_file(path):
        raise TransientError(
            "download_digest_mismatch",
            f"{asset.name} does not match its listed digest {asset.digest} (got sha256:{digest_file(path)})",
        )
