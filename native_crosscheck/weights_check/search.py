"""Searches for a token sequence that the model generates and that decodes to an answer.

A module returns text, and many token sequences decode to one text. The search drafts tokens, verifies the
draft in one forward pass, and follows the model's own token wherever that still matches the answer. Near
ties go into a priority queue, smallest logit gap first, for backtracking.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from native_crosscheck.decoding import LOGIT_TOLERANCE, LOGIT_VIOLATION_THRESHOLD, MAX_LOGIT_GAP, Divergence
from native_crosscheck.weights_check.answer_matcher import AnswerMatcher, MatchState
from native_crosscheck.weights_check.inconclusive import InconclusiveError
from native_crosscheck.weights_check.matrix import Floats
from native_crosscheck.weights_check.protocols import SamplerModel
from native_crosscheck.weights_check.sampler import DecodingStep
from native_crosscheck.weights_check.tokenizer import Tokenizer

END_OF_TEXT = "<end of text>"
LENGTH_LIMIT = "<length limit>"
_MIN_DRAFT_TOKENS = 16
_TOO_MANY_TIES = (
    "the answer depends on so many near ties between logits that a module could have chosen it freely; "
    "check the model for uniform logits, and the runtime for loss of precision"
)


class Hypothesis(NamedTuple):
    """Tokens that decode to a prefix of the answer."""

    tokens: list[int]
    decoded: bytes = b""
    match_state: MatchState = MatchState(0, has_partial_character=False, is_mismatched=False)
    has_eos: bool = False
    logit_gap: float = 0.0
    divergence: Divergence | None = None
    ambiguity_bits: float = 0.0
    """The information that the module could encode in the near ties that `tokens` depend on."""


@dataclass
class TokenSearch:
    iter_logits: Callable[[list[int], int], Iterator[Floats]]
    """Called with (tokens, count); yields the logits after `tokens[:count]` and after each later token."""
    tokenizer: Tokenizer
    sampler: SamplerModel
    matcher: AnswerMatcher
    max_tokens: int
    _queue: list[tuple[float, float, int, Hypothesis]] = field(default_factory=list)
    _push_count: int = 0
    _longest_match: tuple[Hypothesis, DecodingStep | None] | None = None

    def find_best_hypothesis(self) -> tuple[Hypothesis, bool]:
        """Return the best hypothesis, and whether it matches the whole answer."""
        hypothesis = Hypothesis([])
        # Each later iteration backtracks to a near tie, which an honest answer rarely needs.
        for _ in range(32 + min(len(self.matcher.text), self.max_tokens) // 8):
            if result := self._decode_hypothesis(hypothesis):
                if result.ambiguity_bits > 2 + len(result.tokens) / 16:
                    raise InconclusiveError(_TOO_MANY_TIES)
                return result, True
            if not self._queue:
                return self._measure_divergence(), False
            hypothesis = heapq.heappop(self._queue)[-1]
        raise InconclusiveError(_TOO_MANY_TIES)

    def _decode_hypothesis(self, hypothesis: Hypothesis) -> Hypothesis | None:
        """Append the expected token while it matches the answer; return None on a mismatch."""
        draft_length = self.max_tokens
        while not hypothesis.has_eos and len(hypothesis.tokens) < self.max_tokens:
            known_count = len(hypothesis.tokens)
            remaining = self.matcher.get_remaining_bytes(hypothesis.decoded, hypothesis.match_state)
            draft_length = min(draft_length, self.max_tokens - known_count - 1)
            draft = self.tokenizer.predict_tokens(remaining, draft_length)
            rows = self.iter_logits(hypothesis.tokens + draft, known_count)
            for logits, draft_token in zip(rows, [*draft, None], strict=True):
                step = self.sampler.sample_step(logits, hypothesis.tokens)
                successor = self._expand_hypothesis(hypothesis, step)
                if successor is None:
                    return None
                hypothesis = successor
                if hypothesis.has_eos or hypothesis.tokens[-1] != draft_token:
                    break
            # After a rejected draft, a shorter one keeps the work linear in the text length.
            draft_length = max(_MIN_DRAFT_TOKENS, 4 * (len(hypothesis.tokens) - known_count))
        if hypothesis.match_state.matched_bytes == len(self.matcher.text):
            return hypothesis
        self._update_longest_match(hypothesis, None)
        return None

    def _expand_hypothesis(self, hypothesis: Hypothesis, step: DecodingStep) -> Hypothesis | None:
        self._update_longest_match(hypothesis, step)
        for token in step.find_tokens_within(LOGIT_VIOLATION_THRESHOLD):
            if token != step.expected_token and (branch := self._append_token(hypothesis, token)):
                gap = step.compute_logit_gap(token)
                branch = branch._replace(
                    logit_gap=max(hypothesis.logit_gap, gap),
                    divergence=hypothesis.divergence
                    or (self._build_divergence(hypothesis, token, step) if gap > LOGIT_TOLERANCE else None),
                    ambiguity_bits=hypothesis.ambiguity_bits + math.log2(len(step.find_tokens_within(gap))),
                )
                self._push_count += 1
                priority = branch.logit_gap, branch.ambiguity_bits, -self._push_count
                heapq.heappush(self._queue, (*priority, branch))
        return self._append_token(hypothesis, step.expected_token)

    def _append_token(self, hypothesis: Hypothesis, token: int) -> Hypothesis | None:
        if token == self.sampler.eos_id:
            state = hypothesis.match_state
            is_complete = state.matched_bytes == len(self.matcher.text) and not state.has_partial_character
            return hypothesis._replace(has_eos=True) if is_complete else None
        if token not in self.tokenizer.pieces:
            return None
        decoded = hypothesis.decoded + self.tokenizer.pieces[token]
        next_state = self.matcher.match_prefix(decoded)
        tokens = [*hypothesis.tokens, token]
        return next_state and hypothesis._replace(tokens=tokens, decoded=decoded, match_state=next_state)

    def _update_longest_match(self, hypothesis: Hypothesis, step: DecodingStep | None) -> None:
        if hypothesis.match_state.is_mismatched:
            return
        longest = self._longest_match
        if longest is None or hypothesis.match_state.matched_bytes > longest[0].match_state.matched_bytes:
            self._longest_match = hypothesis, step

    def _measure_divergence(self) -> Hypothesis:
        """Compute the gap at the end of the longest match, where every continuation is over the threshold."""
        assert self._longest_match is not None
        hypothesis, step = self._longest_match
        remaining = self.matcher.text[hypothesis.match_state.matched_bytes :]
        candidates = [token for token in self.tokenizer.pieces if self._can_advance(hypothesis, token)]
        if step is None or not candidates:
            actual = remaining[:16].decode(errors="replace") or END_OF_TEXT
            expected = self._format_token(step.expected_token) if step else LENGTH_LIMIT
            divergence = Divergence(position=len(hypothesis.tokens), actual=actual, expected=expected)
            return hypothesis._replace(logit_gap=MAX_LOGIT_GAP, divergence=divergence)
        token = min(candidates, key=step.compute_logit_gap)
        divergence = self._build_divergence(hypothesis, token, step)
        return hypothesis._replace(logit_gap=step.compute_logit_gap(token), divergence=divergence)

    def _can_advance(self, hypothesis: Hypothesis, token: int) -> bool:
        successor = self._append_token(hypothesis, token)
        if successor is None or successor.match_state.is_mismatched:
            return False
        return successor.has_eos or successor.match_state.matched_bytes > hypothesis.match_state.matched_bytes

    def _build_divergence(self, hypothesis: Hypothesis, token: int, step: DecodingStep) -> Divergence:
        actual, expected = self._format_token(token), self._format_token(step.expected_token)
        return Divergence(position=len(hypothesis.tokens), actual=actual, expected=expected)

    def _format_token(self, token: int) -> str:
        if token == self.sampler.eos_id:
            return END_OF_TEXT
        return self.tokenizer.pieces.get(token, b"").decode(errors="backslashreplace") or f"<token {token}>"
