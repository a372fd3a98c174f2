"""Classifies GitHub's error responses and retries the transient ones with exponential backoff."""

import time
from collections.abc import Callable, Collection
from functools import wraps

from requests import Response

from gate_core.errors import GateError, InfrastructureError, UsageError

MAX_ATTEMPTS = 4
MAX_TOTAL_DELAY_SECONDS = 480
_RATE_LIMIT_DELAY_SECONDS = 60


class AccessDeniedError(UsageError):
    """The token is missing or lacks the required permission."""


class NotFoundError(UsageError):
    """The resource does not exist or is not visible to the token."""


class RequestRejectedError(InfrastructureError):
    """GitHub rejected the request with HTTP 422."""


class TransientError(InfrastructureError):
    def __init__(self, code: str, message: str, *, initial_delay: float = 1, retry_after: float = 0) -> None:
        super().__init__(code, message)
        self.initial_delay, self.retry_after = initial_delay, retry_after


def classify_response(response: Response, message: str, error_codes: Collection[str]) -> GateError:
    """`error_codes` are the `errors[].code` fields of the response body."""
    status = response.status_code
    if status in (403, 408, 429) or status >= 500:
        return _classify_retryable_status(response, message)
    if status == 422:
        code = "github_already_exists" if "already_exists" in error_codes else "github_request_rejected"
        return RequestRejectedError(code, message)
    if status == 404:
        return NotFoundError("github_not_found", message)
    return InfrastructureError("github_request_failed", message)


def _classify_retryable_status(response: Response, message: str) -> GateError:
    status, headers = response.status_code, response.headers
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return TransientError("github_rate_limited", message, retry_after=float(seconds))
    reset_time = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset_time.isdecimal():
        return TransientError("github_rate_limited", message, retry_after=float(reset_time) + 1 - time.time())
    # GitHub marks a secondary rate limit that has no headers only in the response body.
    if status == 429 or "rate limit" in response.text.casefold():
        return TransientError("github_rate_limited", message, initial_delay=_RATE_LIMIT_DELAY_SECONDS)
    if status == 403:
        return AccessDeniedError("github_access_denied", message)
    return TransientError("github_unavailable", message)


def retry_transient_errors[**ArgumentsT, ResultT](
    operation: Callable[ArgumentsT, ResultT],
) -> Callable[ArgumentsT, ResultT]:
    """Retry all of `operation`. If it lists before it creates, a lost response causes no duplicate."""

    @wraps(operation)
    def call_with_retries(*arguments: ArgumentsT.args, **options: ArgumentsT.kwargs) -> ResultT:
        total_delay = 0.0
        for attempt_index in range(MAX_ATTEMPTS - 1):
            try:
                return operation(*arguments, **options)
            except TransientError as error:
                delay = max(error.initial_delay * 2**attempt_index, error.retry_after)
                if (total_delay := total_delay + delay) > MAX_TOTAL_DELAY_SECONDS:
                    raise InfrastructureError(
                        error.code,
                        f"{error}; a retry after {delay:.0f} s exceeds the limit of {MAX_TOTAL_DELAY_SECONDS} s",
                    ) from None
                time.sleep(delay)
        return operation(*arguments, **options)

    return call_with_retries
