"""Serialises the records that feed a derived digest, so that a new model field changes no stored digest."""

from typing import Any

from pydantic import BaseModel

# The fields of format version 1, by model name. Never extend a list.
_V1_FIELDS = {
    name: frozenset(fields.split())
    for name, fields in {
        "Buffer": "sha256 size data path offset allocator",
        "Call": "export args code result trap",
        "Profile": (
            "was_traced prefix suffix single_line marks_answers_as_errors history controls sampling tokens "
            "first_tokens startup before_each sampling_export other_exports pairings"
        ),
        "RegressionAcceptance": "reviewer at notes format head_sha256 base_sha256 regressions",
        "Review": "reviewer at notes format manifest_sha256 slot output_sha256 decision encrypted_notes",
        "Sampling": "temperature top_k top_p seed repetition_penalty",
        "TokenRange": "minimum maximum step",
    }.items()
}


def dump_stable_json(record: BaseModel, *excluded_fields: str) -> bytes:
    """Serialise the version 1 fields, and each later field only where it differs from its default."""
    exclude = _find_omitted_fields(record) | dict.fromkeys(excluded_fields, True)
    return record.model_dump_json(exclude=exclude or None).encode()


def _find_omitted_fields(value: object) -> dict[Any, Any]:
    """Return a pydantic `exclude` tree."""
    if isinstance(value, tuple):
        return {index: tree for index, item in enumerate(value) if (tree := _find_omitted_fields(item))}
    if not isinstance(value, BaseModel):
        return {}
    omitted: dict[str, Any] = {}
    v1_fields = _V1_FIELDS.get(type(value).__name__, frozenset())
    for name, field in type(value).model_fields.items():
        member = getattr(value, name)
        if name not in v1_fields and member == field.default:
            omitted[name] = True
        elif tree := _find_omitted_fields(member):
            omitted[name] = tree
    return omitted
