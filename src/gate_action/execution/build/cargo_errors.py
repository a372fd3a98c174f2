"""Classifies a failed `cargo build` as a subject error, an infrastructure error or, if ambiguous, a usage error."""

import errno
import os
import re
from collections.abc import Sequence
from typing import Any

from gate_core.errors import GateError, InfrastructureError, SubjectError, UsageError

CargoMessage = dict[str, Any]

CARGO_ERROR_STATUS = 101
STALE_LOCK_MESSAGE = "--locked was passed"

# Cargo's JSON has no record of a child's exit status, an errno or a download, so these come from its text.
_ERRNOS = (
    errno.EIO,
    errno.EAGAIN,
    errno.ENOMEM,
    errno.ENFILE,
    errno.EMFILE,
    errno.EFBIG,
    errno.ENOSPC,
    errno.EDQUOT,
)
_RESOURCE_FAILURE = re.compile(
    "|".join(
        [*map(os.strerror, _ERRNOS), r"signal:? \d+", "out of memory", r"memory allocation of \d+ bytes"]
    )
)
_DOWNLOAD_FAILURE = re.compile(
    r"failed to (?:download|fetch|clone)|download of \S+ failed|spurious network error|offline mode"
)
_UNKNOWN_SELECTION = re.compile(
    r"^error: .*(?:did not match any packages|(?:does not contain|contains) (?:this|these) feature)",
    re.MULTILINE,
)
# These point at a line of the source, but report a missing or corrupt toolchain or cache.
_CRATE_LOADING_CODES = frozenset({"E0460", "E0461", "E0462", "E0463", "E0464", "E0514", "E0786"})


def list_errors(messages: Sequence[CargoMessage]) -> list[CargoMessage]:
    """Return rustc's diagnostics of level `error`."""
    return [
        message["message"]
        for message in messages
        if message["reason"] == "compiler-message" and message["message"]["level"].startswith("error")
    ]


def classify_build_failure(
    status: int, messages: Sequence[CargoMessage], stderr_text: str, details: str
) -> GateError:
    """Return the error for cargo's exit `status`, with `details` as the user-facing description."""
    diagnostics = list_errors(messages)
    # `rendered` quotes source lines, which could match the patterns.
    causes = "\n".join(
        [stderr_text, *(part["message"] for entry in diagnostics for part in (entry, *entry["children"]))]
    )
    if status < 0:
        return InfrastructureError("build_killed", f"cargo was killed by signal {-status}; run again")
    if cause := _RESOURCE_FAILURE.search(causes):
        return InfrastructureError(
            "build_resource_failure",
            f"the build was killed or ran out of a resource ({cause[0]}); "
            f"check free memory and disk space, then run again. {details}",
        )
    if _DOWNLOAD_FAILURE.search(stderr_text):
        return InfrastructureError("crate_download_failed", details)
    if status == CARGO_ERROR_STATUS and (code := _find_source_error(messages, stderr_text)):
        return SubjectError(code, details)
    # A linker or a build script can fail because of the host.
    return UsageError("build_failed", details)


def _find_source_error(messages: Sequence[CargoMessage], stderr_text: str) -> str | None:
    if messages:
        return "compile_failed" if any(map(_is_source_diagnostic, list_errors(messages))) else None
    # Nothing was compiled, so no build script wrote to `stderr_text`.
    if STALE_LOCK_MESSAGE in stderr_text:
        return "cargo_lock_stale"
    return "cargo_selection_invalid" if _UNKNOWN_SELECTION.search(stderr_text) else None


def _is_source_diagnostic(diagnostic: CargoMessage) -> bool:
    return bool(diagnostic["spans"]) and (diagnostic["code"] or {}).get("code") not in _CRATE_LOADING_CODES
