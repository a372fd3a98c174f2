"""The manifests of a run as plain JSON, without models, so that a run of any release can be authenticated."""

from dataclasses import dataclass
from typing import Self

from gate_action.formats.artifacts import ARTIFACT_MANIFEST_FORMAT
from gate_action.formats.digests import compute_root_digest, dump_canonical_json
from gate_action.formats.migrations import migrate_run_manifest
from gate_action.storage.plan_files import require_sealed_files
from gate_action.storage.record_files import read_document
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.filesystem import digest_file
from gate_core.versioning import Document, reject_malformed_data

PAGE_SUBJECT = "page"


@dataclass(frozen=True)
class StoredPlan:
    manifest: Document
    """Migrated to the current format. The digests below cover the stored bytes."""
    manifest_sha256: str
    policy_json: bytes
    files: dict[str, tuple[str, int]]
    """The digest and the size of each served file."""
    wasm_path: str
    model_path: str

    @classmethod
    def read(cls, directory: RunDirectory) -> Self:
        raw_manifest = read_document(directory.run_manifest)
        manifest = migrate_run_manifest(raw_manifest, str(directory.run_manifest))
        require_sealed_files(directory, manifest)
        source = str(directory.artifact_manifest)
        artifacts = ARTIFACT_MANIFEST_FORMAT.migrate(read_document(directory.artifact_manifest), source)
        with reject_malformed_data(str(directory.run_manifest)):
            policy_json = dump_canonical_json(raw_manifest["policy"])
        with reject_malformed_data(source):
            files = {name: (file["sha256"], file["bytes"]) for name, file in artifacts["files"].items()}
            paths = artifacts["app"]["wasm"], artifacts["app"]["model"]
        return cls(manifest, digest_file(directory.run_manifest), policy_json, files, *paths)

    @property
    def wasm_sha256(self) -> str:
        return self.files[self.wasm_path][0]

    @property
    def model_sha256(self) -> str:
        return self.files[self.model_path][0]

    @property
    def provenance_subjects(self) -> dict[str, str]:
        page_sha256 = compute_root_digest(
            (name, sha256)
            for name, (sha256, _) in self.files.items()
            if name not in (self.wasm_path, self.model_path)
        )
        return {f"site/{self.wasm_path}": self.wasm_sha256, PAGE_SUBJECT: page_sha256}

    @property
    def result_subjects(self) -> dict[str, str]:
        """The subjects of the eval result and of the verification summary."""
        return self.provenance_subjects | {f"site/{self.model_path}": self.model_sha256}
