"""Runs the stages of a job and collects notes for its summary."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from gate_action.github.action.containers import Container, ContainerEngine, ContainerResult
from gate_action.github.action.stage_factory import StageFactory
from gate_action.github.action.stage_status import StageStatus
from gate_action.system.directory_tree import remove_special_files
from gate_action.system.filesystem import resolve_project_path
from gate_core.errors import Exit


class StageError(Exception):
    """A stage exited without a result. `cause` is parsed from its log and is for display only."""

    def __init__(self, stage_name: str, result: ContainerResult) -> None:
        super().__init__(stage_name)
        self.stage_name = stage_name
        self.is_subject_error = result.exit_code == StageStatus.SUBJECT_ERROR
        is_bad_input = self.is_subject_error or result.exit_code == Exit.BAD_INPUT
        self.exit_code = Exit.BAD_INPUT if is_bad_input else Exit.INCOMPLETE
        error_match = re.search(r"^error: (.*)", result.log_tail, re.MULTILINE | re.DOTALL)
        self.cause = (
            error_match[1].strip() if error_match else f"the stage exited with status {result.exit_code}"
        )


@dataclass(frozen=True)
class StageRunner:
    engine: ContainerEngine
    stages: StageFactory
    notes: list[str] = field(default_factory=list)
    """Paragraphs of Markdown."""

    def run_stage(self, stage_name: str, container: Container, *accepted_codes: int) -> int:
        """Return the exit code, or raise `StageError` unless it is 0 or in `accepted_codes`."""
        for path in container.write_paths:
            if not path.exists():  # Otherwise the engine creates it, owned by root.
                path.mkdir(parents=True)
        result = self.engine.run_container(container)
        if result.exit_code not in (0, *accepted_codes):
            raise StageError(stage_name, result)
        return result.exit_code

    def run_untrusted_stage(self, stage_name: str, container: Container, *accepted_codes: int) -> int:
        try:
            return self.run_stage(stage_name, container, *accepted_codes)
        finally:
            for directory in filter(Path.is_dir, container.write_paths):
                remove_special_files(directory)

    def check_out_revision(self, label: str, revision: str, directory: Path, *, is_full: bool) -> Path:
        """Check out `revision` into `directory` and return the project directory within it."""
        self.run_stage(
            f"checking out {label}", self.stages.create_checkout_stage(revision, directory, is_full=is_full)
        )
        return resolve_project_path(directory, self.stages.paths.project)

    def build_project(self, label: str, checkout: Path, output: Path) -> int:
        """Fetch dependencies and build `checkout`. Return 0 or `StageStatus.BUILD_VIOLATION`."""
        self.run_stage(f"fetching the dependencies of {label}", self.stages.create_fetch_stage(checkout))
        return self.run_untrusted_stage(
            f"building {label}", self.stages.create_build_stage(checkout, output), StageStatus.BUILD_VIOLATION
        )
