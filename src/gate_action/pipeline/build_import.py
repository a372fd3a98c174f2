"""Import a build directory. Its contents are untrusted, since project code ran in the job that wrote it."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from gate_action.execution.build import validation
from gate_action.execution.build.snapshot import MAX_FILES
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.policy import Policy
from gate_action.formats.profile import Probe
from gate_action.storage.record_files import read_record, write_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.transfer import copy_site, require_contained_file
from gate_core.errors import CorruptDataError, UsageError
from native_crosscheck.abi import Buffer, convert_to_wasm_value

MAX_BUILD_RECORD_BYTES = 16 << 20


def import_build(
    build: RunDirectory, directory: RunDirectory, policy: Policy
) -> tuple[ArtifactManifest, Probe]:
    artifacts = _read_build_record(ArtifactManifest, build, build.artifact_manifest)
    probe = _read_build_record(Probe, build, build.probe)
    if len(artifacts.files) > MAX_FILES + 3 or not artifacts.is_complete:
        raise CorruptDataError(
            "build_incomplete",
            f"{build.artifact_manifest} does not list a page, a module and a model; build again"
            f" (file count {len(artifacts.files):,}, maximum {MAX_FILES + 3:,})",
        )
    if error := next(_find_probe_errors(probe, artifacts, policy), None):
        raise CorruptDataError(
            "probe_invalid", f"{build.probe} {error}; build again with the --policy passed to `plan`"
        )
    policy.require.check_artifacts(artifacts)
    copy_site(build, directory, artifacts)
    # A change that the build stage recorded is a violation, which is sealed and judged later.
    for change in validation.find_changed_files(directory.site, artifacts):
        if change not in probe.observations:
            raise CorruptDataError(
                "build_modified",
                f"{build.path} does not match its artifact manifest: {change.detail}; build again",
            )
    for name, file in artifacts.files.items():
        if not probe.observations and (size := (directory.site / name).stat().st_size) != file.bytes:
            raise CorruptDataError(
                "build_modified",
                f"size mismatch for {name}: expected {file.bytes} bytes, got {size}; build again",
            )
    write_record(directory.artifact_manifest, artifacts)
    write_record(directory.probe, probe)
    return artifacts, probe


def _read_build_record[ModelT: BaseModel](model: type[ModelT], build: RunDirectory, path: Path) -> ModelT:
    if not path.exists():
        raise UsageError("build_not_found", f"{path} does not exist; pass the --out of `eval-gate build`")
    if require_contained_file(build, path).stat().st_size > MAX_BUILD_RECORD_BYTES:
        raise CorruptDataError(
            "file_too_large",
            f"{path} exceeds the limit of {MAX_BUILD_RECORD_BYTES >> 20} MiB; build again"
            f" (size {path.stat().st_size:,} bytes)",
        )
    return read_record(model, path)


def _find_probe_errors(probe: Probe, artifacts: ArtifactManifest, policy: Policy) -> Iterator[str]:
    profile, decoder = probe.profile, policy.decoder
    expected = decoder.model_dump() | {
        name: convert_to_wasm_value(getattr(decoder, name), "f32") for name in ("temperature", "top_p")
    }
    actual = profile.sampling.model_dump()
    if probe.decoder != decoder or any(
        actual[name] != expected[name] for name in {*profile.controls} & {*expected}
    ):
        yield "was recorded with other decoder settings than the policy's [decoder]"
    if not policy.decoding_rules.is_allowed(profile.sampling):
        yield "has a repetition penalty that the policy does not allow"
    if not {*profile.controls} <= {*artifacts.ui.get_setting_selectors()}:
        yield "lists profile.controls that have no [ui] selector"
    if not profile.pairings:
        yield "lists no RoPE pairing for the weights check"
    calls = (*profile.startup, *profile.before_each)
    paths = {argument.path for call in calls for argument in call.args if isinstance(argument, Buffer)}
    if paths - {None, *artifacts.files}:
        yield "has a call argument whose path is not served"
    if any(observation.private for observation in probe.observations):
        yield "contains a private observation, which the build stage never records"
