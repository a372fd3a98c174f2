import json
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.examples.models import SMALL, build_random_model
from tests.support import EXAMPLE
from tinyrustlm_example.modeltools.convert import ConvertError, convert_model
from tinyrustlm_example.modeltools.tokenizer_sections import ReservedIds, build_gbpe_tokenizer

ARCHITECTURE = replace(SMALL, vocab=6, kv_heads=1, rope_theta=500)
CONFIG = {
    "model_type": "llama",
    "vocab_size": 6,
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "intermediate_size": 16,
    "max_position_embeddings": 16,
    "rope_theta": 500,
    "rms_norm_eps": 1e-5,
    "eos_token_id": 1,
}
TOKENIZER = {
    "added_tokens": [{"id": 0, "content": "<s>"}, {"id": 1, "content": "</s>"}],
    "decoder": {"type": "ByteLevel"},
    "model": {
        "type": "BPE",
        "vocab": {"<s>": 0, "</s>": 1, "Ġ": 2, "a": 3, "Ġa": 4, "Ċ": 5},
        "merges": ["Ġ a"],
    },
}
NAMES = [
    "model.embed_tokens",
    "model.norm",
    "lm_head",
    *(f"model.layers.0.{part}_layernorm" for part in ("input", "post_attention")),
    *(f"model.layers.0.self_attn.{part}_proj" for part in "qkvo"),
    *(f"model.layers.0.mlp.{part}_proj" for part in ("gate", "down", "up")),
]
SECTION = build_gbpe_tokenizer(
    6, {2: b" ", 3: b"a", 4: b" a", 5: b"\n"}, [(2, 3, 4)], {0: b"<s>", 1: b"</s>"}, ReservedIds(0, 1, 0, 0)
)
UNROUNDED = build_random_model(ARCHITECTURE, "q8_0", SECTION)
# Eighths are exact in every float format.
MODEL = replace(UNROUNDED, load_tensor=lambda name: np.round(UNROUNDED.load_tensor(name) * 8) / 8)
TENSORS = {
    f"{source_name}.weight": MODEL.load_tensor(slm_name)
    for source_name, slm_name in zip(NAMES, ARCHITECTURE.get_tensor_shapes(), strict=True)
}


@pytest.fixture
def model_directory(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    save_file(TENSORS, tmp_path / "model.safetensors")
    return tmp_path


def convert_to_bytes(model_directory):
    convert_model(str(model_directory), model_directory / "out.slm")
    return (model_directory / "out.slm").read_bytes()


def save_bf16(tensors, path):
    save_file({name: (values.view("<u4") >> 16).astype("<u2") for name, values in tensors.items()}, path)
    file = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", file)[0]
    header = file[8:end].replace(b'"U16"', b'"BF16"')
    path.write_bytes(struct.pack("<Q", len(header)) + header + file[end:])


def test_command_converts_model_from_project_directory(model_directory, model_serializer):
    subprocess.run(
        [sys.executable, "-m", "modeltools.convert", model_directory, model_directory / "out.slm"],
        cwd=EXAMPLE,
        check=True,
    )
    assert (model_directory / "out.slm").read_bytes() == model_serializer(MODEL)
    assert "source_kind=converted-trained" in (model_directory / "out.slm.manifest").read_text()


def test_bf16_and_f16_shards_convert_to_same_file(model_directory, model_serializer):
    (model_directory / "model.safetensors").unlink()
    names = list(TENSORS)
    save_bf16({name: TENSORS[name] for name in names[:5]}, model_directory / "a.safetensors")
    save_file(
        {name: TENSORS[name].astype(np.float16) for name in names[5:]}, model_directory / "b.safetensors"
    )
    shards = dict.fromkeys(names[:5], "a.safetensors") | dict.fromkeys(names[5:], "b.safetensors")
    (model_directory / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert convert_to_bytes(model_directory) == model_serializer(MODEL)


def test_newer_rope_merges_and_eos_formats_convert_to_same_file(model_directory, model_serializer):
    config = CONFIG | {"rope_parameters": {"rope_type": "default", "rope_theta": 500}, "eos_token_id": [0, 1]}
    del config["rope_theta"]
    (model_directory / "config.json").write_text(json.dumps(config))
    (model_directory / "tokenizer.json").write_text(
        json.dumps(TOKENIZER | {"model": TOKENIZER["model"] | {"merges": [["Ġ", "a"]]}})
    )
    assert convert_to_bytes(model_directory) == model_serializer(MODEL)


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("config.json", CONFIG | {"model_type": "gpt2"}, "model_type = 'gpt2'"),
        ("config.json", CONFIG | {"attention_bias": True}, "attention_bias"),
        ("config.json", CONFIG | {"rope_scaling": {"rope_type": "llama3"}}, "llama3"),
        ("config.json", CONFIG | {"rope_scaling": {"type": "linear"}}, "linear"),
        ("config.json", CONFIG | {"num_hidden_layers": 2}, "model.layers.1.input_layernorm"),
        ("config.json", CONFIG | {"intermediate_size": 4}, "gate_proj"),
        ("config.json", CONFIG | {"eos_token_id": 3}, "eos_token_id"),
        ("config.json", CONFIG | {"vocab_size": 5}, "vocab_size"),
        ("config.json", {"model_type": "llama"}, "hidden_size"),
        ("config.json", 7, "not a JSON object"),
        ("tokenizer.json", TOKENIZER | {"decoder": {"type": "Metaspace"}}, "byte-level BPE"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ],
)
def test_unsupported_input_raises_error_that_names_cause(model_directory, filename, content, message):
    (model_directory / filename).write_text(json.dumps(content))
    with pytest.raises(ConvertError, match=message):
        convert_to_bytes(model_directory)
    assert not (model_directory / "out.slm").exists()


@pytest.mark.parametrize("filename", ["config.json", "tokenizer.json", "model.safetensors"])
def test_missing_file_raises_error_that_names_it(model_directory, filename):
    (model_directory / filename).unlink()
    with pytest.raises(ConvertError, match=f"has no {filename}"):
        convert_to_bytes(model_directory)


@pytest.mark.parametrize(
    ("norm", "message"), [(np.full(8, np.nan, np.float32), "NaN"), (np.ones(8, np.int8), "I8")]
)
def test_non_finite_or_integer_weights_are_rejected(model_directory, norm, message):
    save_file(TENSORS | {"model.norm.weight": norm}, model_directory / "model.safetensors")
    with pytest.raises(ConvertError, match=message):
        convert_to_bytes(model_directory)


def test_missing_directory_raises_convert_error(tmp_path):
    with pytest.raises(ConvertError, match="is not a directory"):
        convert_model(str(tmp_path / "absent"), tmp_path / "out.slm")
