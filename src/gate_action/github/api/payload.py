"""The fields of the GITHUB_EVENT_PATH file that the gate reads."""

import os
from pathlib import Path

from pydantic import BaseModel

from gate_core.errors import UsageError
from gate_core.json_limits import load_json
from gate_core.user_input import read_text

MAX_PAYLOAD_CHARACTERS = 32 << 20
"""GitHub sends no event over 25 MB."""


class Repository(BaseModel):
    full_name: str = ""
    default_branch: str = ""


class PullRequestRef(BaseModel):
    sha: str = ""
    ref: str = ""
    repo: Repository | None = None
    """None if the fork was deleted."""


class PullRequest(BaseModel):
    head: PullRequestRef = PullRequestRef()
    base: PullRequestRef = PullRequestRef()


class MergeGroup(BaseModel):
    base_sha: str = ""
    base_ref: str = ""


class EventPayload(BaseModel):
    repository: Repository = Repository()
    pull_request: PullRequest | None = None
    merge_group: MergeGroup = MergeGroup()


def read_payload() -> EventPayload:
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        raise UsageError(
            "environment_variable_missing",
            "GITHUB_EVENT_PATH is not set; outside a workflow, use `eval-gate run`",
        )
    try:
        # A title truncated within an emoji contains a lone surrogate, which pydantic's JSON parser rejects.
        return EventPayload.model_validate(load_json(read_text(Path(path), MAX_PAYLOAD_CHARACTERS)))
    except ValueError:
        raise UsageError(
            "event_malformed", f"{path} is not a GitHub event; correct GITHUB_EVENT_PATH"
        ) from None
