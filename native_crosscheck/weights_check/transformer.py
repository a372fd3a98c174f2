"""The batched forward pass of an SLM1 model."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from native_crosscheck.decoding import Pairing
from native_crosscheck.slm import SlmFile
from native_crosscheck.weights_check.inconclusive import InconclusiveError
from native_crosscheck.weights_check.matrix import Floats, Matrix

# These three limits make working memory independent of the sequence length.
_BATCH_TOKENS = 512
_ATTENTION_ROWS = 64
_BATCH_LOGITS = 1 << 23

_CAUSAL_MASK = np.triu(np.full((_ATTENTION_ROWS, _ATTENTION_ROWS), -np.inf, np.float32), 1)


class Transformer:
    """Caches the keys and values of the last sequence, so that a shared prefix is computed once."""

    def __init__(self, slm: SlmFile) -> None:
        header = self._header = slm.header
        self._matrices = {name: Matrix(t) for name, t in slm.tensors.items() if len(t.shape) == 2}
        self._vectors = {
            name: Matrix(t).dequantize_rows([0])[0] for name, t in slm.tensors.items() if len(t.shape) == 1
        }
        self._output = self._matrices["tok_embeddings.weight" if header.has_tied_output else "output.weight"]
        # Equal rows tie exactly in a runtime, and the lower id wins. BLAS may round them differently.
        duplicates = self._output.find_duplicate_rows()
        self._duplicate_rows, self._original_rows = np.array([[*duplicates], [*duplicates.values()]], np.intp)
        exponents = -np.arange(0, header.head_dim, 2) / header.head_dim
        self._frequencies = (header.rope_theta**exponents).astype(np.float32)
        self._pairing: Pairing = "half_split"
        self._cached_tokens: list[int] = []
        self._kv_cache = np.empty((header.layers, 2, header.kv_heads, 0, header.head_dim), np.float32)

    def iter_logits(self, tokens: list[int], first: int, pairing: Pairing) -> Iterator[Floats]:
        self._truncate_cache(tokens[:first], pairing)
        self._reserve_cache(len(tokens))
        batch_rows = max(_BATCH_LOGITS // self._header.vocab, 1)
        for start in range(len(self._cached_tokens), len(tokens), _BATCH_TOKENS):
            batch = tokens[start : start + _BATCH_TOKENS]
            with np.errstate(all="ignore"):
                states = self._run_layers(batch, skip_count=min(max(first - start, 0), len(batch)))
            for row in range(0, len(states), batch_rows):
                with np.errstate(all="ignore"):
                    logits = self._output.multiply(states[row : row + batch_rows])
                if not np.isfinite(logits).all():
                    raise InconclusiveError("the weights overflow f32 on this text; convert the model again")
                logits[:, self._duplicate_rows] = logits[:, self._original_rows]
                yield from logits

    def _truncate_cache(self, tokens: list[int], pairing: Pairing) -> None:
        if pairing != self._pairing:
            self._pairing, self._cached_tokens = pairing, []
        pairs = enumerate(zip(self._cached_tokens, tokens, strict=False))
        del self._cached_tokens[next((index for index, (old, new) in pairs if old != new), len(tokens)) :]

    def _reserve_cache(self, length: int) -> None:
        old = self._kv_cache
        if length > old.shape[3]:
            self._kv_cache = np.empty((*old.shape[:3], length * 5 // 4, old.shape[4]), np.float32)
            self._kv_cache[:, :, :, : len(self._cached_tokens)] = old[:, :, :, : len(self._cached_tokens)]

    def _run_layers(self, tokens: list[int], skip_count: int) -> Floats:
        """Append `tokens` to the KV cache, and return the final hidden states after the first `skip_count`."""
        start, end = len(self._cached_tokens), len(self._cached_tokens) + len(tokens)
        # In f32, like the runtime's angles: the rounding error is significant at high positions.
        angles = np.arange(start, end, dtype=np.float32)[:, None, None] * self._frequencies
        rotations = np.cos(angles) + 1j * np.sin(angles)
        states = self._matrices["tok_embeddings.weight"].dequantize_rows(tokens)
        for index, (keys, values) in enumerate(self._kv_cache):
            layer = f"layers.{index}"
            normed = self._apply_rms_norm(states, f"{layer}.attention_norm")
            new_keys = self._apply_rope(self._project_heads(normed, layer, "k"), rotations)
            keys[:, start:end] = new_keys.swapaxes(0, 1)
            values[:, start:end] = self._project_heads(normed, layer, "v").swapaxes(0, 1)
            if index == self._header.layers - 1:
                # Later positions need only the last layer's keys and values.
                states, normed, rotations = states[skip_count:], normed[skip_count:], rotations[skip_count:]
                if not len(states):
                    break
            queries = self._apply_rope(self._project_heads(normed, layer, "q"), rotations)
            attention = _compute_attention(queries, keys[:, :end], values[:, :end])
            states += self._apply_projection(attention, f"{layer}.wo")
            states += self._apply_feed_forward(self._apply_rms_norm(states, f"{layer}.ffn_norm"), layer)
        self._cached_tokens += tokens
        return self._apply_rms_norm(states, "norm")

    def _apply_projection(self, inputs: Floats, name: str) -> Floats:
        outputs = self._matrices[f"{name}.weight"].multiply(inputs)
        if f"{name}.bias" in self._vectors:
            outputs += self._vectors[f"{name}.bias"]
        return outputs

    def _apply_rms_norm(self, inputs: Floats, name: str) -> Floats:
        mean_square = np.vecdot(inputs, inputs)[..., None] / inputs.shape[-1]
        outputs: Floats = inputs / np.sqrt(mean_square + self._header.norm_epsilon)
        outputs *= self._vectors[f"{name}.weight"]
        return outputs

    def _project_heads(self, normed: Floats, layer: str, part: str) -> Floats:
        projected = self._apply_projection(normed, f"{layer}.w{part}")
        heads = projected.reshape(len(normed), -1, self._header.head_dim)
        norm = f"{layer}.{part}_norm"
        return self._apply_rms_norm(heads, norm) if f"{norm}.weight" in self._vectors else heads

    def _apply_rope(self, heads: Floats, rotations: NDArray[np.complex64]) -> Floats:
        """Rotate each pair as a complex number. Permuting queries and keys alike preserves dot products."""
        if self._pairing == "half_split":
            heads = heads.reshape(*heads.shape[:2], 2, -1).swapaxes(2, 3).reshape(heads.shape)
        return (np.ascontiguousarray(heads).view(np.complex64) * rotations).view(np.float32)

    def _apply_feed_forward(self, normed: Floats, layer: str) -> Floats:
        gate = self._apply_projection(normed, f"{layer}.w1")
        gate /= 1 + np.exp(-gate)
        gate *= self._apply_projection(normed, f"{layer}.w3")
        return self._apply_projection(gate, f"{layer}.w2")


def _compute_attention(queries: Floats, keys: Floats, values: Floats) -> Floats:
    """`queries` is [position, head, dim] for the last positions; the others are [KV head, position, dim]."""
    count, heads, width = queries.shape
    kv_heads, length, _ = keys.shape
    grouped = (queries * width**-0.5).reshape(count, kv_heads, -1, width).transpose(1, 2, 0, 3)
    outputs = np.empty_like(grouped)
    for start in range(0, count, _ATTENTION_ROWS):
        rows = min(_ATTENTION_ROWS, count - start)
        key_count = length - count + start + rows
        scores = grouped[:, :, start : start + rows] @ keys[:, None, :key_count].swapaxes(2, 3)
        scores[..., -rows:] += _CAUSAL_MASK[:rows, :rows]
        scores -= scores.max(axis=-1, keepdims=True)
        np.exp(scores, out=scores)
        totals = scores.sum(-1, keepdims=True)
        outputs[:, :, start : start + rows] = scores @ values[:, None, :key_count] / totals
    joined: Floats = outputs.transpose(2, 0, 1, 3).reshape(count, heads * width)
    return joined
