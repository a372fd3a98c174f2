import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_core.versioning import StoredFormat
from tests.support import raises_code

FORMAT = StoredFormat(
    "format",
    "sample.v",
    tuple(lambda document, n=n: document | {"steps": [*document["steps"], n]} for n in (1, 2, 3)),
)


@given(st.integers(1, 4))
def test_migration_starts_at_the_stored_version_and_is_idempotent(version):
    stored = {"format": f"sample.v{version}", "steps": []}
    original = copy.deepcopy(stored)
    migrated = FORMAT.migrate(stored, "file")
    assert migrated == {"format": "sample.v4", "steps": list(range(version, 4))}
    assert (FORMAT.migrate(migrated, "file"), stored) == (migrated, original)


@given(st.integers(5, 999_999))
def test_newer_tag_is_unsupported(version):
    with raises_code("format_too_new"):
        FORMAT.migrate({"format": f"sample.v{version}"}, "file")


@pytest.mark.parametrize("document", [{}, [], {"format": 1}, {"format": "other.v1"}, {"format": "sample.v0"}])
def test_missing_or_unknown_tag_is_corrupt(document):
    with raises_code("format_tag_invalid"):
        FORMAT.migrate(document, "file")


def test_document_that_fails_migration_is_corrupt():
    with raises_code("record_malformed"):
        FORMAT.migrate({"format": "sample.v1"}, "file")
