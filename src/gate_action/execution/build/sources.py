"""Decides which of a project's files may be served."""

from collections.abc import Sequence
from pathlib import Path

from gate_action.formats.project_config import ProjectConfig
from gate_action.storage.run_directory import RUN_MARKER
from gate_action.system.filesystem import resolve_project_path
from gate_action.system.git import GitRepository, find_repository

INCLUSION_REMEDY = "`git add` it, or list it in [build] outputs if a build step writes it"

# CACHEDIR.TAG marks cargo's target directories.
_TOOL_DIRECTORY_MARKERS = (RUN_MARKER, "CACHEDIR.TAG", "pyvenv.cfg")
GATE_STATE_NAMES = ("eval-gate-out", "eval-packs", "eval-registry", "eval-reviews", "cosign.key")
_GATE_FILES = ("eval-gate.toml", "eval-policy.toml", *GATE_STATE_NAMES)
# These have no character in common, so only a pattern such as `dist/*` matches both.
_ARBITRARY_NAMES = ("a", "0.0")


def is_app_path(path: Path) -> bool:
    if path.name in _GATE_FILES or (path.name.startswith(".") and path.name != ".well-known"):
        return False
    return not is_tool_directory(path)


def is_tool_directory(path: Path) -> bool:
    return path.is_dir() and any((path / marker).exists() for marker in _TOOL_DIRECTORY_MARKERS)


class SourceTree:
    """A project's git state, read before any of its code runs.

    `generated` lists additional build outputs, which the Action's input of that name declares.
    """

    def __init__(self, project: Path, config: ProjectConfig, generated: Sequence[Path] = ()) -> None:
        self.project, self.config = project.resolve(), config
        self.root = resolve_project_path(project, config.app.root)
        self.repository = find_project_repository(self.project)
        self._outputs = [
            *(self.project / name for name in config.build.outputs),
            *(resolve_project_path(project, name) for name in config.build.outputs),
            *(path.resolve() for path in generated),
        ]
        self._unstaged_paths: set[Path] = set()
        if self.repository and not self.repository.is_tracked(self.project):
            # Before the first `git add`, the files that it would add count as tracked.
            files = self.repository.list_untracked(self.project)
            self._unstaged_paths = {path for file in files for path in (file, *file.parents)}
        self.is_root_ignored = is_ignored_root(
            self.repository, self.project, self.root, self.root / config.app.page_file
        )
        """An ignored root is served as a bundler's output, but only a declared output counts as committed."""
        self._served_outputs = [*self._outputs, self.root] if self.is_root_ignored else self._outputs

    @property
    def commit(self) -> str | None:
        return self.repository.commit if self.repository else None

    def is_output(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._outputs))

    def is_included(self, path: Path) -> bool:
        """Return whether `path` is tracked, is a build output, or is a directory that contains either."""
        return (
            not self.repository
            or self.repository.is_tracked(path)
            or path in self._unstaged_paths
            or any(
                path.is_relative_to(output) or output.is_relative_to(path) for output in self._served_outputs
            )
        )

    def is_omitted(self, served_name: str) -> bool:
        """Return whether `served_name` is a file below the root that only `is_included` excludes."""
        paths = [self.root]
        for part in Path(served_name).parts:
            paths.append(paths[-1] / part)
        if "\0" in served_name or not all(map(is_app_path, paths[1:])) or not paths[-1].is_file():
            return False
        return paths[-1].is_relative_to(self.root) and not all(
            map(self.is_included, trace_symlinks(paths[-1]))
        )


def is_ignored_root(repository: GitRepository | None, project: Path, root: Path, page: Path) -> bool:
    """Return whether git ignores `page` and the whole of `root`, by a pattern such as `dist/` or `dist/*`."""
    if not repository or root == project or not page.is_file():
        return False
    page = page.parent.resolve() / page.name
    if not page.is_relative_to(root) or repository.is_tracked(page) or not repository.is_ignored(page):
        return False
    return repository.is_ignored(root) or (
        all(repository.is_ignored(root / name) for name in _ARBITRARY_NAMES)
        and not any(
            repository.is_tracked(path) or not (repository.is_tracked(project) or repository.is_ignored(path))
            for path in filter(is_app_path, root.iterdir())
        )
    )


def find_project_repository(project: Path) -> GitRepository | None:
    """Return None if the enclosing repository ignores all of `project`, as for one in a virtual environment."""
    repository = find_repository(project)
    if repository and not repository.is_tracked(project) and repository.is_ignored(project):
        return None
    return repository


def trace_symlinks(path: Path) -> list[Path]:
    """Return each symlink that is followed to reach the existing `path`, and then its real path."""
    symlinks, current = [], Path(path.anchor)
    for part in path.parts[1:]:
        current = current.parent if part == ".." else current / part
        if current.is_symlink():
            symlinks.append(current)
            *nested, current = trace_symlinks(current.parent / current.readlink())
            symlinks += nested
    return [*symlinks, current]
