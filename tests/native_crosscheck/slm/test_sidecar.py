import pytest

from native_crosscheck.slm import find_sidecar_mismatches, read_slm
from tinyrustlm_example.modeltools.tiny import write_tiny_model


@pytest.fixture(scope="module")
def slm_and_sidecar(tmp_path_factory):
    path = tmp_path_factory.mktemp("sidecar") / "tiny.slm"
    write_tiny_model(path)
    return read_slm(path), path.with_suffix(".slm.manifest").read_text()


def test_valid_sidecar_matches_with_bom_crlf_and_unknown_keys(slm_and_sidecar):
    slm, text = slm_and_sidecar
    windows = "\ufeff" + text.replace("\n", "\r\n").replace("slm_checksum=", "slm_checksum = ")
    for variant in (text, windows, text + "# model_bytes=1\n\nnote=anything"):
        assert find_sidecar_mismatches(slm, variant) == []


@pytest.mark.parametrize(
    "key",
    [
        "model_bytes",
        "slm_version",
        "slm_checksum",
        "model_shape",
        "tensor_count",
        "parameter_count",
        "quantization",
    ],
)
def test_mismatched_value_is_reported_by_key(slm_and_sidecar, key):
    slm, text = slm_and_sidecar
    [mismatch] = find_sidecar_mismatches(slm, text.replace(f"\n{key}=", f"\n{key}=9"))
    assert mismatch.startswith(f"{key} is '9")


def test_mismatch_is_reported_despite_later_valid_duplicate_key(slm_and_sidecar):
    slm, text = slm_and_sidecar
    assert find_sidecar_mismatches(slm, "slm_version=\x1b[2J\n" + text) == [
        "slm_version is '\\x1b[2J' in the sidecar; the model has 1"
    ]


def test_empty_sidecar_reports_missing_required_keys(slm_and_sidecar):
    assert [line.split()[0] for line in find_sidecar_mismatches(slm_and_sidecar[0], "")] == [
        "model_bytes",
        "slm_checksum",
    ]
