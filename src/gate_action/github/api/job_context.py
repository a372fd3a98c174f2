"""The current job, as described by the runner's environment variables and event file."""

import os
import re
from dataclasses import dataclass
from typing import Self

from gate_action.github.api.payload import read_payload
from gate_action.github.api.tags import Tag
from gate_core.errors import GateError

COMMIT_PATTERN = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class JobContext:
    event_name: str
    tag: Tag | None
    commit: str | None
    """GITHUB_SHA. For a pull request it is the merge commit, whose checks GitHub does not display."""
    head_commit: str | None
    """The commit that receives the check run."""
    external_id: str | None
    """The same for every attempt of the job."""
    url: str | None

    @classmethod
    def from_environment(cls) -> Self:
        event, ref, repository, run_id, job_name = (
            os.environ.get(f"GITHUB_{part}", "")
            for part in ("EVENT_NAME", "REF", "REPOSITORY", "RUN_ID", "JOB")
        )
        server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
        commit = _parse_commit(os.environ.get("GITHUB_SHA"))
        is_pull_request = event.startswith("pull_request") or ref.startswith("refs/pull/")
        return cls(
            event_name=event,
            tag=Tag.parse(ref.removeprefix("refs/tags/")) if ref.startswith("refs/tags/") else None,
            commit=commit,
            head_commit=_get_pull_request_head() if is_pull_request else commit,
            external_id=f"{run_id}/{job_name}" if run_id else None,
            url=f"{server}/{repository}/actions/runs/{run_id}" if run_id else None,
        )

    @property
    def check_name(self) -> str:
        """Unique per event or tag, so that no other run can satisfy a pull request's required check."""
        if self.event_name in ("", "pull_request", "merge_group"):
            return "eval-gate"
        return f"eval-gate ({self.tag or self.event_name})"

    def get_commit_to_check(self, build_commit: str | None) -> str | None:
        """Return `head_commit`, or `build_commit` if the run was built from a commit other than the job's."""
        merge_commit = None if self.event_name == "pull_request_target" else self.commit
        return self.head_commit if build_commit in (None, merge_commit) else build_commit


def _parse_commit(value: str | None) -> str | None:
    return value if value and COMMIT_PATTERN.fullmatch(value) else None


def _get_pull_request_head() -> str | None:
    try:
        request = read_payload().pull_request
    except GateError:
        return None
    return _parse_commit(request.head.sha) if request else None
