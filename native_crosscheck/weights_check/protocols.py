"""The interfaces through which the weights check uses a model format and a runtime's sampler."""

from collections.abc import Callable, Iterator
from typing import Protocol

from native_crosscheck.decoding import DecodingRules, Pairing, Sampling
from native_crosscheck.weights_check.matrix import Floats
from native_crosscheck.weights_check.sampler import DecodingStep
from native_crosscheck.weights_check.tokenizer import Tokenizer


class LogitsModel(Protocol):
    def iter_logits(self, tokens: list[int], first: int, pairing: Pairing) -> Iterator[Floats]:
        """Yield the logits after each of `tokens[first:]`. The next call invalidates the iterator."""


class SamplerModel(Protocol):
    eos_id: int

    def sample_step(self, logits: Floats, generated: list[int]) -> DecodingStep:
        """Select the token after `generated` as the runtime does. May modify `logits` in place."""


class ModelReader(Protocol):
    context_length: int
    tokenizer_sha256: str

    def find_sidecar_mismatches(self, sidecar_text: str) -> list[str]: ...
    def create_tokenizer(self) -> Tokenizer: ...
    def create_logits_model(self) -> LogitsModel: ...


type SamplerFactory = Callable[[Tokenizer, DecodingRules, Sampling, int], SamplerModel]
"""Creates the sampler for one answer. The last argument is the EOS token id."""
