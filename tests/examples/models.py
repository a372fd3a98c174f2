"""Builds small models with predictable output."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tinyrustlm_example.modeltools.slm_writer import Architecture, Model
from tinyrustlm_example.modeltools.tokenizer_sections import build_bpe_tokenizer, build_byte_tokenizer

EOS = 257
SMALL = Architecture(vocab=260, hidden=8, layers=1, heads=2, kv_heads=2, head_dim=4, ffn=16, context=16)
TINYLM16 = Architecture(
    vocab=260, hidden=512, layers=4, heads=8, kv_heads=8, head_dim=64, ffn=2048, context=512
)
THE = build_bpe_tokenizer(262, {260: b"th", 261: b"the"}, [(116, 104, 260), (260, 101, 261)])
BYTES = build_byte_tokenizer()


def build_smoke_model(architecture=SMALL, quantization="f32", tokenizer=BYTES, **changes):
    """Build one of TinyRustLM's test models, which generate only the letter e."""
    architecture = replace(architecture, **changes)

    def load_tensor(name):
        shape, part = architecture.get_tensor_shapes()[name], name.split(".")[-2]
        if part in {"wq", "wk", "wv", "wo"}:
            return np.eye(*shape, dtype=np.float32) / 4
        fill = 1 if len(shape) == 1 else {"tok_embeddings": 0.125, "output": -0.01}.get(part, 0.0625)
        values = np.full(shape, fill, np.float32)
        if part == ("tok_embeddings" if architecture.tied_output else "output"):
            values[101], values[EOS] = 1, 0.25
        return values

    return Model(architecture, tokenizer, load_tensor, quantization, quantization)


def build_table_model(logits, context=64):
    """Build a model whose logits after token t are column t of `logits`."""
    architecture = replace(SMALL, hidden=260, context=context, norm_epsilon=1e-12)
    tensors = {name: np.zeros(shape, np.float32) for name, shape in architecture.get_tensor_shapes().items()}
    tensors["tok_embeddings.weight"] = np.eye(260, dtype=np.float32)
    tensors["norm.weight"][:] = 260**-0.5
    tensors["output.weight"][:] = logits
    return Model(architecture, BYTES, tensors.__getitem__, "f32")


def build_fixed_output_model(answer, context=64):
    """Build a model that generates `answer`, whose bytes must be distinct, for the prompt `>`."""
    logits = np.zeros((260, 260))
    for token, next_token in pairwise([*b">", *answer, EOS]):
        logits[next_token, token] = 1
    return build_table_model(logits, context)


def build_random_model(architecture, quantization="f32", tokenizer=BYTES):
    random = np.random.default_rng(0)
    tensors = {
        name: random.normal(size=shape, scale=1 if len(shape) == 1 else shape[1] ** -0.5).astype(np.float32)
        for name, shape in architecture.get_tensor_shapes().items()
    }
    # Zero logits for all but ASCII keep the greedy text valid.
    tensors["tok_embeddings.weight" if architecture.tied_output else "output.weight"][128:] = 0
    return Model(architecture, tokenizer, tensors.__getitem__, quantization)
