"""A registry store backed by a git ref, with one commit per entry, so that an unforced push can only append."""

import base64
import io
import os
import re
import time
import weakref
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from gate_action.registry.remote_location import get_remote_location
from gate_action.system.git import GitError, run_git
from gate_action.system.scratch import open_scratch_directory
from gate_core.errors import GateError, UsageError

_ENTRY_FILE = "entry.json"
_FETCHED_REF = "refs/fetched"
_TIMEOUT_SECONDS = 120
_PUSH_RETRY_DELAYS_SECONDS = (0.2, 0.8)
_USERINFO_PATTERN = re.compile(r"(?<=://)[^/]*@")
# A git hook that starts the gate points these at the project's own repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_INDEX_FILE",
)
_GIT_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "file:ssh:https:http",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "eval-gate"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "eval-gate@invalid"),
}


class GitStore:
    state_directory = None

    def __init__(self, url: str, ref: str) -> None:
        self.name = f"{ref} of {_USERINFO_PATTERN.sub('', url)}"
        self._url, self._ref = url, ref
        self._tip = ""

    def get_location(self) -> str:
        return get_remote_location(self._url, self._ref)

    def create_location(self) -> str:
        return self.get_location()

    def is_checked_out(self) -> bool:
        return False

    def read_lines(self) -> list[bytes]:
        if not self._get_remote_tip():
            self._tip = ""
            return []
        self._run_command(
            "fetch", "--no-tags", "--no-auto-gc", "--", self._url, f"+{self._ref}:{_FETCHED_REF}"
        )
        commits = self._run_command("rev-list", "--topo-order", "--reverse", _FETCHED_REF).decode().split()
        self._tip = commits[-1]
        object_names = "".join(f"{commit}:{_ENTRY_FILE}\n" for commit in commits).encode()
        blobs = io.BytesIO(
            self._run_command("cat-file", "--batch=%(objectsize)", "--buffer", stdin=object_names)
        )
        # A commit without the file reads as an empty line, which breaks the chain.
        return [blobs.read(int(size) + 1)[:-1] if size.strip().isdigit() else b"" for size in blobs]

    def append_line(self, line: bytes) -> bool:
        blob = self._run_command("hash-object", "-w", "--stdin", stdin=line).strip()
        tree_entry = b"100644 blob %b\t%b\n" % (blob, _ENTRY_FILE.encode())
        tree = self._run_command("mktree", stdin=tree_entry).decode().strip()
        parent = ("-p", self._tip) if self._tip else ()
        commit = self._run_command("commit-tree", "--no-gpg-sign", *parent, "-m", "Record an entry", tree)
        return self._push_commit(commit.decode().strip())

    def _push_commit(self, commit: str) -> bool:
        """Return `False` if the remote tip moved. Retry other failures, since a concurrent push can lock the ref."""
        delays = iter(_PUSH_RETRY_DELAYS_SECONDS)
        while True:
            try:
                self._run_command("push", "--no-verify", "--", self._url, f"{commit}:{self._ref}")
                break
            except GitError as error:
                if self._get_remote_tip() != self._tip:
                    return False
                if error.code == "registry_timeout" or (delay := next(delays, None)) is None:
                    raise
                time.sleep(delay)
        self._tip = commit
        return True

    def _get_remote_tip(self) -> str:
        output = self._run_command("ls-remote", "--", self._url, self._ref).decode()
        rows = (row.split("\t") for row in output.splitlines())
        return next((commit for commit, ref in rows if ref == self._ref), "")

    @cached_property
    def _git_directory(self) -> str:
        """A scratch repository, since the project's build can write to the checkout's hooks and config."""
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        directory = str(stack.enter_context(open_scratch_directory()))
        _run_git("init", "--bare", "--template=", directory)
        return directory

    def _run_command(self, *arguments: str, stdin: bytes = b"") -> bytes:
        try:
            return _run_git(f"--git-dir={self._git_directory}", *arguments, stdin=stdin)
        except GitError as error:
            raise GitError(
                "registry_timeout" if error.code == "git_timeout" else "registry_unreachable",
                f"cannot {'write to' if arguments[0] == 'push' else 'read'} the registry at {self.name} ({error}); "
                "check [registry] remote, and in a workflow set GITHUB_TOKEN with `contents: write`",
            ) from None


def is_tracked_by_git(path: Path) -> bool:
    # The project's build can write to the checkout's config, and `core.fsmonitor` names a program.
    options = ("-c", "core.fsmonitor=false", "-c", "safe.directory=*", "-C", str(path.parent))
    try:
        return bool(_run_git(*options, "ls-files", "--", path.name))
    except GateError as error:
        if error.code == "git_timeout":
            raise
        return False  # There is no repository, or no git.


def resolve_remote_url(remote: str, policy_directory: Path) -> str:
    if remote == "origin" and os.environ.get("GITHUB_ACTIONS"):
        return f"{os.environ['GITHUB_SERVER_URL']}/{os.environ['GITHUB_REPOSITORY']}"
    if remote == "origin":
        try:
            remote = _run_git("-C", str(policy_directory), "config", "remote.origin.url").decode().strip()
        except GitError:
            raise UsageError(
                "git_remote_missing",
                f"{policy_directory} has no git remote named origin; add it, or set [registry] remote to a URL",
            ) from None
    return remote if ":" in remote.partition("/")[0] else str((policy_directory / remote).resolve())


def _run_git(*arguments: str, stdin: bytes = b"") -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment = inherited | _GIT_ENVIRONMENT | get_workflow_credentials()
    return run_git(*arguments, environment=environment, stdin=stdin, timeout_seconds=_TIMEOUT_SECONDS)


def get_workflow_credentials() -> dict[str, str]:
    """Return variables that make git send `GITHUB_TOKEN` to `GITHUB_SERVER_URL` only, without using argv."""
    token, server = os.environ.get("GITHUB_TOKEN"), os.environ.get("GITHUB_SERVER_URL")
    if not (token and server):
        return {}
    config_count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {
        "GIT_CONFIG_COUNT": str(config_count + 1),
        f"GIT_CONFIG_KEY_{config_count}": f"http.{server}/.extraheader",
        f"GIT_CONFIG_VALUE_{config_count}": f"Authorization: Basic {credentials}",
    }
