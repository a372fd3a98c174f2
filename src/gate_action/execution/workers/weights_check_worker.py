"""Validates the model, and checks answers against its weights."""

from pydantic import BaseModel, TypeAdapter

from gate_action.execution.workers.messages import (
    CheckAnswer,
    ComputeBitsPerByte,
    FitPairings,
    LikelihoodResult,
    LoadModel,
    ModelInfo,
    PairingsReply,
)
from gate_action.execution.workers.serve import SnapshotModifiedError, serve_requests
from gate_action.system.filesystem import digest_file
from native_crosscheck.slm import SlmError, UnsupportedModelError, read_slm
from native_crosscheck.weights_check import InconclusiveError, SlmReader, WeightsChecker
from native_crosscheck.weights_check.protocols import ModelReader

MAX_SIDECAR_CHARACTERS = 1 << 20
_Message = LoadModel | FitPairings | CheckAnswer | ComputeBitsPerByte


class WeightsCheckHandler:
    def handle_message(self, message: _Message) -> BaseModel:
        match message:
            case LoadModel():
                return self._load_model(message)
            case FitPairings(samples=samples):
                answers = ((s.prompt, s.output, s.sampling, s.max_tokens) for s in samples)
                return PairingsReply(pairings=self._checker.find_matching_pairings(answers))
            case CheckAnswer(sample=s, pairings=pairings):
                return self._checker.check_answer(s.prompt, s.output, s.sampling, s.max_tokens, pairings)
            case ComputeBitsPerByte(prompt=prompt, reference=reference, pairing=pairing):
                try:
                    bits_per_byte = self._checker.compute_bits_per_byte(prompt, reference.encode(), pairing)
                except InconclusiveError:
                    bits_per_byte = None
                return LikelihoodResult(bits_per_byte=bits_per_byte)

    def _load_model(self, message: LoadModel) -> ModelInfo:
        if digest_file(message.model) != message.sha256:
            raise SnapshotModifiedError(message.model.name)
        try:
            reader: ModelReader = SlmReader(read_slm(message.model))
        except UnsupportedModelError:
            if message.rules:
                raise
            return ModelInfo()
        if message.rules:
            self._checker = WeightsChecker(reader, message.rules)
        mismatches = []
        if message.sidecar:
            with message.sidecar.open(encoding="utf-8-sig", errors="replace") as sidecar:
                mismatches = reader.find_sidecar_mismatches(sidecar.read(MAX_SIDECAR_CHARACTERS))
        return ModelInfo(tokenizer_sha256=reader.tokenizer_sha256, sidecar_mismatches=tuple(mismatches))


if __name__ == "__main__":
    serve_requests(TypeAdapter(_Message), WeightsCheckHandler().handle_message, SlmError)
