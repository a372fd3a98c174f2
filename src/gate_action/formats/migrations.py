"""The formats of a sealed plan, and the migrations from their released versions."""

from gate_action.formats.journal_line import JOURNAL_FORMAT
from gate_action.formats.policy_defaults import V1_DEFAULTS, digest_policy_numbers, merge_tables
from gate_core.versioning import Document, StoredFormat, reject_malformed_data

_V1_CASE_DEFAULTS: Document = {
    "case_id": "",
    "template_id": None,
    "difficulty_tier": "medium",
    "expect": {
        **dict.fromkeys(("answer", "json_schema", "json_value", "source")),
        **dict.fromkeys(("min_words", "max_words", "max_sentences")),
        **{name: [] for name in ("nuggets", "protected", "forbidden")},
    },
    "holdout_pool": "public_dev",
    "seed": 0,
    "max_tokens": 128,
    **dict.fromkeys(("reference", "scored_as", "paraphrase_of", "twin_of", "notes")),
}


def _resolve_case_counts(policy: Document) -> Document:
    """Version 1 omitted the counts that had their default value."""
    return policy | {"cases": merge_tables(V1_DEFAULTS["cases"], policy["cases"])}


def _resolve_case_defaults(slot: Document) -> Document:
    """Version 1 omitted the fields that a case did not set."""
    return slot | {"case": slot.get("case") and merge_tables(_V1_CASE_DEFAULTS, slot.get("case"))}


RUN_MANIFEST_FORMAT = StoredFormat("schema", "evaluationRunManifest.v")
# The policy, slots and journal format tags are stored in the manifest's `harness`.
POLICY_FORMAT = StoredFormat("policy_format", "policy.v", (_resolve_case_counts,))
SLOTS_FORMAT = StoredFormat("slots_format", "slots.v", (_resolve_case_defaults,))

_V1_HARNESS_DEFAULTS = {"judge_version": "1", "policy_format": "policy.v1", "slots_format": "slots.v1"}


def migrate_run_manifest(stored: Document, source: str) -> Document:
    """Migrate the manifest and its policy. `harness` keeps the tags that the files were written with."""
    manifest = RUN_MANIFEST_FORMAT.migrate(stored, source)
    with reject_malformed_data(source):
        harness = _V1_HARNESS_DEFAULTS | manifest["harness"]
        for stored_format in (SLOTS_FORMAT, JOURNAL_FORMAT):
            stored_format.read_version(harness, source)
        policy_version = POLICY_FORMAT.read_version(harness, source)
        if policy_version == 1:
            numbers_sha256 = digest_policy_numbers(_resolve_case_counts(manifest["policy"]))
            manifest = manifest | {"policy_numbers_sha256": numbers_sha256}
        policy = POLICY_FORMAT.apply_migrations(manifest["policy"], policy_version, source)
    return manifest | {"harness": harness, "policy": policy}
