"""The `uses:` value of the workflow that `init` writes: the repository and commit of this installation."""

import re
import subprocess
from importlib import metadata
from pathlib import Path

from gate_core.errors import UsageError

_DISTRIBUTION = "tinyrustlm-eval-gate"
_REFERENCE = re.compile(r"\w[\w-]*/[\w.-]+@[\w./+-]+", re.ASCII)
_GITHUB_URL = re.compile(r"(?:(?:https|ssh)://)?(?:[^/@]+@)?github\.com[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?")


def validate_action_reference(reference: str) -> str:
    if not _REFERENCE.fullmatch(reference):
        raise UsageError(
            "action_reference_invalid", f"--action is {reference!r}; expected OWNER/REPOSITORY@REF"
        )
    return reference


def find_action_reference() -> str | None:
    """Return None if the origin is unknown. There is no default, since the Action receives the job's token."""
    origin = metadata.distribution(_DISTRIBUTION).origin
    if origin is None:
        return None
    if vcs_info := getattr(origin, "vcs_info", None):
        return _format_reference(origin.url, vcs_info.commit_id)
    if hasattr(origin, "dir_info") and ((clone := Path.from_uri(origin.url)) / ".git").exists():
        url = _read_git_output(clone, "config", "remote.origin.url")
        return _format_reference(url, _read_git_output(clone, "rev-parse", "--verify", "HEAD"))
    return None


def _format_reference(url: str, commit: str) -> str | None:
    match = _GITHUB_URL.fullmatch(url)
    return f"{match[1]}@{commit}" if match and commit else None


def _read_git_output(clone: Path, *arguments: str) -> str:
    try:
        return subprocess.check_output(
            ["git", "-C", clone, *arguments], stderr=subprocess.DEVNULL, text=True, errors="replace"
        ).strip()
    except OSError, subprocess.CalledProcessError:
        return ""
