"""`artifact-manifest.json`: the digest of every served file, and how the module was built."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, NonNegativeInt

from gate_action.formats.digests import Sha256, compute_root_digest, digest_json
from gate_action.formats.project_config import AppConfig, UiConfig
from gate_core.records import Record
from gate_core.versioning import StoredFormat
from native_crosscheck.abi import ModuleInfo

ARTIFACT_MANIFEST_FORMAT = StoredFormat("format", "artifactManifest.v")


def _validate_served_name(name: str) -> str:
    if {"", ".", ".."} & set(name.split("/")) or "\0" in name:
        raise ValueError("must be a relative path that stays inside its directory")
    return name


class ServedFile(Record):
    sha256: Sha256
    bytes: NonNegativeInt


class BuildRecord(Record):
    build_id: str
    code_sha256: Sha256
    """Digest of the module with its embedded commit and build id masked."""
    git_commit: str | None
    uncommitted_changes: bool
    cargo_lock_sha256: Sha256 | None = None
    rustc_version: str | None = None
    """None for a prebuilt module."""
    features: tuple[str, ...] = ()
    committed_wasm_sha256: Sha256 | None = None
    """Digest of the file committed at the module's served path, if there is one."""

    @property
    def is_prebuilt(self) -> bool:
        return self.rustc_version is None


class ArtifactManifest(Record):
    stored_format: ClassVar = ARTIFACT_MANIFEST_FORMAT

    format: Literal["artifactManifest.v1"] = "artifactManifest.v1"
    runtime: Literal["slm1"] = "slm1"
    app: AppConfig
    ui: UiConfig
    files: dict[Annotated[str, AfterValidator(_validate_served_name)], ServedFile]
    build: BuildRecord
    module: ModuleInfo

    @property
    def is_complete(self) -> bool:
        return {self.app.page_file, self.app.wasm, self.app.model} <= self.files.keys()

    @property
    def wasm(self) -> ServedFile:
        return self.files[self.app.wasm]

    @property
    def model(self) -> ServedFile:
        return self.files[self.app.model]

    @property
    def page(self) -> ServedFile:
        """The root digest and total size of all files except the module and the model."""
        files = {
            path: file for path, file in self.files.items() if path not in (self.app.wasm, self.app.model)
        }
        root = compute_root_digest((path, file.sha256) for path, file in files.items())
        return ServedFile(sha256=root, bytes=sum(file.bytes for file in files.values()))

    @property
    def subject_sha256(self) -> str:
        """Digest of the evaluated subject: module, page and model."""
        return digest_json({"wasm": self.wasm.sha256, "page": self.page.sha256, "model": self.model.sha256})

    @property
    def content_sha256(self) -> str:
        """Like `subject_sha256`, but with the commit and build id masked, so an empty commit keeps it."""
        code = self.build.code_sha256
        return digest_json({"wasm": code, "page": self.page.sha256, "model": self.model.sha256})
