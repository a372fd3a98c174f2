"""A seeded transformer that generates pseudo-words, for tests and offline demos.

Most weights are random, so the answer acts as a hash of the prompt. A few hidden channels have fixed weights.
They restrict the answer to syllables of a small alphabet, and terminate it: one attention head measures the
distance to the last token outside that alphabet, and EOS has the highest logit once the prompt is distant.
"""

from enum import IntEnum
from pathlib import Path
from typing import Literal

import numpy as np

from . import tokenizer_sections
from .quantize import Quantization, WeightArray
from .slm_writer import Architecture, Model, write_manifest, write_slm
from .tokenizer_sections import ReservedIds, TokenizerSection

TokenizerKind = Literal["byte", "bpe", "gbpe"]

# The most frequent English letters are excluded, so that a prompt is rarely mistaken for an answer.
_VOWELS = b"aiouy"
_CONSONANTS = b"bdfgjklmnpvz"
_ALPHABET = _VOWELS + _CONSONANTS + b" "
_MERGE_PAIRS = [
    (b"t", b"h"),
    (b"th", b"e"),
    (b" ", b"the"),
    (b"e", b"r"),
    (b"k", b"a"),
    (b"l", b"o"),
    (b"m", b"i"),
]
_SPECIAL_TOKENS = [b"<|endoftext|>", b"<|im_start|>", b"<|im_end|>"]
_HIDDEN_SIZE = 64
_HEAD_DIM = 16
_HIGH_FREQUENCY_PAIRS = 3
# Layer 0 has diffuse attention, so every prompt token affects the state. Layer 1 has sharp attention, so a
# small change of state moves its focus, and its output dominates the hidden state.
_GAINS = {"layers.0.wo": 30.0, "layers.1.wq": 16.0, "layers.1.wo": 30.0, "output": 4.0}


class _Channel(IntEnum):
    BIAS = 0
    ENDS_IN_VOWEL = 1
    ENDS_IN_CONSONANT = 2
    ENDS_IN_OTHER = 3
    OUT_OF_ALPHABET = 4
    PROMPT_RECENCY = 5


_FIXED_CHANNELS = slice(len(_Channel))
_RANDOM_CHANNELS = slice(len(_Channel), None)


def write_tiny_model(
    output_path: Path,
    *,
    seed: int = 0,
    quantization: Quantization = "q8_0",
    tokenizer: TokenizerKind = "byte",
) -> None:
    """Write the model to `output_path`, and its manifest next to it."""
    model = build_tiny_model(seed=seed, quantization=quantization, tokenizer=tokenizer)
    write_slm(output_path, model)
    write_manifest(output_path, model, "deterministic-smoke")


def build_tiny_model(
    *, seed: int = 0, quantization: Quantization = "q8_0", tokenizer: TokenizerKind = "byte"
) -> Model:
    section, pieces, eos = _build_vocabulary(tokenizer)
    architecture = Architecture(
        vocab=len(pieces),
        hidden=_HIDDEN_SIZE,
        layers=2,
        heads=4,
        kv_heads=2,
        head_dim=_HEAD_DIM,
        ffn=64,
        context=4096,
    )
    # Unlike a Generator's, this stream is the same in every version of numpy.
    random = np.random.RandomState(seed)
    shapes = architecture.get_tensor_shapes()
    tensors = {name: _generate_tensor(random, name, shape) for name, shape in shapes.items()}
    _init_embeddings(tensors["tok_embeddings.weight"], pieces)
    for layer in range(architecture.layers):
        _negate_alternate_heads(tensors[f"layers.{layer}.wq.weight"], tensors[f"layers.{layer}.wo.weight"])
    _init_recency_head(tensors)
    _init_output_layer(tensors, pieces, eos)
    return Model(architecture, section, tensors.__getitem__, quantization)


def _build_vocabulary(kind: TokenizerKind) -> tuple[TokenizerSection, list[bytes], int]:
    """Return the tokenizer section, the piece of each token id, and the EOS id."""
    byte_pieces = [bytes([byte]) for byte in range(256)]
    reserved_pieces = [b""] * len(ReservedIds())
    if kind == "byte":
        return tokenizer_sections.build_byte_tokenizer(), byte_pieces + reserved_pieces, ReservedIds().eos
    base = byte_pieces + reserved_pieces if kind == "bpe" else [b""] * len(_SPECIAL_TOKENS) + byte_pieces
    pieces = base + [left + right for left, right in _MERGE_PAIRS]
    merges = [
        (pieces.index(left), pieces.index(right), pieces.index(left + right)) for left, right in _MERGE_PAIRS
    ]
    if kind == "bpe":
        merged = {token: piece for token, piece in enumerate(pieces) if len(piece) > 1}
        return tokenizer_sections.build_bpe_tokenizer(len(pieces), merged, merges), pieces, ReservedIds().eos
    tokens = {token: piece for token, piece in enumerate(pieces) if piece}
    reserved = ReservedIds(bos=1, eos=2, pad=2, unk=0)
    section = tokenizer_sections.build_gbpe_tokenizer(
        len(pieces), tokens, merges, dict(enumerate(_SPECIAL_TOKENS)), reserved
    )
    return section, pieces, reserved.eos


def _generate_tensor(random: np.random.RandomState, name: str, shape: tuple[int, ...]) -> WeightArray:
    if len(shape) == 1:
        return np.ones(shape, np.float32)
    part = name.split(".")[-2]
    gain = _GAINS.get(name.removesuffix(".weight"), 1.0)
    values = random.normal(scale=gain / np.sqrt(shape[1]), size=shape).astype(np.float32)
    if part in {"wo", "w2"}:
        values[_FIXED_CHANNELS] = 0
    else:
        values[:, _FIXED_CHANNELS] = 0
    return values


def _negate_alternate_heads(query: WeightArray, projection: WeightArray) -> None:
    """Make each odd head the negative of the previous one, both limited to the high-frequency RoPE pairs.

    The component common to all text then cancels, and the remainder depends on tokens and their positions.
    """
    query.reshape(-1, _HEAD_DIM // 2, _HIDDEN_SIZE)[:, _HIGH_FREQUENCY_PAIRS:] = 0
    for matrix in (query, projection.T):
        heads = matrix.reshape(-1, _HEAD_DIM, _HIDDEN_SIZE)
        heads[1::2] = -heads[::2]


def _is_in_alphabet(piece: bytes) -> bool:
    return bool(piece) and not piece.strip(_ALPHABET)


def _init_embeddings(embeddings: WeightArray, pieces: list[bytes]) -> None:
    endings = dict.fromkeys(_VOWELS, _Channel.ENDS_IN_VOWEL)
    endings |= dict.fromkeys(_CONSONANTS, _Channel.ENDS_IN_CONSONANT)
    for row, piece in zip(embeddings, pieces, strict=True):
        is_in_alphabet = _is_in_alphabet(piece)
        ending = endings.get(piece[-1]) if is_in_alphabet else None
        row[[_Channel.BIAS, ending or _Channel.ENDS_IN_OTHER]] = 1
        row[_Channel.OUT_OF_ALPHABET] = not is_in_alphabet
        # Scale each row to a mean square of 1, so that the first RMS norm preserves the fixed channels.
        sum_of_squares = np.square(row[_RANDOM_CHANNELS]).sum()
        row[_RANDOM_CHANNELS] *= np.sqrt((_HIDDEN_SIZE - row[_FIXED_CHANNELS].sum()) / sum_of_squares)


def _init_recency_head(tensors: dict[str, WeightArray]) -> None:
    """Make head 0 attend to recent tokens, and output the attention weight of the out-of-alphabet ones."""
    query, key, value, projection = (tensors[f"layers.0.{part}.weight"] for part in ("wq", "wk", "wv", "wo"))
    # A query orthogonal to the key, in the lowest-frequency RoPE pair, scores lower as their distance grows.
    # The last element has one partner in half-split RoPE and another in adjacent RoPE; both are set.
    last, partners = _HEAD_DIM - 1, [_HEAD_DIM // 2 - 1, _HEAD_DIM - 2]
    query[:_HEAD_DIM] = 0
    key[[last, *partners, partners[0] - 1]] = 0  # Every element that RoPE can rotate into the query's.
    query[partners, _Channel.BIAS] = -40
    key[last, _Channel.BIAS] = 40
    key[partners, _Channel.OUT_OF_ALPHABET] = -0.15
    value[0] = 0
    value[0, _Channel.OUT_OF_ALPHABET] = 1
    projection[:, : 2 * _HEAD_DIM] = 0  # Head 0 no longer cancels head 1.
    projection[_Channel.PROMPT_RECENCY, 0] = 1


def _init_output_layer(tensors: dict[str, WeightArray], pieces: list[bytes], eos: int) -> None:
    """Allow a vowel after a consonant, a space or EOS after a vowel, and a consonant after anything else."""
    output, norm = tensors["output.weight"], tensors["norm.weight"]
    # The large gains are in the norm, which is never quantised.
    norm[_FIXED_CHANNELS] = 2000
    norm[_Channel.BIAS] = 200
    for token, (row, piece) in enumerate(zip(output, pieces, strict=True)):
        if token == eos:
            row[_RANDOM_CHANNELS] /= 2
            row[[_Channel.ENDS_IN_CONSONANT, _Channel.ENDS_IN_OTHER, _Channel.PROMPT_RECENCY]] = -1
            row[_Channel.BIAS] = 3
        elif not _is_in_alphabet(piece):
            row[_RANDOM_CHANNELS] = 0
            row[[_Channel.ENDS_IN_VOWEL, _Channel.ENDS_IN_CONSONANT, _Channel.ENDS_IN_OTHER]] = -1
        elif piece == b" ":
            row[[_Channel.ENDS_IN_CONSONANT, _Channel.ENDS_IN_OTHER]] = -1
            row[_RANDOM_CHANNELS] /= 2
            row[_Channel.BIAS] = 0.6
        elif piece[0] in _VOWELS:
            row[[_Channel.ENDS_IN_VOWEL, _Channel.ENDS_IN_OTHER]] = -1
        else:
            row[_Channel.ENDS_IN_CONSONANT] = -1
