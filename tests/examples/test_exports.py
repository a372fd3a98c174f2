import io
import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.examples.host import Host, build_module
from tests.examples.models import THE, build_smoke_model
from tests.support import EXAMPLE
from tinyrustlm_example.modeltools.checksum import compute_checksum

DIRECTORY_OFFSET = 192


def patch_model(file, offset, data):
    """Return `file` with `data` written at `offset`, and the checksum recomputed."""
    changed = bytearray(file)
    changed[offset : offset + len(data)] = data
    changed[100:108] = bytes(8)
    changed[100:108] = struct.pack("<Q", compute_checksum(io.BytesIO(changed)))
    return changed


def pack_u32(value):
    return struct.pack("<I", value)


@pytest.mark.parametrize(
    "model",
    [
        build_smoke_model(),
        build_smoke_model(quantization="q8_0"),
        build_smoke_model(quantization="q4_0"),
        build_smoke_model(tied_output=True),
    ],
)
def test_smoke_model_gives_expected_answer_and_diagnostics(host_factory, model):
    host = host_factory(model)
    assert host.generate("hi", 16) == (0, "e" * 13)
    expected = {
        "prompt_token_count": 3,
        "generated_token_count": 13,
        "kv_cache_length": 16,
        "active_quantization_mode": model.quantization,
        "model_loaded": True,
        "last_error": "ok",
        "tokenizer_output": "256,104,105",
        "selected_next_token": 101,
    }
    assert host.get_diagnostics().items() >= expected.items()
    assert host.get_diagnostics()["logits_summary"].endswith(", argmax=101")


def test_full_context_returns_context_exceeded(host_factory):
    host = host_factory(build_smoke_model())
    assert host.generate("x" * 14) == (0, "e")
    assert host.generate_next_token() == (11, "context exceeded")
    assert host.generate("x" * 15) == (11, "context exceeded")
    assert (
        host.get_diagnostics().items() >= {"tokenizer_output": "", "last_error": "context exceeded"}.items()
    )


def test_out_of_order_calls_return_error_codes(module, model_serializer):
    host, file = Host(module), model_serializer(build_smoke_model())
    assert host.call_with_buffer("load_model", file) == (12, "model not loaded")
    assert host.call("init_runtime") == 0
    assert host.generate("hi")[0] == host.generate_next_token()[0] == 12
    host.call_with_buffer("load_model", file)
    assert host.generate_next_token() == (2, "invalid length")
    host.generate("hi", 1)
    assert host.call_with_result("reset_context") == (0, "context reset")
    assert host.generate_next_token()[0] == 2
    assert host.call_with_result("free_model") == (0, "model freed")
    assert host.generate("hi")[0] == 12


def test_invalid_arguments_return_error_codes(host_factory):
    host = host_factory(build_smoke_model())
    assert host.call("alloc", 0) == host.call("alloc", -1) == 0
    assert host.call("alloc", 1 << 30) != 0
    assert host.call_with_result("generate", 0, 2, 1) == (1, "null pointer")
    assert host.generate("hi", 0) == (2, "invalid length")
    assert host.call_with_buffer("generate", b"\xff", 1) == (3, "invalid utf-8")


@pytest.mark.parametrize(
    ("offset", "data", "outcome"),
    [
        (0, b"GGUF", (4, "invalid model magic")),
        (4, pack_u32(2), (5, "unsupported model version")),
        (8, pack_u32(112), (6, "invalid header")),
        (28, pack_u32(0), (6, "invalid header")),
        (72, pack_u32(1 << 30), (6, "invalid header")),
        (92, pack_u32(65), (6, "invalid header")),
        (108, b"XTOK", (6, "invalid header")),
        (124, pack_u32(258), (6, "invalid header")),
        (88, pack_u32(2**32 - 1), (7, "invalid tensor directory")),
        (DIRECTORY_OFFSET + 12, pack_u32(5), (7, "invalid tensor directory")),
        (DIRECTORY_OFFSET + 32, pack_u32(1 << 30), (7, "invalid tensor directory")),
        (DIRECTORY_OFFSET + 40, pack_u32(4), (7, "invalid tensor directory")),
        (DIRECTORY_OFFSET, pack_u32(0), (8, "missing tensor")),
        (32, pack_u32(2**32 - 1), (8, "missing tensor")),
        (48, pack_u32(17), (9, "shape mismatch")),
        (DIRECTORY_OFFSET + 8, pack_u32(9), (10, "unsupported dtype")),
    ],
)
def test_invalid_model_is_rejected_and_unloads_previous_model(
    host_factory, model_serializer, offset, data, outcome
):
    host = host_factory(build_smoke_model())
    assert (
        host.call_with_buffer("load_model", patch_model(model_serializer(build_smoke_model()), offset, data))
        == outcome
    )
    assert host.generate("hi")[0] == 12


def test_truncated_or_corrupt_model_returns_invalid_header(host_factory, model_serializer):
    host, file = host_factory(build_smoke_model()), model_serializer(build_smoke_model())
    for corrupted in (file[:107], file[:-1], file[:-1] + b"\1", file[:100] + bytes(8) + file[108:]):
        assert host.call_with_buffer("load_model", corrupted) == (6, "invalid header")


def test_odd_head_dim_loads_but_generate_returns_shape_mismatch(host_factory):
    assert host_factory(build_smoke_model(head_dim=3)).generate("hi") == (9, "shape mismatch")


@given(word_index=st.integers(0, 255), value=st.integers(0, 300) | st.integers(0, 2**32 - 1))
def test_fuzzed_model_field_never_traps(host_factory, model_serializer, word_index, value):
    model = build_smoke_model(quantization="q4_0", tokenizer=THE, vocab=262)
    host = host_factory(model)
    loaded = (
        host.call_with_buffer(
            "load_model", patch_model(model_serializer(model), 4 * word_index, pack_u32(value))
        )[0]
        == 0
    )
    assert (host.generate("the", 3)[0] != 12) == loaded


def test_build_metadata_is_readable_before_init_runtime(module, tmp_path):
    assert json.loads(Host(module).read_text("build_metadata")) == {
        "build_id": "unknown",
        "git_commit": "unknown",
        "abi_version": 1,
        "eval_policy_min_version": "1.0.0",
        "prng_id": "xorshift64",
        "diagnostics_schema_version": 1,
    }
    stamped_module = build_module(
        EXAMPLE, tmp_path, EVAL_GATE_BUILD_ID='run "7"', EVAL_GATE_GIT_COMMIT="abc123"
    )
    metadata = json.loads(Host(stamped_module).read_text("build_metadata"))
    assert (metadata["build_id"], metadata["git_commit"]) == ('run "7"', "abc123")
