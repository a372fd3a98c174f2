"""Runs git, and reads a repository without executing any program that its configuration names."""

# A repository reads the private members of its submodules.
# ruff: noqa: SLF001

import hashlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from gate_action.system.launcher import build_clean_environment
from gate_action.system.lfs import format_pointer
from gate_core.errors import InfrastructureError, UsageError

_SYMLINK_MODE, _SUBMODULE_MODE = "120000", "160000"
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    # A partial clone would fetch a missing object with the transport commands of its config.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
_SETTINGS = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}


class GitError(InfrastructureError):
    """Git failed, timed out or was killed."""


@dataclass(frozen=True)
class _TreeEntry:
    mode: str
    object_id: str


@dataclass(frozen=True)
class _IndexEntry:
    mode: str
    tag: str
    """From `ls-files -v`: `S` or `s` under skip-worktree. Git reports a modification only for `H`."""


def run_git(
    *arguments: str,
    environment: Mapping[str, str],
    cwd: Path | None = None,
    stdin: bytes = b"",
    timeout_seconds: float | None = None,
    allowed_status: int = 0,
) -> bytes:
    """Return git's stdout. Raise `GitError` unless the exit status is 0 or `allowed_status`."""
    try:
        result = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=timeout_seconds,
            check=False,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise UsageError("git_not_found", "git executable not found on PATH; install git") from None
    except subprocess.TimeoutExpired:
        raise GitError("git_timeout", f"git timed out after {timeout_seconds} s") from None
    if result.returncode < 0:
        raise GitError("git_killed", f"git was killed by signal {-result.returncode}; run again")
    if result.returncode not in (0, allowed_status):
        raise GitError("git_failed", " ".join(result.stderr.decode(errors="replace").split())[:400])
    return result.stdout


def find_repository(directory: Path) -> GitRepository | None:
    """Search for `.git` directly, so that a git failure cannot be mistaken for the absence of a repository."""
    roots = (path for path in (directory, *directory.parents) if os.path.lexists(path / ".git"))
    return next(map(GitRepository, roots), None)


class GitRepository:
    """A work tree and its submodules. Every path is absolute, and has no symlink before its last component."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._settings = dict(_SETTINGS)
        self._disable_filters()
        self.commit = self._run_git("rev-parse", "--verify", "--quiet", "HEAD^{commit}").strip() or None
        self._is_pinned = True
        """False for a submodule at another commit than its parent records."""

    def is_tracked(self, path: Path) -> bool:
        """Return whether the index lists `path`, or a file below it."""
        owner, name = self._locate_path(path)
        return name in owner._tracked_names

    def is_ignored(self, path: Path) -> bool:
        owner, name = self._locate_path(path)
        return name != "." and bool(owner._run_git("check-ignore", "--no-index", "--", f"./{name}"))

    def list_untracked(self, directory: Path, *, include_ignored: bool = False) -> list[Path]:
        owner, name = self._locate_path(directory)
        options = () if include_ignored else ("--exclude-standard",)
        names = owner._list_records("ls-files", "-z", "--others", *options, f":(literal){name}")
        return [owner.root / name for name in names]

    def is_committed(self, path: Path) -> bool:
        """Return whether the commit contains the current content of the file or symlink at `path`."""
        owner, name = self._locate_path(path)
        entry = owner._tree.get(name)
        if not entry or name not in owner._index or path.is_symlink() != (entry.mode == _SYMLINK_MODE):
            return False
        algorithm = "sha256" if len(entry.object_id) == 64 else "sha1"
        if path.is_symlink():
            target = os.readlink(bytes(path))  # noqa: PTH115 - Path.readlink() normalises the target.
            return entry.object_id == _hash_blob(target, algorithm)
        return path.is_file() and (
            entry.object_id == _hash_file(path, algorithm)
            or entry.object_id == _hash_blob(format_pointer(path), algorithm)
            # Applies line-ending conversion.
            or entry.object_id == owner._run_git("hash-object", "--", name).strip()
        )

    def list_symlinks(self, directory: Path) -> list[Path]:
        """Return the tracked symlinks below `directory`."""
        owner, _ = self._locate_path(directory)
        paths = (owner.root / name for name, entry in owner._index.items() if entry.mode == _SYMLINK_MODE)
        return [path for path in paths if path.is_relative_to(directory)]

    def list_modified(
        self, directory: Path, *, require_submodules: bool = False, allow_sparse: bool = False
    ) -> Iterator[Path]:
        """Yield the tracked paths below `directory` that differ from the commit, deleted ones included.

        `allow_sparse` skips the absent skip-worktree entries of a sparse checkout.
        """
        owner, prefix = self._locate_path(directory)
        for name in owner._candidate_names:
            path, entry = owner.root / name, owner._index.get(name)
            if not PurePosixPath(name).is_relative_to(prefix):
                continue
            if allow_sparse and entry and entry.tag in "Ss" and not os.path.lexists(path):
                continue
            if submodule := owner._submodules.get(name):
                yield from submodule.list_modified(
                    path, require_submodules=require_submodules, allow_sparse=allow_sparse
                )
            elif name in owner._submodule_names:
                if require_submodules:
                    yield path
            elif not owner.is_committed(path):
                yield path

    def _locate_path(self, path: Path) -> tuple[GitRepository, str]:
        """Return the innermost repository that contains `path`, and the name of `path` in it."""
        for submodule in self._submodules.values():
            if path.is_relative_to(submodule.root):
                return submodule._locate_path(path)
        return self, path.relative_to(self.root, walk_up=True).as_posix()

    @cached_property
    def _index(self) -> dict[str, _IndexEntry]:
        records = (record.split("\t", 1) for record in self._list_records("ls-files", "-z", "--stage", "-v"))
        return {name: _IndexEntry(fields.split()[1], fields[0]) for fields, name in records}

    @cached_property
    def _tree(self) -> dict[str, _TreeEntry]:
        if not (self.commit and self._is_pinned):
            return {}
        records = (record.split("\t", 1) for record in self._list_records("ls-tree", "-z", "-r", self.commit))
        return {name: _TreeEntry(*fields.split()[::2]) for fields, name in records}

    @cached_property
    def _tracked_names(self) -> set[str]:
        directories = {name.rpartition("/")[0] for name in self._index}
        parents = (parent.as_posix() for name in directories for parent in PurePosixPath(name, "_").parents)
        return {*self._index, *parents}

    @cached_property
    def _submodule_names(self) -> list[str]:
        return [name for name, entry in self._index.items() if entry.mode == _SUBMODULE_MODE]

    @cached_property
    def _submodules(self) -> dict[str, GitRepository]:
        """The submodules that are checked out, by name."""
        submodules = {}
        for name in self._submodule_names:
            if os.path.lexists(self.root / name / ".git") and not (self.root / name).is_symlink():
                submodule = submodules[name] = GitRepository(self.root / name)
                pinned = self._tree.get(name)
                submodule._is_pinned = pinned is not None and pinned.object_id == submodule.commit
        return submodules

    @cached_property
    def _candidate_names(self) -> list[str]:
        """The names that may differ from the commit. Git's stat cache excludes most files without reading them."""
        if not (self.commit and self._is_pinned):
            return sorted(self._index)
        options = ("-z", "--name-only", "--no-renames", "--ignore-submodules=all")
        names = {*self._list_records("diff-index", *options, self.commit, "--"), *self._submodule_names}
        return sorted(names | {name for name, entry in self._index.items() if entry.tag != "H"})

    def _disable_filters(self) -> None:
        keys = self._list_records("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        drivers = {key.rpartition(".")[0] for key in keys}
        self._settings |= {
            f"{driver}.{key}": "" for driver in drivers for key in ("clean", "process", "required")
        }

    def _list_records(self, *arguments: str) -> list[str]:
        return self._run_git(*arguments).split("\0")[:-1]

    def _run_git(self, *arguments: str) -> str:
        environment = build_clean_environment("HOME", "XDG_CONFIG_HOME") | _ENVIRONMENT
        # Unlike `-c`, these variables accept a filter name that contains `=`.
        environment["GIT_CONFIG_COUNT"] = str(len(self._settings))
        for index, (key, value) in enumerate(self._settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        # An explicit --git-dir works in a repository of another user, as in a container.
        command = ("--git-dir=.git", "--work-tree=.", *arguments)
        # These commands exit with status 1 for an empty result.
        status = 1 if arguments[0] in ("config", "rev-parse", "check-ignore") else 0
        try:
            return os.fsdecode(
                run_git(*command, environment=environment, cwd=self.root, allowed_status=status)
            )
        except GitError as error:
            if error.code != "git_failed":
                raise
            raise UsageError(
                "git_failed",
                f"cannot list the tracked files of {self.root} ({error}); repair or remove {self.root / '.git'}",
            ) from None


def _hash_blob(content: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(content), content)).hexdigest()


def _hash_file(path: Path, algorithm: str) -> str:
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, header)).hexdigest()
