"""Reads a sealed plan from a run directory."""

from pydantic_core import from_json

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.journal_line import JOURNAL_FORMAT
from gate_action.formats.manifest import RunManifest
from gate_action.formats.migrations import SLOTS_FORMAT, migrate_run_manifest
from gate_action.formats.run_keys import RunKeys
from gate_action.formats.slots import Plan, Slot, SlotLine
from gate_action.storage.holdouts import load_run_keys
from gate_action.storage.journal import Journal
from gate_action.storage.record_files import parse_record, read_document, read_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.filesystem import digest_file
from gate_core.errors import CorruptDataError
from gate_core.versioning import Document, reject_malformed_data


def load_plan(directory: RunDirectory) -> Plan:
    """Load a sealed plan and verify its file digests. Holdouts stay encrypted unless the holdout key is set."""
    manifest = read_run_manifest(directory)
    run_keys = load_run_keys(manifest.seeds)
    require_sealed_files(directory, manifest.model_dump(include={"subject", "dataset"}))
    source = str(directory.slots)
    version = SLOTS_FORMAT.read_version(dict(manifest.harness), source)
    with directory.slots.open("rb") as lines, reject_malformed_data(source):
        slots = {slot.id: slot for slot in (_read_slot(line, run_keys, version, source) for line in lines)}
    artifacts = read_record(ArtifactManifest, directory.artifact_manifest)
    lacks_keys = not manifest.seeds.wrapped_run_keys and any(slot.pool.is_holdout for slot in slots.values())
    if lacks_keys or len(slots) != manifest.dataset.slot_count or not artifacts.is_complete:
        raise CorruptDataError(
            "plan_inconsistent",
            f"the manifests and slots.jsonl in {directory.path} are inconsistent; restore them or rerun "
            f"(slot_count is {manifest.dataset.slot_count}, found {len(slots)} slots; "
            f"wrapped_run_keys missing: {lacks_keys}; artifact manifest complete: {artifacts.is_complete})",
        )
    return Plan(manifest, digest_file(directory.run_manifest), artifacts, slots, run_keys)


def get_journal(plan: Plan, directory: RunDirectory) -> Journal:
    version = JOURNAL_FORMAT.read_version(dict(plan.manifest.harness), str(directory.run_manifest))
    return Journal(directory.journal, plan.manifest_sha256, plan.run_keys, version)


def read_run_manifest(directory: RunDirectory) -> RunManifest:
    source = str(directory.run_manifest)
    return parse_record(
        RunManifest, migrate_run_manifest(read_document(directory.run_manifest), source), source
    )


def require_sealed_files(directory: RunDirectory, manifest: Document) -> None:
    with reject_malformed_data(str(directory.run_manifest)):
        digests = {
            directory.artifact_manifest: manifest["subject"]["artifact_manifest_sha256"],
            directory.slots: manifest["dataset"]["slots_sha256"],
        }
    for path, digest in digests.items():
        if not path.is_file() or digest_file(path) != digest:
            raise CorruptDataError(
                "sealed_file_modified",
                f"{path} does not match its digest in run-manifest.json; restore it or rerun "
                f"(expected SHA-256 {digest!r:.80})",
            )


def _read_slot(line: bytes, run_keys: RunKeys | None, version: int, source: str) -> Slot:
    slot = from_json(line)
    if slot.get("box") and run_keys:
        slot |= {"case": from_json(run_keys.decrypt(slot["box"])), "box": None}
    return Slot.from_line(SlotLine.model_validate(SLOTS_FORMAT.apply_migrations(slot, version, source)))
