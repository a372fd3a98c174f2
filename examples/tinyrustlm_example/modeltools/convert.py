"""Converts a Hugging Face Llama model to an SLM1 file."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from .quantize import DTYPE_CODES, Quantization, WeightArray
from .slm_writer import Architecture, Model, write_manifest, write_slm
from .source import ConvertError, ModelSource
from .tokenizer_json import convert_tokenizer

__all__ = ["ConvertError", "convert_model"]

_SOURCE_NAMES = {
    "tok_embeddings": "model.embed_tokens",
    "norm": "model.norm",
    "output": "lm_head",
    "attention_norm": "input_layernorm",
    "ffn_norm": "post_attention_layernorm",
    "wq": "self_attn.q_proj",
    "wk": "self_attn.k_proj",
    "wv": "self_attn.v_proj",
    "wo": "self_attn.o_proj",
    "w1": "mlp.gate_proj",
    "w2": "mlp.down_proj",
    "w3": "mlp.up_proj",
}
# Any other value requires operations that the runtime does not implement.
_SUPPORTED_SETTINGS = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_interleaved": False,
    "rope_type": "default",
    "quantization_config": None,
}


def convert_model(name_or_directory: str, output_path: Path, quantization: Quantization = "q8_0") -> None:
    """Write the model and its manifest to `output_path`, with one tensor in memory at a time."""
    source = ModelSource(name_or_directory)
    config = source.read_json("config.json")
    try:
        architecture = _parse_architecture(config)
        tokenizer = convert_tokenizer(source.read_json("tokenizer.json"), config)
        tensors = source.list_tensors()
    except (KeyError, TypeError, ValueError) as error:
        raise ConvertError(f"{name_or_directory} has a missing or malformed JSON field: {error}") from error
    for name, shape in architecture.get_tensor_shapes().items():
        tensor = tensors.get(_get_source_name(name))
        if tensor is None or tensor.shape != shape:
            raise ConvertError(
                f"{_get_source_name(name)} is missing, or its shape is not config.json's {shape}"
                f" (got {'no tensor' if tensor is None else tensor.shape})"
            )

    def load_tensor(name: str) -> WeightArray:
        values = tensors[_get_source_name(name)].read_weights()
        if not np.isfinite(values).all():
            raise ConvertError(f"{_get_source_name(name)} contains NaN or infinity; use another checkpoint")
        return values

    model = Model(architecture, tokenizer, load_tensor, quantization)
    write_slm(output_path, model)
    write_manifest(output_path, model, "converted-trained")


def _parse_architecture(config: dict[str, Any]) -> Architecture:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    settings = config | {"rope_type": rope.get("type", "default")} | rope
    for key, supported in _SUPPORTED_SETTINGS.items():
        if settings.get(key, supported) != supported:
            raise ConvertError(f"config.json has {key} = {settings[key]!r}; only {supported!r} is supported")
    hidden, heads = config["hidden_size"], config["num_attention_heads"]
    return Architecture(
        vocab=config["vocab_size"],
        hidden=hidden,
        layers=config["num_hidden_layers"],
        heads=heads,
        kv_heads=config.get("num_key_value_heads") or heads,
        head_dim=config.get("head_dim") or hidden // heads,
        ffn=config["intermediate_size"],
        context=config["max_position_embeddings"],
        rope_theta=settings.get("rope_theta", 10000.0),
        norm_epsilon=config.get("rms_norm_eps", 1e-6),
        tied_output=config.get("tie_word_embeddings", False),
    )


def _get_source_name(name: str) -> str:
    *layer, part, suffix = name.split(".")
    return ".".join([*(["model", *layer] if layer else []), _SOURCE_NAMES[part], suffix])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a Hugging Face repository id, or a model directory")
    parser.add_argument("out", type=Path, help="the .slm file to write")
    parser.add_argument("--quantization", choices=list(DTYPE_CODES), default="q8_0")
    arguments = parser.parse_args()
    try:
        convert_model(arguments.model, arguments.out, arguments.quantization)
    except (ConvertError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
