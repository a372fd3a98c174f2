"""A naive token-by-token runtime, for the features that the example's module does not implement."""

import codecs
from itertools import pairwise

import numpy as np

from tests.native_crosscheck.models import SPACE_MARKER, U64


def apply_merges_naively(tokens, merges):
    ranks = {(left, right): (rank, output) for rank, (left, right, output) in enumerate(merges)}
    while candidates := [
        (ranks[pair], index) for index, pair in enumerate(pairwise(tokens)) if pair in ranks
    ]:
        (_, output), index = min(candidates)
        tokens = [*tokens[:index], output, *tokens[index + 2 :]]
    return tokens


def sample_naively(logits, sampling, draw):
    if sampling.is_greedy:
        return int(logits.argmax())
    top_ids = np.argsort(-logits, kind="stable")[: sampling.top_k]
    sums = np.cumsum(np.exp((logits[top_ids] - logits[top_ids[0]]) / np.float32(sampling.temperature)))
    if sampling.top_p < 1:
        sums = sums[: np.argmax(sums >= np.float32(sampling.top_p) * sums[-1]) + 1]
    return int(top_ids[np.argmax(sums >= np.float32(draw) * sums[-1])])


def iter_uniform_draws(seed):
    state = seed or 0x9E3779B97F4A7C15
    while True:
        state ^= state << 13 & U64
        state ^= state >> 7
        state ^= state << 17 & U64
        yield (state >> 40) / 2**24


class ReferenceRuntime:
    def __init__(self, model, pairing="half_split"):
        self.model, self.spec = model, model.spec
        self.weights = {name: model.quantize_tensor(name)[-1] for name in model.tensors}
        half = np.arange(model.head_dim // 2)
        self.pairs = (half, half + len(half)) if pairing == "half_split" else (2 * half, 2 * half + 1)

    def apply_rms_norm(self, x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * self.weights[f"{name}.weight"]

    def project_heads(self, x, layer, part, position):
        x = self.weights[f"{layer}.w{part}.weight"] @ x + self.weights.get(f"{layer}.w{part}.bias", 0)
        x = x.reshape(-1, self.model.head_dim)
        if f"{layer}.{part}_norm.weight" in self.weights:
            x = self.apply_rms_norm(x, f"{layer}.{part}_norm")
        if part != "v":
            first, second = self.pairs
            angle = position * 10000 ** (-np.arange(len(first)) / len(first))
            a, b = x[:, first], x[:, second]
            x[:, first], x[:, second] = (
                a * np.cos(angle) - b * np.sin(angle),
                a * np.sin(angle) + b * np.cos(angle),
            )
        return np.repeat(x, self.model.heads // len(x), axis=0)

    def forward(self, token, cache):
        weights = self.weights
        x = weights["tok_embeddings.weight"][token].astype(np.float64)
        for index in range(self.model.layers):
            layer = f"layers.{index}"
            past = cache.setdefault(layer, [])
            q, k, v = (
                self.project_heads(self.apply_rms_norm(x, f"{layer}.attention_norm"), layer, r, len(past))
                for r in "qkv"
            )
            past.append((k, v))
            keys, values = np.swapaxes(past, 0, 1)
            scores = np.exp((keys * q).sum(-1, keepdims=True) / np.sqrt(self.model.head_dim))
            x = x + weights[f"{layer}.wo.weight"] @ ((scores * values).sum(0) / scores.sum(0)).ravel()
            gate, up = (
                weights[f"{layer}.{name}.weight"] @ self.apply_rms_norm(x, f"{layer}.ffn_norm")
                for name in ("w1", "w3")
            )
            x = x + weights[f"{layer}.w2.weight"] @ (gate / (1 + np.exp(-gate)) * up)
        return (weights["output.weight"] @ self.apply_rms_norm(x, "norm")).astype(np.float32)

    def decode_token(self, token):
        if token == self.spec.reserved[3] and self.spec.kind != "GBPE":
            return b"?"
        if token in self.spec.reserved or token in self.spec.specials:
            return b""
        return self.spec.tokens.get(token) or bytes([token - self.spec.byte_base])

    def apply_rules(self, logits, tokens, sampling, rules):
        eos_id = self.spec.reserved[1]
        for token in set(tokens[-64:]):
            logits[token] *= sampling.repetition_penalty ** (-1 if logits[token] > 0 else 1)
        masked = list(rules.masked_tokens)
        if rules.mask_special_tokens:
            masked += {*self.spec.reserved, *self.spec.specials} - {eos_id}
        if rules.mask_control_bytes:
            first_byte_id = 4 if self.spec.kind == "GBPE" else self.spec.byte_base
            masked += [first_byte_id + byte for byte in range(32) if byte not in (10, 13)]
        if rules.mask_after_repeats and len(tokens) > 1 and tokens[-1] == tokens[-2]:
            masked.append(tokens[-1])
        if len(tokens) < rules.min_new_tokens:
            masked.append(eos_id)
        logits[masked] = -np.inf

    def generate(self, prompt_ids, sampling, limit, rules):
        """Return the generated text and its token ids."""
        cache, tokens, stream = {}, [], iter_uniform_draws(sampling.seed)
        logits = [self.forward(token, cache) for token in prompt_ids][-1]
        while len(tokens) < min(limit, self.model.context - len(prompt_ids)):
            self.apply_rules(logits, tokens, sampling, rules)
            token = sample_naively(logits, sampling, next(stream))
            if token == self.spec.reserved[1]:
                break
            tokens.append(token)
            logits = self.forward(token, cache)
        decoded = b"".join(map(self.decode_token, tokens))
        if self.spec.kind == "LBPE":
            decoded = decoded.replace(SPACE_MARKER, b" ").removeprefix(b" ")
        text = codecs.getincrementaldecoder("utf-8")().decode(decoded)
        return (text.strip() if rules.trim else text).encode(), tokens
