import struct
import tracemalloc
from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from native_crosscheck.decoding import PAIRINGS, DecodingRules, Sampling
from native_crosscheck.slm import SlmError, UnsupportedModelError, read_slm
from native_crosscheck.weights_check import SlmReader, WeightsChecker
from tests.native_crosscheck.models import (
    TOKENIZER_SPECS,
    TokenizerSpec,
    build_fixture_model,
    build_random_model,
    update_checksum,
)

BPE_SPEC = TokenizerSpec(
    "BPE1", 262, tokens={260: b"th", 261: b"the"}, merges=((116, 104, 260), (260, 101, 261))
)
VALID_MODEL = build_fixture_model("q8_0").to_bytes()
DIRECTORY_OFFSET = 192


def patch_model(offset, layout, value):
    data = bytearray(VALID_MODEL)
    struct.pack_into(f"<{layout}", data, offset, value)
    return update_checksum(data)


@pytest.mark.parametrize(
    ("model", "size", "checksum"),
    [
        (build_fixture_model(), 20352, 0x95D32408FE2B3D1A),
        (build_fixture_model("q8_0"), 8832, 0x481F1037D57EBCD3),
        (build_fixture_model(tied=True), 11968, 0x7D62CFBFDE480FED),
        (build_fixture_model(spec=BPE_SPEC), 20544, 0x277B7051F235A14F),
    ],
)
def test_published_fixtures_have_expected_size_and_checksum(load_slm, model, size, checksum):
    slm = load_slm(model.to_bytes())
    assert (slm.size, slm.header.checksum, slm.quantization) == (size, checksum, model.dtype)
    assert list(slm.tensors) == list(model.tensors)


def test_checksum_covers_every_chunk(load_slm):
    data = update_checksum(VALID_MODEL + bytes(range(256)) * 4100)
    assert load_slm(data).size == len(data)
    with pytest.raises(SlmError, match="checksum"):
        load_slm(data[:-1] + b"x")


INVALID_MODELS = {
    "truncated: 0 bytes": b"",
    "truncated: 50 bytes": VALID_MODEL[:50],
    "truncated or corrupt: tensor \\d": VALID_MODEL[:5000],
    "checksum is 0x": VALID_MODEL[:-1],
    "GGUF": b"GGUF" + bytes(200),
    "safetensors": struct.pack("<Q", 2) + b'{"a":1}',
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
    "does not start with SLM1": b"<!doctype html>" * 10,
    "checksum is 0\\.": VALID_MODEL[:100] + bytes(8) + VALID_MODEL[108:],
    "header_length is 112": patch_model(8, "I", 112),
    "special_token_count is 3": patch_model(24, "I", 3),
    "hidden is 0": patch_model(28, "I", 0),
    "kv_heads 3 does not divide": patch_model(40, "I", 3),
    "head_dim 3 is odd": patch_model(44, "I", 3),
    "rope_theta is nan": patch_model(56, "f", np.nan),
    "epsilon is 0": patch_model(60, "f", 0),
    "tokenizer ends at": patch_model(72, "Q", 2**63),
    "directory_offset is not aligned": patch_model(80, "Q", DIRECTORY_OFFSET + 8),
    "tensor directory ends at": patch_model(88, "I", 2**32 - 1),
    "data_offset is not aligned": patch_model(92, "Q", 961),
    "is missing tensor layers.1.": patch_model(32, "I", 2**32 - 1),
    "has shape .*, expected": patch_model(20, "I", 2**32 - 1),
    "BTOK requires 260": patch_model(124, "I", 1),
    "bytes follow the last record": patch_model(72, "Q", 32),
    "duplicate name hash": patch_model(
        DIRECTORY_OFFSET + 64, "8s", VALID_MODEL[DIRECTORY_OFFSET : DIRECTORY_OFFSET + 8]
    ),
    "rank 5": patch_model(DIRECTORY_OFFSET + 12, "I", 5),
    "tensor 0 is not aligned": patch_model(DIRECTORY_OFFSET + 32, "Q", 961),
    "tensor 0 ends at": patch_model(DIRECTORY_OFFSET + 40, "Q", 2**60),
    "2,000 bytes for 2,080": patch_model(DIRECTORY_OFFSET + 40, "Q", 2000),
    "tok_embeddings.weight ends at": patch_model(DIRECTORY_OFFSET + 48, "Q", 2**60),
    "block size 4": patch_model(DIRECTORY_OFFSET + 56, "I", 4),
    "scale that is not finite and positive": patch_model(len(VALID_MODEL) - 4, "f", -1),
}


@pytest.mark.parametrize("message", INVALID_MODELS)
def test_invalid_model_raises_slm_error_with_bounded_memory(load_slm, message):
    tracemalloc.start()
    with pytest.raises(SlmError, match=message) as raised:
        load_slm(INVALID_MODELS[message])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert type(raised.value) is SlmError
    assert peak < 8 << 20


UNSUPPORTED = {
    "SLM2": b"SLM2\r\n\x1a\n" + bytes(300),
    "format version 2": patch_model(4, "I", 2),
    "type 2": patch_model(12, "I", 2),
    "flags 0x2": patch_model(16, "I", 2),
    "'WORD'": patch_model(108, "4s", b"WORD"),
    "tokenizer has version 2": patch_model(112, "I", 2),
    "dtype 9": patch_model(DIRECTORY_OFFSET + 8, "I", 9),
}


@pytest.mark.parametrize("message", UNSUPPORTED)
def test_unsupported_feature_raises_unsupported_model_error(load_slm, message):
    with pytest.raises(UnsupportedModelError, match=message):
        load_slm(UNSUPPORTED[message])


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("norm.weight", np.full(16, np.nan), "not finite"),
        ("norm.weight", np.full(16, -np.inf), "not finite"),
        ("layers.0.wq.bias", np.ones(32), "is missing tensor layers.0.wk.bias"),
        ("layers.0.k_norm.weight", np.ones(8), "is missing tensor layers.0.q_norm"),
        ("layers.0.expert.weight", np.ones(8), "does not define"),
    ],
)
def test_invalid_tensor_is_rejected(load_slm, name, values, message):
    model = build_random_model()
    model.tensors[name] = values
    with pytest.raises(SlmError, match=message):
        load_slm(model.to_bytes())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (replace(BPE_SPEC, tokens={7: b"th"}), "id 7 is out of range"),
        (replace(BPE_SPEC, tokens={260: b""}), "260 is empty"),
        (replace(BPE_SPEC, tokens={260: b"th"}), "rank 1 references an undefined token"),
        (replace(BPE_SPEC, reserved=(256, 999, 258, 259)), "special token id 999"),
        (replace(TOKENIZER_SPECS["LBPE"], byte_base=11), "byte tokens"),
    ],
)
def test_invalid_tokenizer_is_rejected(load_slm, spec, message):
    with pytest.raises(SlmError, match=message):
        load_slm(build_fixture_model(spec=spec).to_bytes())


def test_overlapping_tensors_are_rejected(load_slm):
    data = bytearray(VALID_MODEL)
    for entry in range(DIRECTORY_OFFSET, DIRECTORY_OFFSET + 12 * 64, 64):
        struct.pack_into("<2Q", data, entry + 32, 0, len(VALID_MODEL))
    with pytest.raises(SlmError, match="overlap"):
        load_slm(data)


@pytest.mark.parametrize(("heads", "is_rejected"), [(256, False), (258, True)])
def test_head_count_over_limit_is_rejected(load_slm, heads, is_rejected):
    model = replace(build_random_model(), heads=heads)
    for name in model.tensors:
        if name.endswith(("wq.weight", "wo.weight")):
            queries = np.ones((heads * model.head_dim, model.hidden))
            model.tensors[name] = queries if "wq" in name else queries.T
    with pytest.raises(UnsupportedModelError, match="heads is 258") if is_rejected else nullcontext():
        assert load_slm(model.to_bytes()).header.heads == heads


def test_directory_path_is_rejected(tmp_path):
    with pytest.raises(SlmError, match="not a file"):
        read_slm(tmp_path)


SEED_MODELS = [
    build_fixture_model(dtype, spec).to_bytes()
    for dtype, spec in zip(("q4_0", "q5_0") * 2, TOKENIZER_SPECS.values(), strict=True)
]
NUMBERS = st.sampled_from([0, 1, 2, 3, 4, 8, 64, 255, 260, 2**31, 2**32 - 1, 0x7F000000]) | st.integers(
    0, 2**32 - 1
)


@settings(max_examples=400)
@given(
    st.sampled_from(SEED_MODELS), st.lists(st.tuples(st.integers(0, 320), NUMBERS), min_size=1, max_size=2)
)
def test_fuzzed_model_is_rejected_or_gives_serializable_result(load_slm, original, changes):
    data = bytearray(original)
    for word_index, number in changes:
        struct.pack_into("<I", data, 4 * word_index, number)
    with suppress(SlmError):
        checker = WeightsChecker(SlmReader(load_slm(update_checksum(data))), DecodingRules())
        result = checker.check_answer(b"abc", b"ee", Sampling(), 2, PAIRINGS)
        assert type(result).model_validate_json(result.model_dump_json()) == result


@given(st.integers(0, len(VALID_MODEL) - 1), st.integers(1, 255))
def test_truncation_or_bit_flip_is_rejected(load_slm, offset, mask):
    for data in (
        VALID_MODEL[:offset],
        VALID_MODEL[:offset] + bytes([VALID_MODEL[offset] ^ mask]) + VALID_MODEL[offset + 1 :],
    ):
        with pytest.raises(SlmError):
            load_slm(data)
