"""`eval-gate release`."""

import typer

from gate_action.cli.options import PolicyFile, TrustedRoot
from gate_action.cli.promote import (
    PacketOption,
    SigningKey,
    load_trust_config,
    print_promotion,
    print_rejection,
    require_empty_directory,
)
from gate_action.cli.publish import Attest, CheckName, Draft
from gate_core.errors import Exit, GateError, UsageError
lazy from gate_action.github.action.candidate_promotion import promote_stored_candidate
lazy from gate_action.github.action.outcome import (
    build_incomplete_outcome,
    build_not_promoted_outcome,
    read_outcome,
)
lazy from gate_action.github.action.publisher import Publisher
lazy from gate_action.github.api.job_context import JobContext
lazy from gate_action.github.api.rest_client import GitHubClient
lazy from gate_action.pipeline.promotion.promotion import NotPromotableError
lazy from gate_action.storage.run_directory import RunDirectory, get_default_output_directory
lazy from gate_action.system.console import print_message


def release_tag(  # noqa: PLR0913
    *,
    policy: PolicyFile = None,
    key: SigningKey = None,
    out: PacketOption = None,
    trusted_root: TrustedRoot = None,
    check_name: CheckName = None,
    attestations: Attest = True,
    draft: Draft = False,
) -> None:
    """In the job of a tag vX.Y.Z: fetch the commit's stored candidate, promote it and publish its packet."""
    job = JobContext.from_environment()
    if not job.tag or job.tag.is_candidate or not job.commit:
        raise UsageError(
            "event_unsupported",
            "`release` is for the job of a tag vX.Y.Z; elsewhere use `fetch`, `promote` and `publish`",
        )
    packet = RunDirectory(out or get_default_output_directory(f"release-{job.tag}"))
    error_exit_code: Exit | None = None
    try:
        require_empty_directory(packet.path)
        trust_config = load_trust_config(policy, key, job.commit, trusted_root, needs_signers=True)
        result = promote_stored_candidate(GitHubClient.from_environment(), job.tag, trust_config, packet.path)
        print_promotion(result, trust_config)
        outcome = read_outcome(packet)
    except NotPromotableError as error:
        print_rejection(error.args)
        outcome = build_not_promoted_outcome(packet, error.args)
    except GateError as error:
        print_message(f"error: {error}")
        outcome, error_exit_code = build_incomplete_outcome(packet, str(error)), error.exit_code
    publisher = Publisher(
        outcome, job, job.tag, check_name, should_attest=attestations, should_keep_draft=draft
    )
    exit_code = publisher.publish_outcome()
    raise typer.Exit(error_exit_code or exit_code)
