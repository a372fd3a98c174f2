"""Compares a model with its `.slm.manifest`."""

from native_crosscheck.slm.reader import SlmFile

_REQUIRED_KEYS = ("model_bytes", "slm_checksum")
_MAX_DISPLAYED_LENGTH = 120


def find_sidecar_mismatches(slm: SlmFile, sidecar_text: str) -> list[str]:
    """Return a message for each missing or mismatched key of `sidecar_text`. Unknown keys are ignored."""
    expected = _get_expected_values(slm)
    lines = (line.partition("=") for line in sidecar_text.removeprefix("\ufeff").split("\n"))
    entries = [(key.strip(), value.strip()) for key, _, value in lines if key.strip() in expected]
    mismatched = {key: value for key, value in entries if value.lower().replace(" ", "") not in expected[key]}
    missing = [key for key in _REQUIRED_KEYS if key not in dict(entries)]
    return [
        *(f"{key} is missing from the sidecar; the model has {expected[key][0]}" for key in missing),
        *(
            f"{key} is {value[:_MAX_DISPLAYED_LENGTH]!a} in the sidecar; the model has {expected[key][0]}"
            for key, value in mismatched.items()
        ),
    ]


def _get_expected_values(slm: SlmFile) -> dict[str, list[str]]:
    """Return the accepted values of each sidecar key, the canonical one first."""
    header = slm.header
    has_mixed_dtypes = len({tensor.dtype for tensor in slm.tensors.values()}) > 1
    return {
        "model_bytes": [str(slm.size)],
        "slm_version": [str(header.version)],
        "slm_checksum": [f"{header.checksum:#018x}"],
        "model_shape": [",".join(f"{name}={size}" for name, size in header.dimensions.items())],
        "tensor_count": [str(header.tensor_count)],
        "parameter_count": [str(slm.parameter_count)],
        "quantization": [slm.quantization, "mixed"] if has_mixed_dtypes else [slm.quantization],
        "context_length": [str(header.context)],
    }
