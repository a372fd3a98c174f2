from dataclasses import replace

import numpy as np
import pytest

from tests.examples.host import format_chatml
from tests.examples.models import SMALL, build_random_model
from tinyrustlm_example.modeltools.quantize import quantize_tensor
from tinyrustlm_example.modeltools.tiny import build_tiny_model


def dequantize_weights(model, name):
    values = model.load_tensor(name)
    if values.ndim == 1 or model.quantization == "f32":
        return values.astype(np.float64)
    packed = quantize_tensor(values, model.quantization)
    levels = np.frombuffer(packed.payload, np.int8)
    if model.quantization == "q4_0":
        levels = np.stack([levels << 4 >> 4, levels >> 4], axis=1)
    scales = np.frombuffer(packed.scales, "<f4").astype(np.float64)
    return (levels.reshape(-1, packed.block_size) * scales[:, None]).reshape(values.shape)


def compute_reference_logits(model, ids):
    """Compute the logits with a reference Llama forward pass in f64."""
    arch, count = model.architecture, len(ids)
    tensors = {
        name.removesuffix(".weight"): dequantize_weights(model, name) for name in arch.get_tensor_shapes()
    }
    angles = np.outer(range(count), arch.rope_theta ** -(np.arange(0, arch.head_dim, 2) / arch.head_dim))

    def apply_rms_norm(x, name):
        return x / np.sqrt(np.mean(x**2, axis=-1, keepdims=True) + arch.norm_epsilon) * tensors[name]

    def project_heads(x, name):
        split = (x @ tensors[name].T).reshape(count, -1, arch.head_dim).swapaxes(0, 1)
        return split.repeat(arch.heads // len(split), axis=0)

    def apply_rope(x):
        return (x[..., : arch.head_dim // 2] + 1j * x[..., arch.head_dim // 2 :]) * np.exp(1j * angles)

    x = tensors["tok_embeddings"][ids]
    for layer in (f"layers.{index}." for index in range(arch.layers)):
        q, k, v = (
            project_heads(apply_rms_norm(x, layer + "attention_norm"), layer + part)
            for part in ("wq", "wk", "wv")
        )
        scores = (apply_rope(q) @ apply_rope(k).conj().swapaxes(1, 2)).real / np.sqrt(arch.head_dim)
        scores = np.where(np.tri(count), scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = weights / weights.sum(axis=-1, keepdims=True) @ v
        x = x + mixed.swapaxes(0, 1).reshape(count, -1) @ tensors[layer + "wo"].T
        gate, up = (apply_rms_norm(x, layer + "ffn_norm") @ tensors[layer + part].T for part in ("w1", "w3"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ tensors[layer + "w2"].T
    return apply_rms_norm(x, "norm") @ tensors["tok_embeddings" if arch.tied_output else "output"].T


def assert_logits_match(host, model, prompt, steps, tolerance):
    host.generate(prompt, 1)
    ids, reported = host.get_prompt_ids(), []
    for _ in range(steps):
        reported.append(host.get_top_logits())
        ids.append(host.get_diagnostics()["selected_next_token"])
        host.generate_next_token()
    for top, expected in zip(reported, compute_reference_logits(model, ids[:-1])[-steps:], strict=True):
        assert list(top.values()) == pytest.approx(expected[list(top)], abs=tolerance)
        assert list(top.values()) == pytest.approx(np.sort(expected)[:-6:-1], abs=tolerance)


@pytest.mark.parametrize("quantization", ["f32", "q8_0", "q4_0"])
@pytest.mark.parametrize("length", [1, 2, 59, 60, 130])
@pytest.mark.parametrize(
    "shape",
    [
        {"hidden": 64, "heads": 4, "kv_heads": 2, "head_dim": 32, "ffn": 96},
        {"hidden": 38, "heads": 3, "kv_heads": 1, "head_dim": 22, "ffn": 10, "tied_output": True},
    ],
    ids=["simd-aligned", "unaligned"],
)
def test_logits_match_reference_llama(host_factory, shape, length, quantization):
    model = build_random_model(replace(SMALL, layers=3, context=256, rope_theta=500, **shape), quantization)
    assert_logits_match(host_factory(model), model, ("Sphinx of black quartz. " * 6)[:length], 4, 1e-4)


@pytest.mark.parametrize("repeats", [1, 40])
def test_tiny_model_does_not_amplify_rounding_errors(host_factory, repeats):
    model = build_tiny_model()
    assert_logits_match(host_factory(model), model, format_chatml("What is 12 plus 7? " * repeats), 20, 2e-4)
