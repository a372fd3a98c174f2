"""Posts one completed check run per job, across re-runs."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel

from gate_action.github.api.rest_client import GitHubClient
from gate_action.github.api.retries import AccessDeniedError, RequestRejectedError, retry_transient_errors


@dataclass(frozen=True)
class CheckRunRequest:
    name: str
    commit: str
    external_id: str
    url: str | None
    has_passed: bool
    title: str
    summary: str


class _CheckOutput(BaseModel):
    title: str | None
    summary: str | None


class _CheckRun(BaseModel):
    id: int
    external_id: str | None
    conclusion: str | None
    output: _CheckOutput


class _CheckRunPage(BaseModel):
    check_runs: list[_CheckRun]


@retry_transient_errors
def post_check(client: GitHubClient, check: CheckRunRequest) -> None:
    # `neutral` and `skipped` also satisfy a required check, so they are never used.
    conclusion = "success" if check.has_passed else "failure"
    output = _CheckOutput(title=check.title, summary=check.summary)
    body = {
        "name": check.name,
        "external_id": check.external_id,
        "status": "completed",
        "conclusion": conclusion,
        "output": output.model_dump(),
        **({"details_url": check.url} if check.url else {}),
    }
    pages = client.iter_pages(
        _CheckRunPage, f"commits/{check.commit}/check-runs", check_name=check.name, filter="all"
    )
    matching = (run for page in pages for run in page.check_runs if run.external_id == check.external_id)
    if existing := max(matching, key=lambda run: run.id, default=None):
        if (existing.conclusion, existing.output) == (conclusion, output):
            return
        # If the update is rejected, a new check run with the same name supersedes the existing one.
        with suppress(AccessDeniedError, RequestRejectedError):
            client.send_request("PATCH", f"check-runs/{existing.id}", json=body)
            return
    client.send_request("POST", "check-runs", json={**body, "head_sha": check.commit})
