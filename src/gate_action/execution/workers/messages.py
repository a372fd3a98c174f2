"""Requests and replies between the coordinator and a worker, each serialized as one JSON line."""

from pathlib import Path
from typing import Literal

from gate_core.records import Bytes, Record
from native_crosscheck.abi import Call, Request
from native_crosscheck.decoding import DecodingRules, Pairing, Sampling

ERROR_PREFIX = b"!"
"""The prefix of a line that contains an `ErrorReply`."""


class ErrorReply(Record):
    code: Literal["artifact_rejected", "snapshot_modified", "worker_resource_failure"]
    message: str


class CompileModule(Record):
    kind: Literal["compile"] = "compile"
    wasm: Path
    sha256: str


class StartInstance(Record):
    kind: Literal["start"] = "start"
    site: Path
    startup: tuple[Call, ...]


class GenerateAnswer(Record):
    kind: Literal["generate"] = "generate"
    request: Request


class CallsReply(Record):
    calls: tuple[Call, ...]
    diagnostics: Bytes = b""
    cut_character: bool = False


class LoadModel(Record):
    kind: Literal["load"] = "load"
    model: Path
    sha256: str
    sidecar: Path | None
    rules: DecodingRules | None
    """None if the weights check is waived, in which case `model` is only validated."""


class ModelInfo(Record):
    tokenizer_sha256: str | None = None
    sidecar_mismatches: tuple[str, ...] = ()


class AnswerSample(Record):
    prompt: Bytes
    output: Bytes
    sampling: Sampling
    max_tokens: int


class FitPairings(Record):
    kind: Literal["fit"] = "fit"
    samples: tuple[AnswerSample, ...]


class PairingsReply(Record):
    pairings: tuple[Pairing, ...]


class CheckAnswer(Record):
    kind: Literal["examine"] = "examine"
    sample: AnswerSample
    pairings: tuple[Pairing, ...]


class ComputeBitsPerByte(Record):
    kind: Literal["weigh"] = "weigh"
    prompt: Bytes
    reference: str
    pairing: Pairing


class LikelihoodResult(Record):
    bits_per_byte: float | None
    """None if the model cannot process `prompt` and `reference`."""
