import pytest

from gate_action.execution.build.validation import check_build_metadata, find_changed_files
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.digests import digest_bytes
from tests.support import raises_code

COMMIT = "0123456789abcdef0123456789abcdef01234567"


def build_manifest(rustc_version="1.90", **metadata):
    return ArtifactManifest(
        app={"wasm": "a.wasm", "model": "a.slm"},
        ui={},
        files={"js/app.js": {"sha256": digest_bytes(b"page"), "bytes": 4}},
        build={
            "code_sha256": "0" * 64,
            "build_id": "f" * 16,
            "git_commit": COMMIT,
            "uncommitted_changes": False,
            "rustc_version": rustc_version,
        },
        module={"exports": {}, "build_metadata": metadata},
    )


@pytest.mark.parametrize(
    "stored_commit", [COMMIT, COMMIT[:7].upper(), f"{COMMIT[:9]}-dirty", "unknown", "", "None"]
)
def test_full_abbreviated_or_unset_commit_is_accepted(stored_commit):
    assert not list(check_build_metadata(build_manifest(git_commit=stored_commit)))


@pytest.mark.parametrize("stored_commit", ["f" * 40, "0", COMMIT + "0"])
def test_different_commit_is_mismatch_unless_module_is_prebuilt(stored_commit):
    assert [finding.code for finding in check_build_metadata(build_manifest(git_commit=stored_commit))] == [
        "artifact_mismatch"
    ]
    assert not list(check_build_metadata(build_manifest(rustc_version=None, git_commit=stored_commit)))


@pytest.mark.parametrize(
    "key", ["abi_version", "prng_id", "diagnostics_schema_version", "eval_policy_min_version"]
)
def test_unsupported_metadata_raises_error_not_violation(key):
    with raises_code("build_metadata_unsupported") as raised:
        list(check_build_metadata(build_manifest(**{key: "2"})))
    assert key in raised.value.message


def test_removed_added_and_symlinked_files_are_reported_as_changes(tmp_path):
    site, page = tmp_path / "site", tmp_path / "site" / "js" / "app.js"

    def list_changes():
        return [
            " ".join(incident.detail.split()[:3]) for incident in find_changed_files(site, build_manifest())
        ]

    page.parent.mkdir(parents=True)
    assert list_changes() == ["js/app.js was removed"]
    page.write_text("page")
    assert list_changes() == []
    page.symlink_to(page.rename(tmp_path / "target.js"))
    (site / ".hidden").touch()
    assert list_changes() == [".hidden was added", "js/app.js was changed"]
