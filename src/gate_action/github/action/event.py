"""The event that triggered the workflow, and the run mode derived from it."""

import os
from dataclasses import dataclass
from typing import Self

from gate_action.formats.modes import Mode
from gate_action.github.api.payload import EventPayload, read_payload
from gate_action.github.api.tags import Tag
from gate_core.errors import UsageError

_MODE_BY_EVENT = {
    "pull_request": Mode.PR,
    "merge_group": Mode.PR,
    "schedule": Mode.NIGHTLY,
    "workflow_dispatch": Mode.MANUAL_AUDIT,
}


@dataclass(frozen=True)
class WorkflowEvent:
    name: str
    ref: str
    commit: str
    """For a pull request, GitHub's test merge commit."""
    payload: EventPayload

    @classmethod
    def from_environment(cls) -> Self:
        try:
            name, ref, commit = (os.environ[f"GITHUB_{part}"] for part in ("EVENT_NAME", "REF", "SHA"))
        except KeyError as error:
            raise UsageError(
                "environment_variable_missing", f"{error} is not set; outside a workflow, use `eval-gate run`"
            ) from None
        return cls(name, ref, commit, read_payload())

    @property
    def mode(self) -> Mode:
        if self.is_review:
            return Mode.RELEASE_CANDIDATE
        if self.name in _MODE_BY_EVENT:
            return _MODE_BY_EVENT[self.name]
        if self.name == "pull_request_target":
            raise UsageError(
                "event_unsafe",
                "pull_request_target would expose secrets to a fork's code; use `on: pull_request`",
            )
        if self.name == "push" and self.ref.startswith("refs/tags/"):
            if self.tag:
                return Mode.RELEASE_CANDIDATE if self.tag.is_candidate else Mode.PROMOTION_CHECK
            raise UsageError(
                "tag_invalid", f"{self.ref} is neither vX.Y.Z-rc.N nor vX.Y.Z; narrow the workflow's `tags`"
            )
        raise UsageError(
            "event_unsupported",
            f"unsupported event {self.name} on {self.ref}; "
            f"trigger the workflow on {', '.join(_MODE_BY_EVENT)} or a pushed version tag",
        )

    @property
    def tag(self) -> Tag | None:
        return Tag.parse(self.ref.removeprefix("refs/tags/"))

    @property
    def is_review(self) -> bool:
        """Whether this is a manual dispatch on a candidate tag, which rejudges the stored run and adds no attempt."""
        return self.name == "workflow_dispatch" and bool(self.tag and self.tag.is_candidate)

    @property
    def is_from_fork(self) -> bool:
        """True for a pull request unless the payload shows equal head and base repositories."""
        if not (request := self.payload.pull_request):
            return self.name == "pull_request"
        head, base = (side.repo and side.repo.full_name for side in (request.head, request.base))
        return not head or head != base

    @property
    def is_for_default_branch(self) -> bool:
        request, default = self.payload.pull_request, self.payload.repository.default_branch
        target = f"refs/heads/{request.base.ref}" if request else self.payload.merge_group.base_ref
        return bool(default) and target == f"refs/heads/{default}"

    def get_base_commit(self, parents: list[str]) -> str:
        """Return the merge target, preferring `parents` to the payload's base SHA, which can be stale."""
        request = self.payload.pull_request
        if request and parents[1:] == [request.head.sha]:
            return parents[0]
        if base := request.base.sha if request else self.payload.merge_group.base_sha:
            return base
        raise UsageError(
            "event_malformed", f"the {self.name} event names no base commit; correct GITHUB_EVENT_PATH"
        )
