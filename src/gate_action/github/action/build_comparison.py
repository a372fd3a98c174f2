"""Validates a build against its checkout, and classifies the change between base and head."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Self

from gate_action.execution.build.cargo import digest_code
from gate_action.execution.build.snapshot import (
    find_site_sidecar,
    list_model_files,
    list_page_files,
    require_same_model,
)
from gate_action.execution.build.sources import SourceTree
from gate_action.execution.build.uncommitted import CommitCheck
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.baseline import compute_behavior_digest, list_changed_components
from gate_action.formats.policy import Policy
from gate_action.formats.profile import Probe
from gate_action.pipeline.build_import import import_build
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.user_files import load_config
from gate_action.system.filesystem import digest_file, resolve_project_path
from gate_core.errors import SubjectError


class ChangeScope(Enum):
    NONE = auto()
    PAGE = auto()
    """The answers are unchanged, but the page that renders them must be tested."""
    ANSWERS = auto()
    MODEL = auto()


@dataclass(frozen=True)
class BuildOutput:
    artifacts: ArtifactManifest
    probe: Probe

    @classmethod
    def from_directory(
        cls, path: Path, project: Path, policy: Policy, generated: Sequence[Path] = ()
    ) -> Self:
        """Load the build at `path` and validate it against `project`, since a build script can modify it."""
        source = SourceTree(project, load_config(project), generated)
        with tempfile.TemporaryDirectory(dir=path.parent) as temp_directory:
            copy = RunDirectory(Path(temp_directory))
            output = cls(*import_build(RunDirectory(path), copy, policy))
            if output.probe.has_no_violations and (
                component := next(_find_source_mismatches(output.artifacts, copy.site, source), None)
            ):
                raise SubjectError(
                    "build_source_mismatch",
                    f"the build's {component} does not match the checkout; a build script modified it",
                )
        return output


def _find_source_mismatches(artifacts: ArtifactManifest, site: Path, source: SourceTree) -> Iterator[str]:
    config, record, page = source.config, artifacts.build, list_page_files(source)
    if (artifacts.app, artifacts.ui) != (config.app, config.ui):
        yield "config"
    stored_digests = {name: file.sha256 for name, file in artifacts.files.items()}
    if stored_digests != {config.app.wasm: artifacts.wasm.sha256} | _compute_source_digests(source, page):
        yield "page or model"
    # The build also checks cargo's inputs, so it may record uncommitted changes that are not visible here.
    is_dirty = any(CommitCheck(source).list_uncommitted_sources(page))
    if record.git_commit != source.commit or (is_dirty and not record.uncommitted_changes):
        yield "commit"
    build_identifiers = (record.build_id, record.git_commit or "unknown")
    if (
        record.is_prebuilt != bool(config.build.wasm)
        or not re.fullmatch("[0-9a-f]{16}", record.build_id)
        or record.code_sha256 != digest_code(site / config.app.wasm, build_identifiers)
    ):
        yield "module"


def _compute_source_digests(source: SourceTree, page: dict[str, Path]) -> dict[str, str | None]:
    config, app, sources = source.config, source.config.app, dict(page)
    if config.build.wasm:
        sources[app.wasm] = resolve_project_path(source.project, config.build.wasm)
    if config.model.url:
        require_same_model(source, {})
        sources |= find_site_sidecar(source)
    else:
        sources |= list_model_files(source)
    return {app.model: config.model.sha256} | {name: digest_file(path) for name, path in sources.items()}


def classify_change(base: BuildOutput, head: BuildOutput) -> ChangeScope:
    base_state, head_state = ((output.artifacts, output.probe.profile) for output in (base, head))
    changes = list_changed_components(base_state, head_state)
    if "model" in changes:
        return ChangeScope.MODEL
    if compute_behavior_digest(*base_state) != compute_behavior_digest(*head_state):
        return ChangeScope.ANSWERS
    return ChangeScope.PAGE if changes else ChangeScope.NONE
