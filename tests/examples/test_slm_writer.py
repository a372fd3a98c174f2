import struct
from dataclasses import replace

import numpy as np
import pytest

from tests.examples.models import THE, TINYLM16, build_smoke_model
from tinyrustlm_example.modeltools.quantize import quantize_tensor
from tinyrustlm_example.modeltools.slm_writer import write_manifest, write_slm


@pytest.mark.parametrize(
    ("model", "size", "checksum"),
    [
        (build_smoke_model(), 20352, 0x95D32408FE2B3D1A),
        (build_smoke_model(quantization="q8_0"), 8832, 0x481F1037D57EBCD3),
        (build_smoke_model(quantization="q4_0"), 6592, 0x060D1082056CC6CA),
        (build_smoke_model(tied_output=True), 11968, 0x7D62CFBFDE480FED),
        (build_smoke_model(tokenizer=THE, vocab=262), 20544, 0x277B7051F235A14F),
        (build_smoke_model(TINYLM16, "q8_0"), 17160000, 0xA1442F3F180C542B),
        (build_smoke_model(TINYLM16, "q4_0"), 10657728, 0xCFF6D706B2A04DEF),
    ],
)
def test_output_matches_published_size_and_checksum(model_serializer, model, size, checksum):
    file = model_serializer(model)
    assert (len(file), *struct.unpack_from("<Q", file, 100)) == (size, checksum)


def test_q8_rounds_half_away_from_zero_and_scales_zero_row_by_one():
    packed = quantize_tensor(np.array([[127, 0.5, -2.5, 0.49999997], [0, 0, 0, 0]], np.float32), "q8_0")
    assert struct.unpack("8b", packed.payload) == (127, 1, -3, 0, 0, 0, 0, 0)
    assert struct.unpack("<2f", packed.scales) == (1, 1)


def test_q4_packs_first_value_in_low_nibble():
    assert quantize_tensor(np.array([-1, 1, 0, -7], np.float32), "q4_0").payload == b"\x1f\x90"


def test_manifest_lists_size_checksum_and_shape(tmp_path):
    model = build_smoke_model(quantization="q4_0")
    write_slm(tmp_path / "m.slm", model)
    write_manifest(tmp_path / "m.slm", model, "deterministic-smoke")
    assert set((tmp_path / "m.slm.manifest").read_text().splitlines()) >= {
        "model_bytes=6592",
        "slm_checksum=0x060d1082056cc6ca",
        "model_shape=vocab=260,hidden=8,layers=1,heads=2,kv_heads=2,head_dim=4,ffn=16,context=16",
        "tensor_count=12",
        "parameter_count=4824",
    }


def test_failed_write_preserves_existing_file(tmp_path):
    output_path = tmp_path / "m.slm"
    output_path.write_text("old")
    with pytest.raises(ValueError, match=r"tok_embeddings\.weight has shape"):
        write_slm(output_path, replace(build_smoke_model(), load_tensor=lambda _: np.ones(3, np.float32)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
