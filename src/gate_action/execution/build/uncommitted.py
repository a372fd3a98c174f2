"""Finds the inputs of a build that differ from its commit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from gate_action.execution.build.cargo_inputs import CargoInputs
from gate_action.execution.build.sources import (
    GATE_STATE_NAMES,
    SourceTree,
    is_tool_directory,
    trace_symlinks,
)
from gate_action.formats.project_config import CONFIG_NAME, SIDECAR_SUFFIX
from gate_action.system import lfs
from gate_action.system.git import GitRepository

_UNCOMPILED_NAMES = ("eval-policy.toml", "cosign.pub")


@dataclass(frozen=True)
class CommitCheck:
    source: SourceTree
    gate_paths: Sequence[Path] = ()
    """The pack and registry paths that the policy configures."""

    def list_uncommitted_sources(self, page_names: Iterable[str]) -> Iterator[Path]:
        """Check the config, the served files, and every tracked file of the project."""
        source, repository = self.source, self.source.repository
        if not repository:
            return
        # The config declares the outputs, so it cannot be one.
        config_paths = trace_symlinks(source.project / CONFIG_NAME)
        yield from (path for path in config_paths if not repository.is_committed(path))
        root = source.project / source.config.app.root
        yield from self._check_files(repository, (root / name for name in page_names))
        # A symlink whose target is outside a sparse checkout is silently missing from `page_names`.
        served_paths = (source.root, *map(Path.resolve, repository.list_symlinks(source.root)))
        modified = chain(
            *(repository.list_modified(path, require_submodules=True) for path in served_paths),
            repository.list_modified(source.project, allow_sparse=True),
        )
        yield from (path for path in modified if not self._is_gate_state(path))

    def find_overridden_model(self, sha256: str) -> str | None:
        """Return the key or tracked path by which the commit specifies a model with another digest than `sha256`."""
        source, config, repository = self.source, self.source.config, self.source.repository
        if not repository:
            return None
        if config.model.sha256 not in (None, sha256):
            return "[model] sha256"
        for name in filter(None, (config.model.path, str(Path(config.app.root, config.app.model)))):
            path = (source.project / name).resolve()
            if repository.is_tracked(path) and not (path.is_file() and lfs.digest_content(path) == sha256):
                return name
        return None

    def list_uncommitted_inputs(self, inputs: CargoInputs) -> Iterator[Path]:
        if not (repository := self.source.repository):
            return
        # Cargo settings outside the repository belong to the host.
        settings = (path for path in inputs.settings if path.is_relative_to(repository.root))
        yield from self._check_files(repository, (*inputs.files, *settings))
        yield from filter(repository.is_tracked, inputs.absent_paths)
        for directory in (*inputs.directories, *inputs.script_packages):
            if not directory.is_relative_to(repository.root):
                yield directory
                continue
            untracked = repository.list_untracked(directory, include_ignored=directory in inputs.directories)
            undeclared = (p for p in untracked if not (self._is_declared(p) or p.name in _UNCOMPILED_NAMES))
            paths = (*repository.list_modified(directory), *undeclared)
            yield from (path for path in paths if not self._is_gate_state(path))

    def _check_files(self, repository: GitRepository, files: Iterable[Path]) -> Iterator[Path]:
        for file in files:
            for path in trace_symlinks(file) if file.exists() else [file]:
                is_exempt = self._is_declared(path) and not repository.is_tracked(path)
                if not (is_exempt or repository.is_committed(path)):
                    yield path

    def _is_declared(self, path: Path) -> bool:
        """Return whether `path` is a build output, or a module or model that the config names."""
        source, config = self.source, self.source.config
        served = (source.root / name for name in (config.app.wasm, config.app.model, config.app.sidecar))
        model = config.model.path
        names = filter(None, (config.build.wasm, model, model and model + SIDECAR_SUFFIX))
        return source.is_output(path) or path in (*served, *(source.project / name for name in names))

    def _is_gate_state(self, path: Path) -> bool:
        """Return whether the gate itself writes `path`. A served or compiled file is still checked separately."""
        project, root = self.source.project, self.source.root
        if any(path.is_relative_to(base) and not root.is_relative_to(base) for base in self.gate_paths):
            return True
        below_project = (part for part in (path, *path.parents) if not project.is_relative_to(part))
        return any(part.name in GATE_STATE_NAMES or is_tool_directory(part) for part in below_project)
