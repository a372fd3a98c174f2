"""Promotes the first stored candidate of a release tag that `promote` accepts."""

from pathlib import Path

from gate_action.formats.decisions import Decision
from gate_action.github.action.run_assets import fetch_run, list_candidates
from gate_action.github.api.rest_client import GitHubClient
from gate_action.github.api.tags import Tag
from gate_action.pipeline.promotion.promotion import (
    NotPromotableError,
    PromotionResult,
    TrustConfig,
    promote_run,
)
from gate_action.system.console import print_message
from gate_action.system.scratch import open_scratch_directory


def promote_stored_candidate(
    client: GitHubClient, tag: Tag, trust: TrustConfig, output_directory: Path
) -> PromotionResult:
    """Attempt each candidate of `trust.commit`: only the registry records which was the first attempt."""
    assert trust.commit
    causes = []
    for candidate in list_candidates(client, tag.version):
        if not trust.commit.startswith(candidate.short_commit):
            causes.append(
                f"{candidate.tag} was built from commit {candidate.short_commit}, expected {trust.commit[:12]}"
            )
        elif candidate.state != Decision.PASS:
            causes.append(f"{candidate.tag} ended as {candidate.state}")
        else:
            print_message(f"Fetching {candidate.asset.name} from {candidate.tag}")
            with open_scratch_directory() as temp_directory:
                try:
                    run = fetch_run(client, candidate.asset, temp_directory / "run")
                    return promote_run(run, trust, output_directory)
                except NotPromotableError as error:
                    causes += (f"{candidate.tag}: {cause}" for cause in error.args)
    if not causes:
        causes.append(
            f"no candidate is stored; push {tag}-rc.1 on this commit first, and give this job `contents: write`"
        )
    raise NotPromotableError(*causes)
