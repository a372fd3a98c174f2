import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from native_crosscheck.decoding import (
    LOGIT_TOLERANCE,
    PAIRINGS,
    DecodingRules,
    Pairing,
    Sampling,
    StopReason,
    WeightsCheckResult,
)
from native_crosscheck.weights_check.answer_matcher import AnswerMatcher
from native_crosscheck.weights_check.inconclusive import InconclusiveError
from native_crosscheck.weights_check.matrix import Floats
from native_crosscheck.weights_check.protocols import ModelReader, SamplerFactory
from native_crosscheck.weights_check.sampler import Sampler
from native_crosscheck.weights_check.search import TokenSearch


class GenerationSample(NamedTuple):
    prompt: bytes
    output: bytes
    sampling: Sampling
    max_new_tokens: int


class WeightsChecker:
    """Not thread-safe: the logits model caches the last token sequence."""

    def __init__(
        self, reader: ModelReader, rules: DecodingRules, create_sampler: SamplerFactory = Sampler
    ) -> None:
        self._context_length = reader.context_length
        self._tokenizer = reader.create_tokenizer()
        self._model = reader.create_logits_model()
        self._rules = rules
        self._create_sampler = create_sampler

    def count_tokens(self, prompt: bytes) -> int:
        return len(self._tokenizer.encode_prompt(prompt))

    def check_answer(
        self,
        prompt: bytes,
        output: bytes,
        sampling: Sampling,
        max_new_tokens: int,
        pairings: Sequence[Pairing],
    ) -> WeightsCheckResult:
        """Return the best result over `pairings` for `output`. `prompt` is the module's exact input."""
        sample = GenerationSample(prompt, output, sampling, max_new_tokens)
        results = []
        for pairing, eos_id in product(pairings, self._tokenizer.eos_ids):
            results.append(self._check_sample(sample, pairing, eos_id))
            if _is_within_tolerance(results[-1]):
                break
        return min(results, key=_get_sort_key)

    def find_matching_pairings(
        self, samples: Iterable[tuple[bytes, bytes, Sampling, int]]
    ) -> tuple[Pairing, ...]:
        """Return the RoPE pairings that match every sample, best first. The model file does not store one."""
        samples = list(samples)
        gaps = {}
        for pairing in PAIRINGS:
            max_gap = 0.0
            for sample in samples:
                result = self.check_answer(*sample, [pairing])
                if not _is_within_tolerance(result):
                    break
                max_gap = max(max_gap, result.logit_gap)
            else:
                gaps[pairing] = max_gap
        return tuple(sorted(gaps, key=gaps.__getitem__))

    def compute_bits_per_byte(self, prompt: bytes, reference: bytes, pairing: Pairing) -> float:
        """Return the cross-entropy of `reference` after `prompt`, truncated to the context length.

        Raises InconclusiveError if no token fits, or the logits are not finite.
        """
        context = self._tokenizer.encode_prompt(prompt)
        prefix = b" " if self._tokenizer.has_space_marker and reference else b""
        max_tokens = max(self._context_length - len(context), 0)
        tokens = self._tokenizer.predict_tokens(prefix + reference, max_tokens)
        if not (context and tokens):
            raise InconclusiveError("the prompt or the reference is empty, or the prompt fills the context")
        nats = 0.0
        rows = self._model.iter_logits(context + tokens[:-1], len(context) - 1, pairing)
        for logits, token in zip(rows, tokens, strict=True):
            shifted = logits - logits.max()
            nats += math.log(np.exp(shifted).sum(dtype=np.float64)) - float(shifted[token])
        # A byte without a token is encoded as UNK, whose piece is empty.
        length = sum(len(self._tokenizer.pieces[token]) or 1 for token in tokens) - len(prefix)
        return nats / math.log(2) / max(length, 1)

    def _check_sample(self, sample: GenerationSample, pairing: Pairing, eos_id: int) -> WeightsCheckResult:
        prompt = self._tokenizer.encode_prompt(sample.prompt)
        base_result = WeightsCheckResult(
            logit_gap=0.0,
            prompt_tokens=len(prompt),
            prompt_ids_sha256=hashlib.sha256(",".join(map(str, prompt)).encode()).hexdigest(),
            generated_tokens=0,
            pairing=pairing,
        )
        limit = min(sample.max_new_tokens, self._context_length - len(prompt))

        def iter_logits(generated: list[int], known_count: int) -> Iterator[Floats]:
            return self._model.iter_logits(prompt + generated, len(prompt) - 1 + known_count, pairing)

        matcher = AnswerMatcher(
            sample.output, trimmed=self._rules.trim, drops_leading_space=self._tokenizer.has_space_marker
        )
        try:
            if not prompt:
                raise InconclusiveError("the prompt has no tokens")  # noqa: TRY301
            sampler = self._create_sampler(self._tokenizer, self._rules, sample.sampling, eos_id)
            search = TokenSearch(iter_logits, self._tokenizer, sampler, matcher, limit)
            hypothesis, is_complete = search.find_best_hypothesis()
        except InconclusiveError as error:
            return base_result.model_copy(update={"unchecked": str(error)})
        limit_reason: StopReason = "token_limit" if limit == sample.max_new_tokens else "context_limit"
        return base_result.model_copy(
            update={
                "logit_gap": hypothesis.logit_gap,
                "divergence": hypothesis.divergence,
                "stop": ("eos" if hypothesis.has_eos else limit_reason) if is_complete else None,
                "generated_tokens": len(hypothesis.tokens),
            }
        )


def _is_within_tolerance(result: WeightsCheckResult) -> bool:
    return result.unchecked is None and result.logit_gap <= LOGIT_TOLERANCE


def _get_sort_key(result: WeightsCheckResult) -> tuple[bool, bool, int, float]:
    """Order from best to worst. Of two divergences, the later more likely has the runtime's pairing."""
    if result.unchecked is None and result.stop is None:
        return True, True, -result.generated_tokens, result.logit_gap
    return not _is_within_tolerance(result), False, 0, result.logit_gap
