"""Builds the report notes that describe the limitations of a run."""

from collections.abc import Iterator

from gate_action.formats.baseline import BaselineStatus
from gate_action.formats.manifest import RunManifest
from gate_action.formats.slots import Plan
from gate_action.judge.verdict import Note
from gate_action.judge.version import describe_version_mismatch

_NO_COMPARISON = {
    BaselineStatus.UNCHANGED: "Module, model and profile are identical to the base's, so no regression is possible.",
    BaselineStatus.BROKEN: "The base fails to build or has a violation, so there is no baseline.",
    BaselineStatus.UNAVAILABLE: (
        "No comparison was made, so a regression is not ruled out: the base's model or module is generated "
        "by the workflow, and the policy sets [regression] require-baseline = false."
    ),
}


def list_plan_notes(plan: Plan) -> Iterator[Note]:
    manifest, artifacts = plan.manifest, plan.artifacts
    if mismatch := describe_version_mismatch(dict(manifest.harness)):
        yield Note("judge_changed", "major", f"These results can differ from report.json: {mismatch}.")
    if manifest.policy.weights_check.waived:
        message = "The policy sets witness.waived, so no answer was checked against the declared weights."
        yield Note("witness_waived", "major", message)
    if artifacts.build.is_prebuilt:
        yield Note("prebuilt_module", "minor", "The module is prebuilt, so this run cannot be promoted.")
    elif artifacts.build.committed_wasm_sha256 not in (None, artifacts.wasm.sha256):
        message = f"The committed {artifacts.app.wasm} differs from the fresh build; the run evaluated the fresh build."
        yield Note("stale_wasm", "minor", message)
    if (baseline := manifest.baseline) and baseline.status in _NO_COMPARISON:
        yield Note(f"baseline_{baseline.status}", "info", _NO_COMPARISON[baseline.status])
    for part in baseline.changes if baseline else ():
        if part in ("template", "decoder"):
            yield Note(f"{part}_changed", "minor", f"The app's {part} differs from the baseline's.")
    yield from _list_pack_notes(manifest)


def _list_pack_notes(manifest: RunManifest) -> Iterator[Note]:
    for pool, pack in manifest.seeds.packs.items():
        if pack.generated:
            message = (
                f"The {pool} pack was generated from public code, so it is weaker than private families."
            )
            yield Note("generated_pack", "info", message)
        # The report has one commitment field, which stores that of the sealed pack.
        if pool == "shadow" and len(manifest.seeds.packs) > 1:
            message = f"The seed of {pack.rotation_id} has the SHA-256 {pack.seed_commitment}."
            yield Note("shadow_commitment", "info", message)
