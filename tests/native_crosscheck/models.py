"""Builds SLM1 files with any feature of the format, valid or not."""

import struct
from dataclasses import dataclass, field

import numpy as np

U64 = 2**64 - 1
PRIME = 0x100000001B3
BOS, EOS, PAD, UNK = 256, 257, 258, 259
SPACE_MARKER = "▁".encode()
DTYPES = {"f32": (1, 32), "q8_0": (2, 8), "q4_0": (3, 4), "q5_0": (4, 5)}


@dataclass
class TokenizerSpec:
    """A tokenizer section. The random model generates only `active_ids`."""

    kind: str = "BTOK"
    size: int = 260
    reserved: tuple = (BOS, EOS, PAD, UNK)
    tokens: dict = field(default_factory=dict)
    merges: tuple = ()
    specials: dict = field(default_factory=dict)
    byte_base: int = 0
    active_ids: tuple = (*b"ab c\n\t", BOS, EOS, PAD, UNK)

    def pack_section(self):
        header = struct.pack("<4s6I", self.kind.encode(), 1, self.size, *self.reserved)
        if self.kind == "BTOK":
            return header
        extra = {"LBPE": [self.byte_base], "GBPE": [len(self.specials)]}.get(self.kind, [])
        header += struct.pack(f"<{2 + len(extra)}I", len(self.tokens), len(self.merges), *extra)
        for token, text in [*self.tokens.items(), *self.specials.items()]:
            header += struct.pack("<2I", token, len(text)) + text
        return header + b"".join(struct.pack("<4I", *merge, rank) for rank, merge in enumerate(self.merges))


TOKENIZER_SPECS = {
    "BTOK": TokenizerSpec(),
    "BPE1": TokenizerSpec(
        "BPE1",
        264,
        tokens={260: b"ab", 261: b"abc", 262: b"\n\n", 263: b"aa"},
        merges=((97, 98, 260), (260, 99, 261), (10, 10, 262), (97, 97, 263)),
        active_ids=(*b"abc \n", EOS, PAD, UNK, 260, 261, 262, 263),
    ),
    "LBPE": TokenizerSpec(
        "LBPE",
        266,
        reserved=(1, 2, 3, 0),
        byte_base=4,
        tokens={
            260: SPACE_MARKER,
            261: b"a",
            262: b"b",
            263: SPACE_MARKER + b"a",
            264: b"ab",
            265: "é".encode(),
        },
        merges=((260, 261, 263), (261, 262, 264)),
        active_ids=(0, 1, 2, 4 + 10, 4 + 97, *range(260, 266)),
    ),
    "GBPE": TokenizerSpec(
        "GBPE",
        264,
        reserved=(1, 2, 2, 0),
        tokens={4 + byte: bytes([byte]) for byte in range(256)}
        | {260: b"ab", 261: b" ab", 262: b"\n\n", 263: "é".encode()},
        specials={0: b"<unk>", 1: b"<s>", 2: b"</s>", 3: b"<s>a"},
        merges=((101, 102, 260), (36, 260, 261), (14, 14, 262), (4 + 0xC3, 4 + 0xA9, 263)),
        active_ids=(0, 2, 3, 13, 14, 36, 101, 102, *range(260, 264)),
    ),
}


@dataclass
class Model:
    spec: TokenizerSpec
    tensors: dict
    dtype: str = "f32"
    hidden: int = 16
    layers: int = 2
    heads: int = 4
    kv_heads: int = 2
    head_dim: int = 8
    ffn: int = 32
    context: int = 96
    tied: bool = False

    def quantize_tensor(self, name):
        """Return the dtype, integer codes, scales and dequantised weights of the tensor `name`."""
        values = self.tensors[name].astype(np.float32)
        if self.dtype == "f32" or name.endswith(".bias"):
            return "f32", None, None, values
        blocks = values.reshape(-1, values.shape[-1] if self.dtype == "q8_0" else 8)
        scales = np.abs(blocks).max(axis=1, keepdims=True) / (2 ** (DTYPES[self.dtype][1] - 1) - 1)
        scales[scales == 0] = 1
        exact = (blocks / scales).astype(np.float64)
        codes = np.trunc(exact + np.copysign(0.5, exact)).astype(int)
        return self.dtype, codes, scales, (codes * scales).reshape(values.shape)

    def to_bytes(self):
        section = self.spec.pack_section()
        data = bytearray(108) + section

        def append_aligned(content):
            data.extend(bytes(-len(data) % 64) + content)
            return len(data) - len(content)

        directory = append_aligned(bytes(64 * len(self.tensors)))
        data_offset = len(data)
        for index, name in enumerate(self.tensors):
            dtype, codes, scales, values = self.quantize_tensor(name)
            code, bits = DTYPES[dtype]
            payload = values.tobytes() if codes is None else pack_bits(codes, bits)
            layout_fields = (append_aligned(payload), len(payload))
            layout_fields += (0, 0) if codes is None else (append_aligned(scales.tobytes()), codes.shape[1])
            dims = (*values.shape, 1, 1, 1)[:4]
            struct.pack_into(
                "<Q6I3QI",
                data,
                directory + 64 * index,
                hash_fnv1a(name),
                code,
                values.ndim,
                *dims,
                *layout_fields,
            )
        shape = (self.hidden, self.layers, self.heads, self.kv_heads, self.head_dim, self.ffn, self.context)
        layout = (108, len(section), directory, len(self.tensors), data_offset)
        fields = (b"SLM1", 1, 108, 1, self.tied, self.spec.size, 4, *shape, 10000, 1e-5, *layout)
        struct.pack_into("<4s13I2f3QIQ", data, 0, *fields)
        return update_checksum(data)


def pack_bits(codes, bits):
    return np.packbits(codes.reshape(-1, 1) >> np.arange(bits) & 1, bitorder="little").tobytes()


def hash_fnv1a(name):
    value = 0xCBF29CE484222325
    for byte in name.encode():
        value = (value ^ byte) * PRIME & U64
    return value


def update_checksum(data):
    """Return `data` with its checksum field recomputed."""
    data = bytearray(data)
    data[100:108] = bytes(8)
    checksum = 0x9E3779B97F4A7C15
    for index, byte in enumerate(data):
        checksum ^= byte + 2 * index
        checksum = (checksum << 7 | checksum >> 57) * PRIME & U64
    data[100:108] = checksum.to_bytes(8, "little")
    return bytes(data)


def build_random_model(spec=TOKENIZER_SPECS["BTOK"], dtype="f32", *, extras=False, seed=0):
    random = np.random.RandomState(seed)
    shapes = {
        "tok_embeddings.weight": (spec.size, 16),
        "norm.weight": (16,),
        "output.weight": (spec.size, 16),
    }
    layer = {"attention_norm": (16,), "ffn_norm": (16,), "wq": (32, 16), "wk": (16, 16), "wv": (16, 16)}
    layer |= {"wo": (16, 32), "w1": (32, 16), "w2": (16, 32), "w3": (32, 16)}
    layer = {f"{name}.weight": shape for name, shape in layer.items()}
    if extras:
        layer |= {"wq.bias": (32,), "wk.bias": (16,), "wv.bias": (16,)}
        layer |= {"q_norm.weight": (8,), "k_norm.weight": (8,)}
    shapes |= {f"layers.{index}.{name}": shape for index in range(2) for name, shape in layer.items()}
    tensors = {name: random.normal("norm" in name, 0.4, shape) for name, shape in shapes.items()}
    # Channel 0 stays positive, and the output matrix uses it to suppress the inactive tokens.
    tensors["tok_embeddings.weight"][:, 0] = 2
    for index in range(2):
        tensors[f"layers.{index}.wo.weight"][0] = tensors[f"layers.{index}.w2.weight"][0] = 0
    tensors["norm.weight"][0] = 8
    output = tensors["output.weight"]
    output[:, 0] = 0
    unused = np.setdiff1d(np.arange(spec.size), spec.active_ids)
    output[unused] = [-16] + [0] * 15
    output[spec.reserved[1]] *= 0.7
    return Model(spec, tensors, dtype)


def build_bigram_model(successors, spec=TOKENIZER_SPECS["BTOK"]):
    """Build a model from {last token: {next token: logit}}. EOS follows any other token."""
    model = build_random_model(spec)
    for name, values in model.tensors.items():
        values[:] = "norm" in name
    embeddings, output = model.tensors["tok_embeddings.weight"], model.tensors["output.weight"]
    embeddings[:, 0] = 1
    for channel, (token, logits) in enumerate([(None, {spec.reserved[1]: 9}), *successors.items()]):
        if token is not None:
            embeddings[token] = np.eye(16)[channel]
        output[list(logits), channel] = np.array(list(logits.values())) / 4  # the norm gives 4
    return model


def build_fixture_model(dtype="f32", spec=TOKENIZER_SPECS["BTOK"], *, tied=False):
    """Build TinyRustLM's untrained test model, whose size and checksum are published."""
    output = np.full((spec.size, 8), -0.01)
    embeddings = np.full((spec.size, 8), 0.125)
    logit_weights = embeddings if tied else output
    logit_weights[101], logit_weights[257] = 1, 0.25
    layer = {"attention_norm": np.ones(8), "ffn_norm": np.ones(8)}
    layer |= dict.fromkeys(["wq", "wk", "wv", "wo"], np.eye(8) / 4)
    layer |= {
        name: np.full(shape, 0.0625) for name, shape in {"w1": (16, 8), "w2": (8, 16), "w3": (16, 8)}.items()
    }
    tensors = {"tok_embeddings.weight": embeddings, "norm.weight": np.ones(8)}
    tensors |= {} if tied else {"output.weight": output}
    tensors |= {f"layers.0.{name}.weight": values for name, values in layer.items()}
    shape = {"hidden": 8, "layers": 1, "heads": 2, "kv_heads": 2, "head_dim": 4, "ffn": 16, "context": 16}
    return Model(spec, tensors, dtype, tied=tied, **shape)
