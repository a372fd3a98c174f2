"""Checks out commits from the job's server without storing a credential or running project code."""

import os
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from gate_action.registry.git_store import get_workflow_credentials
from gate_action.system.git import GitError, run_git
from gate_core.errors import InfrastructureError

DEFAULT_BRANCH = "HEAD"


def check_out_revision(revision: str, directory: Path, *, is_full: bool) -> None:
    """Check out `revision` into `directory`; with `is_full`, include submodules and LFS files."""
    server = os.environ["GITHUB_SERVER_URL"]
    url = f"{server}/{os.environ['GITHUB_REPOSITORY']}"
    try:
        _run_git(directory, "init", "--quiet", "--template=")
        _run_git(directory, "remote", "add", "origin", url)
        _run_git(
            directory, "fetch", "--quiet", "--depth=1", "--no-tags", "--end-of-options", "origin", revision
        )
        _run_git(directory, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        if is_full:
            https_rewrite = f"url.{server}/.insteadOf=git@{urlsplit(server).hostname}:"
            update_arguments = ("submodule", "--quiet", "update", "--init", "--recursive", "--depth=1")
            _run_git(directory, "-c", https_rewrite, *update_arguments)
            _pull_lfs_files(directory)
    except GitError as error:
        raise InfrastructureError(
            "checkout_failed",
            f"cannot check out {revision} ({error}); give the job `contents: read`, or run it again",
        ) from None


def _pull_lfs_files(directory: Path) -> None:
    if _run_git(directory, "ls-files", ":(attr:filter=lfs)"):
        # The checkout is read-only in the build stage, and `git status` may write to LFS storage.
        _run_git(directory, "config", "lfs.storage", str(Path(tempfile.gettempdir(), "lfs")))
        _run_git(directory, "lfs", "install", "--local", "--skip-repo")
        _run_git(directory, "lfs", "pull", "--include=", "--exclude=", "origin")


def get_parent_commits(directory: Path) -> list[str]:
    """Parse the parents from the commit object, because `git log` omits them in a shallow checkout."""
    headers = _run_git(directory, "cat-file", "commit", "HEAD").partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in headers.split("\n") if line.startswith("parent ")]


def _run_git(directory: Path, *arguments: str) -> str:
    variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", **get_workflow_credentials()}
    return run_git(*arguments, environment=os.environ | variables, cwd=directory).decode(errors="replace")
