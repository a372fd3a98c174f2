"""The layout and lifecycle of a run directory."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Self

from gate_action.storage.record_files import MAX_RECORD_BYTES
from gate_action.system.directory_tree import iter_regular_files
from gate_action.system.file_lock import lock_path
from gate_action.system.filesystem import get_partial_path, is_regular_file
from gate_core.errors import CorruptDataError, UsageError

DEFAULT_OUTPUT_DIRECTORY = Path("eval-gate-out")

RUN_MARKER = ".eval-gate-run"
"""Marks a run directory, so that one inside an app's root is never served as part of the app."""

_BUILD_MARKER_CONTENT = b"build\n"
# The only entries that a rollback or a restart removes. `merge` writes its journal before the manifest.
_UNSEALED_RUN_FILES = (
    *("site", "artifact-manifest.json", "probe.json", "slots.jsonl", "shard.json"),
    *("registry.json", "attestations", "journal.jsonl"),
)
_SEALED_RUN_FILES = frozenset(
    {"run-manifest.json", "journal.jsonl", "journal-head.json", "concluding", "unknown.jsonl", "receipt.json"}
    | {"report.json", "report.json.sigstore.json", "report.provisional.json"}
    | {"report.html", "summary.md", "junit.xml"}
)


class _HasPath(Protocol):
    @property
    def path(self) -> Path: ...


@dataclass(frozen=True)
class ChildPath:
    """A descriptor that evaluates to `instance.path / name`."""

    name: str

    def __get__(self, instance: _HasPath, _owner: type) -> Path:
        return instance.path / self.name


@dataclass(frozen=True)
class RunDirectory:
    path: Path
    was_created: bool = field(default=False, compare=False)
    """Whether the directory did not exist before `create`."""

    site = ChildPath("site")
    artifact_manifest = ChildPath("artifact-manifest.json")
    probe = ChildPath("probe.json")
    run_manifest = ChildPath("run-manifest.json")
    slots = ChildPath("slots.jsonl")
    journal = ChildPath("journal.jsonl")
    journal_head = ChildPath("journal-head.json")
    shard = ChildPath("shard.json")
    unknown_slots = ChildPath("unknown.jsonl")
    replays = ChildPath("replays")
    report = ChildPath("report.json")
    provisional_report = ChildPath("report.provisional.json")
    receipt = ChildPath("receipt.json")
    finalizing_marker = ChildPath("concluding")
    """Exists while the report and the files derived from it are being written."""

    @classmethod
    def create(cls, path: Path) -> Self:
        was_created = not os.path.lexists(path)
        try:
            path.mkdir(parents=True, exist_ok=True)
            if any(path.iterdir()):
                raise FileExistsError  # noqa: TRY301
            (path / RUN_MARKER).touch(exist_ok=False)
        except FileExistsError:
            raise UsageError(
                "output_exists",
                f"{path} already exists and is never overwritten; choose another --out, or add --resume",
            ) from None
        except OSError as error:
            raise UsageError(
                "output_unwritable", f"cannot create {path}: {error.strerror}; choose another --out"
            ) from None
        return cls(path, was_created)

    @classmethod
    @contextmanager
    def open_new(cls, path: Path, *, restart: bool = False) -> Iterator[Self]:
        """Lock an output directory, and roll it back on a failure before sealing, so that a retry can use it.

        `restart` reuses the directory of an unsealed run. A directory or file of the user's is never removed.
        """
        marker_existed = os.path.lexists(path / RUN_MARKER)
        directory = cls(path) if restart else cls.create(path)
        with directory.lock():
            if restart:
                directory.require_restartable()
                (path / RUN_MARKER).touch()
                directory.remove_unsealed_files()
            try:
                yield directory
            except BaseException as error:
                # `--resume` needs the directory after a signal or a full disk.
                keep_directory = (
                    not directory.was_created
                    or isinstance(error, OSError)
                    or not isinstance(error, Exception)
                )
                with suppress(OSError):
                    directory.roll_back(keep_directory=keep_directory, keep_marker=marker_existed)
                raise

    def lock(self) -> AbstractContextManager[object]:
        return lock_path(self.path)

    def discard(self) -> None:
        """Delete the contents, and the directory itself if `create` created it."""
        # With a trailing "/.", rmtree follows a symlink to the directory and keeps the directory itself.
        shutil.rmtree(f"{self.path}/.", ignore_errors=True)
        if self.was_created:
            with suppress(OSError):
                self.path.rmdir()

    def mark_as_build(self) -> None:
        """Mark a build output, which has the files of an unsealed run, so that `--resume` cannot replace it."""
        (self.path / RUN_MARKER).write_bytes(_BUILD_MARKER_CONTENT)

    def require_restartable(self) -> None:
        """Raise unless `path` is empty, or is an unsealed run in which a restart overwrites no other file."""
        if not self.path.is_dir():
            raise UsageError(
                "run_not_found", f"no run to resume at {self.path}; correct --out, or omit --resume"
            )
        names, marker = {entry.name for entry in self.path.iterdir()}, self.path / RUN_MARKER
        if names and not (is_regular_file(marker) and marker.stat().st_size == 0):
            raise UsageError(
                "run_not_found",
                f"{self.path} has no run-manifest.json; pass an output directory of `eval-gate run`",
            )
        if conflicts := sorted(names & _SEALED_RUN_FILES):
            raise UsageError(
                "output_exists",
                f"{self.path} is not a sealed run, but contains {conflicts[0]}; move it, or choose another --out",
            )

    def remove_unsealed_files(self) -> None:
        for name in _UNSEALED_RUN_FILES:
            path = self.path / name
            if path.is_dir(follow_symlinks=False):
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        for name in (*_UNSEALED_RUN_FILES, self.run_manifest.name):
            get_partial_path(self.path / name).unlink(missing_ok=True)

    def roll_back(self, *, keep_directory: bool, keep_marker: bool) -> None:
        if self.is_sealed:
            return
        self.remove_unsealed_files()
        if not keep_marker and [entry.name for entry in self.path.iterdir()] == [RUN_MARKER]:
            (self.path / RUN_MARKER).unlink()
            if not keep_directory:
                self.path.rmdir()

    @property
    def is_sealed(self) -> bool:
        return self.run_manifest.exists()


def get_default_output_directory(run_id: str, suffix: str = "") -> Path:
    """Replace colons in `run_id`, since GitHub artifact paths cannot contain them."""
    return DEFAULT_OUTPUT_DIRECTORY / (run_id.replace(":", "-") + suffix)


def require_regular_run_files(directory: RunDirectory) -> None:
    if not (directory.is_sealed or directory.report.exists()):
        raise UsageError(
            "run_not_found",
            f"{directory.path} is not a run directory; pass the one that contains report.json",
        )
    for name in iter_regular_files(directory.path):
        path = directory.path / name
        is_record = path.suffix == ".json" and not path.is_relative_to(directory.site)
        if is_record and (size := path.stat().st_size) > MAX_RECORD_BYTES:
            raise CorruptDataError(
                "file_too_large",
                f"{path} exceeds the size limit of {MAX_RECORD_BYTES >> 30} GiB; restore it "
                f"(it has {size:,} bytes)",
            )
