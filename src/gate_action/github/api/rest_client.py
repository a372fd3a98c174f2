"""REST client for one repository. It does not retry, and sends the token only to the API and upload hosts."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, Self
from urllib.parse import urljoin, urlsplit

import requests
from pydantic import TypeAdapter, ValidationError

from gate_action import __version__
from gate_action.github.api.retries import AccessDeniedError, TransientError, classify_response
from gate_core.errors import GateError, InfrastructureError, UsageError

_TIMEOUTS = (10, 120)
_MAX_PAGES = 50
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": f"eval-gate/{__version__}",
    "X-GitHub-Api-Version": "2022-11-28",
}


@dataclass(frozen=True)
class GitHubClient:
    api_url: str
    repository: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN", "")).strip()
        repository = os.environ.get("GITHUB_REPOSITORY", "").strip()
        if not token:
            raise AccessDeniedError("github_token_missing", "GITHUB_TOKEN is not set")
        if not re.fullmatch(r"[!-~]+", token):
            raise UsageError("github_token_invalid", "GITHUB_TOKEN must be printable ASCII without spaces")
        if not re.fullmatch(r"[\w-]+/[\w.-]+", repository, re.ASCII):
            raise UsageError(
                "github_repository_invalid", f"GITHUB_REPOSITORY must be OWNER/NAME, got {repository!r}"
            )
        api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        return cls(api_url.rstrip("/"), repository, token)

    def send_request(
        self,
        method: str,
        endpoint: str,
        headers: Mapping[str, str] = {},
        **options: Any,  # noqa: ANN401
    ) -> requests.Response:
        """Send a request to `endpoint`: a repository-relative path, or a URL from a GitHub response."""
        with _translate_connection_errors():
            url = urljoin(f"{self.api_url}/repos/{self.repository}/", endpoint)
            if not self._is_trusted_url(url):
                raise InfrastructureError(
                    "github_host_untrusted",
                    f"GitHub returned a URL on {urlsplit(url).hostname}, which is not its API or upload host",
                )
            response = requests.request(
                method,
                url,
                headers={**_HEADERS, **headers},
                auth=self._authorize_request,
                timeout=_TIMEOUTS,
                allow_redirects=False,
                **options,
            )
            if response.status_code < 300 or (response.is_redirect and options.get("stream")):
                return response
            raise self._parse_error(response)

    def request_json[ModelT](self, model: type[ModelT], method: str, endpoint: str, **options: Any) -> ModelT:  # noqa: ANN401
        return _parse_response(model, self.send_request(method, endpoint, **options))

    def iter_pages[ModelT](self, model: type[ModelT], path: str, **query: str) -> Iterator[ModelT]:
        response = self.send_request("GET", path, params={"per_page": "100", **query})
        for _ in range(_MAX_PAGES):
            yield _parse_response(model, response)
            if "next" not in response.links:
                return
            response = self.send_request("GET", response.links["next"]["url"])
        raise InfrastructureError(
            "github_list_too_long", f"the list of {path} exceeds the limit of {_MAX_PAGES * 100} entries"
        )

    def download_file(self, path: str, file: IO[bytes], listed_size: int) -> None:
        remaining_bytes = listed_size
        response = self.send_request("GET", path, {"Accept": "application/octet-stream"}, stream=True)
        with _translate_connection_errors():
            if response.is_redirect:
                response.close()
                url = urljoin(response.url, response.headers["location"])
                response = requests.get(url, timeout=_TIMEOUTS, stream=True)
            with response:
                if not response.ok:
                    raise TransientError(
                        "github_unavailable", f"GitHub's storage returned HTTP {response.status_code}"
                    )
                for chunk in response.iter_content(1 << 20):
                    if (remaining_bytes := remaining_bytes - len(chunk)) < 0:
                        raise InfrastructureError(
                            "download_too_long",
                            f"{path} is longer than its listed size of {listed_size} bytes",
                        )
                    file.write(chunk)
        if remaining_bytes:
            raise TransientError(
                "download_truncated",
                f"{path} is truncated by {remaining_bytes} bytes (listed size {listed_size})",
            )

    def _is_trusted_url(self, url: str) -> bool:
        api, target = urlsplit(self.api_url), urlsplit(url)
        hosts = (api.hostname, "uploads." + (api.hostname or "").removeprefix("api."))
        # URL parsers disagree about the host when userinfo is present.
        return target.scheme == api.scheme and target.hostname in hosts and "@" not in target.netloc

    def _authorize_request(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Set the token through `auth`, because ~/.netrc would override an entry in `headers`."""
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def _parse_error(self, response: requests.Response) -> GateError:
        try:
            body = response.json()
            errors = [{"message": item} if isinstance(item, str) else item for item in body.get("errors", ())]
            detail = ": ".join([body["message"], *(item.get("message") or item["code"] for item in errors)])
            error_codes = [str(item.get("code")) for item in errors]
        except ValueError, KeyError, TypeError, AttributeError:
            detail, error_codes = response.reason, []
        message = f"GitHub returned HTTP {response.status_code} ({detail.replace(self.token, '***')[:300]})"
        return classify_response(response, message, error_codes)


@contextmanager
def _translate_connection_errors() -> Iterator[None]:
    """Replace the messages of `requests`, which contain URLs; a signed download URL is a credential."""
    try:
        yield
    except (requests.RequestException, ValueError) as error:
        raise TransientError(
            "github_unavailable", f"no response from GitHub ({type(error).__name__})"
        ) from None


def _parse_response[ModelT](model: type[ModelT], response: requests.Response) -> ModelT:
    try:
        return TypeAdapter(model).validate_json(response.content)
    except ValidationError:
        raise TransientError(
            "github_response_invalid",
            "GitHub's response does not match its API schema"
            f" (HTTP {response.status_code}, {len(response.content)} bytes)",
        ) from None
