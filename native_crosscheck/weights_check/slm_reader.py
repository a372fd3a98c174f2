"""The `ModelReader` for SLM1 files."""

from native_crosscheck.slm import SlmFile, find_sidecar_mismatches
from native_crosscheck.weights_check.tokenizer import Tokenizer
from native_crosscheck.weights_check.transformer import Transformer


class SlmReader:
    def __init__(self, slm: SlmFile) -> None:
        self._slm = slm
        self.context_length = slm.header.context
        self.tokenizer_sha256 = slm.tokenizer_sha256

    def find_sidecar_mismatches(self, sidecar_text: str) -> list[str]:
        return find_sidecar_mismatches(self._slm, sidecar_text)

    def create_tokenizer(self) -> Tokenizer:
        return Tokenizer(self._slm.tokenizer)

    def create_logits_model(self) -> Transformer:
        return Transformer(self._slm)
