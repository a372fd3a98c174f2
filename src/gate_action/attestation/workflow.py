"""The GitHub workflow identity of a keyless signature, and its matching against trusted signers."""

import base64
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from pydantic import BaseModel
lazy import requests

from gate_action.formats.trust_policy import TrustedSigner
from gate_core.errors import InfrastructureError, UsageError

URL_VARIABLE, TOKEN_VARIABLE = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
CONFIG_VARIABLE = "EVAL_GATE_SIGSTORE_CONFIG"
_TIMEOUT_SECONDS = 30
# A file name can itself contain an @.
_REF_SUFFIX = re.compile(r"@(refs/.*|[0-9a-f]{40})$")


@dataclass(frozen=True)
class WorkflowIdentity:
    """Both workflows have the form OWNER/NAME/PATH@REF. They differ when a reusable workflow signs."""

    issuer: str
    repository: str
    ref: str
    caller_workflow: str
    signing_workflow: str

    def get_rejection_reason(self, trusted: TrustedSigner) -> str | None:
        assert trusted.repository and trusted.workflow and trusted.ref  # noqa: PT018
        if self.issuer != trusted.issuer:
            return f"the issuer is {self.issuer}, expected {trusted.issuer}"
        if self.repository.casefold() != trusted.repository.casefold():
            return f"the repository is {self.repository}, expected {trusted.repository}"
        if trusted.workflow.startswith(".github/workflows/"):
            workflow, pattern = self.caller_workflow, f"{self.repository}/{trusted.workflow}"
        else:
            workflow, pattern = self.signing_workflow, trusted.workflow
        if not _is_glob_match(workflow if "@" in pattern else _REF_SUFFIX.sub("", workflow), pattern):
            return f"the workflow is {workflow}, expected {trusted.workflow}"
        if not _is_glob_match(self.ref, trusted.ref):
            return f"the ref is {self.ref}, expected {trusted.ref}"
        return None


def _is_glob_match(text: str, pattern: str) -> bool:
    """Only `*` in `pattern` is a wildcard, so that a name with brackets matches itself."""
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


class Workflow(BaseModel, frozen=True):
    """The claims of the job's OIDC token. Fulcio verifies them; the gate does not."""

    iss: str
    repository: str
    repository_id: str
    repository_owner_id: str
    repository_visibility: str = "private"
    ref: str
    sha: str
    workflow_ref: str
    job_workflow_ref: str
    event_name: str
    run_id: str
    run_attempt: str
    runner_environment: str

    @classmethod
    def from_environment(cls) -> Self | None:
        if not (os.environ.get(URL_VARIABLE) and os.environ.get(TOKEN_VARIABLE)):
            return None
        try:
            return cls.model_validate_json(base64.urlsafe_b64decode(fetch_token().split(".")[1] + "=="))
        except ValueError, IndexError:
            raise UsageError(
                "oidc_token_invalid", "the job's OIDC token lacks GitHub workflow claims; pass --key"
            ) from None

    @property
    def identity(self) -> WorkflowIdentity:
        return WorkflowIdentity(self.iss, self.repository, self.ref, self.workflow_ref, self.job_workflow_ref)

    @property
    def server(self) -> str:
        return os.environ.get("GITHUB_SERVER_URL", "https://github.com")


def fetch_token() -> str:
    """Request the OIDC token from the runner only: sigstore's detection also probes cloud metadata addresses."""
    try:
        response = requests.get(
            os.environ[URL_VARIABLE],
            params={"audience": "sigstore"},
            headers={"Authorization": f"bearer {os.environ[TOKEN_VARIABLE]}"},
            timeout=_TIMEOUT_SECONDS,
        )
        response.raise_for_status()
        return str(response.json()["value"])
    except (requests.RequestException, KeyError) as error:
        raise InfrastructureError(
            "oidc_token_unavailable",
            f"OIDC token request failed ({type(error).__name__}); rerun the job, or pass --key",
        ) from None
