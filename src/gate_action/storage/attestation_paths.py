"""The paths of the signature files in a run directory."""

from dataclasses import dataclass
from pathlib import Path

from gate_action.formats.run_markers import SignedPlan
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import ChildPath, RunDirectory
from gate_action.system.filesystem import path_exists


@dataclass(frozen=True)
class AttestationPaths:
    directory: RunDirectory

    policy = ChildPath("policy.json")
    policy_bundle = ChildPath("policy.json.sigstore.json")
    signed_plan = ChildPath("signed-plan.json")
    provenance = ChildPath("provenance.sigstore.json")
    eval_result = ChildPath("eval-result.sigstore.json")
    verification_summary = ChildPath("verification-summary.sigstore.json")

    @property
    def path(self) -> Path:
        return self.directory.path / "attestations"

    def get_bundle_path(self, name: str) -> Path:
        return self.path / f"{name}.sigstore.json"

    @property
    def report_bundle(self) -> Path:
        return self.directory.path / "report.json.sigstore.json"

    @property
    def blob_bundles(self) -> tuple[Path, ...]:
        """The bundles of the artifact manifest, the run manifest, the module and the model."""
        names = (self.directory.artifact_manifest.name, self.directory.run_manifest.name, "module", "model")
        return tuple(map(self.get_bundle_path, names))

    def list_evidence_files(self) -> list[Path]:
        """Return the existing files whose digests the eval result signs. The artifact manifest covers `site/`."""
        directory = self.directory
        candidates = (
            *(
                directory.run_manifest,
                directory.artifact_manifest,
                directory.probe,
                directory.slots,
                directory.journal,
            ),
            *(directory.journal_head, directory.receipt, self.signed_plan, self.provenance),
        )
        return [path for path in candidates if path.exists()]

    def get_relative_name(self, path: Path) -> str:
        return path.relative_to(self.directory.path).as_posix()

    def read_signed_plan(self) -> SignedPlan | None:
        return read_record(SignedPlan, self.signed_plan) if path_exists(self.signed_plan) else None

    def remove_report_signatures(self) -> None:
        for path in (self.report_bundle, self.eval_result, self.verification_summary):
            path.unlink(missing_ok=True)
