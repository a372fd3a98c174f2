"""Validates the snapshot's files and the module's build metadata before the page is loaded."""

from collections.abc import Iterator
from pathlib import Path

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.events import Finding, Incident, IncidentKind
from gate_action.formats.violations import Code
from gate_action.system.directory_tree import compare_directory
from gate_core.errors import SubjectError

_UNSET_VALUES = ("", "unknown", "none")
_SUPPORTED_METADATA = {"abi_version": "1", "diagnostics_schema_version": "1", "prng_id": "xorshift64"}
_MAX_POLICY_FORMAT = "1"
_CHANGE_PHRASES = {"extra": "added to", "missing": "removed from", "changed": "changed in"}


def find_changed_files(site: Path, artifacts: ArtifactManifest) -> Iterator[Incident]:
    """The snapshot is deployed as is, so an added file or a symlink to the expected bytes is a change too."""
    expected = {name: (file.sha256, None) for name, file in artifacts.files.items()}
    for name, difference in compare_directory(site, expected, follow_symlinks=False):
        detail = f"{name} was {_CHANGE_PHRASES[difference]} the run's snapshot"
        yield Incident(incident_kind=IncidentKind.CHANGED_FILE, detail=detail)


def check_build_metadata(artifacts: ArtifactManifest) -> Iterator[Finding]:
    metadata, build = artifacts.module.build_metadata or {}, artifacts.build
    min_version = metadata.get("eval_policy_min_version", _MAX_POLICY_FORMAT)
    unsupported = [key for key, value in _SUPPORTED_METADATA.items() if metadata.get(key, value) != value]
    if min_version.partition(".")[0] not in ("0", _MAX_POLICY_FORMAT):
        unsupported.append("eval_policy_min_version")
    if unsupported:
        raise SubjectError(
            "build_metadata_unsupported",
            f"the module's build metadata has {unsupported[0]} = {metadata[unsupported[0]]!r}, "
            "which this version does not support; upgrade eval-gate",
        )
    if build.is_prebuilt:
        return  # A prebuilt module has no local build to compare its metadata with.
    for key, expected in {"build_id": build.build_id, "git_commit": build.git_commit}.items():
        stored = metadata.get(key, "").strip().lower().removesuffix("-dirty")
        if (
            expected
            and stored not in _UNSET_VALUES
            and not (len(stored) >= 7 and expected.startswith(stored))
        ):
            detail = (
                f"build metadata mismatch: the module has {key} {stored[:80]!r}, expected {expected}; "
                f"read it from the environment variable EVAL_GATE_{key.upper()}"
            )
            yield Finding(code=Code.ARTIFACT_MISMATCH, detail=detail)
