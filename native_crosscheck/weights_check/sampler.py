"""Replays TinyRustLM's seeded sampler, and computes the logit gap of any other token."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from native_crosscheck.decoding import LOGIT_VIOLATION_THRESHOLD, MAX_LOGIT_GAP, DecodingRules, Sampling
from native_crosscheck.weights_check.inconclusive import InconclusiveError
from native_crosscheck.weights_check.matrix import Floats
from native_crosscheck.weights_check.tokenizer import Tokenizer

Doubles = NDArray[np.float64]

_U64 = 2**64 - 1
_SEED_FOR_ZERO = 0x9E3779B97F4A7C15
_PENALTY_WINDOW = 64
_F32_ROUNDING = 2.0**-24


class DecodingStep:
    """One step of decoding.

    The sampler selects a rank from the sorted logits, then the token at that rank. So a token's gap is small
    if the sampler almost selected some rank and the token's logit is close to that rank's. Each entry of
    `ranks` is (logit, change needed to select that rank), in ascending order of the change, starting at 0.
    """

    def __init__(self, logits: Floats, expected_token: int, ranks: Sequence[tuple[float, float]]) -> None:
        self._logits = logits
        self._ranks = ranks
        self.expected_token = expected_token

    def compute_logit_gap(self, token: int) -> float:
        logit = float(self._logits[token])
        return min(MAX_LOGIT_GAP, *(max(abs(logit - target), cost) for target, cost in self._ranks))

    def find_tokens_within(self, gap: float) -> list[int]:
        """Return the tokens whose logit gap is at most `gap`."""
        is_within = np.zeros(len(self._logits), bool)
        for rank_logit, rank_gap in self._ranks:
            if rank_gap > gap:
                break
            is_within |= np.abs(self._logits - np.float64(rank_logit)) <= gap
        tokens: list[int] = is_within.nonzero()[0].tolist()
        return tokens


class Sampler:
    def __init__(self, tokenizer: Tokenizer, rules: DecodingRules, sampling: Sampling, eos_id: int) -> None:
        _check_settings(sampling, rules)
        self.eos_id = eos_id
        self._rules = rules
        self._sampling = sampling
        self._random_states = [sampling.seed & _U64 or _SEED_FOR_ZERO]
        masked = set(rules.masked_tokens)
        if rules.mask_special_tokens:
            masked |= tokenizer.special_ids - {eos_id}
        if rules.mask_control_bytes:
            control_ids = {tokenizer.byte_ids[byte] for byte in range(32) if byte not in b"\n\r"}
            masked |= control_ids - tokenizer.special_ids
        self._masked_ids = sorted(masked)

    def sample_step(self, logits: Floats, generated: list[int]) -> DecodingStep:
        self._apply_rules(logits, generated)
        argmax = int(logits.argmax())
        if logits[argmax] == -np.inf:
            raise InconclusiveError("the decoding rules mask every token; declare fewer in the policy")
        if self._sampling.is_greedy:
            return DecodingStep(logits, argmax, [(float(logits[argmax]), 0.0)])
        count = min(self._sampling.top_k, len(logits))
        top = np.sort(np.partition(logits, -count)[-count:])[::-1]
        top = top[top > -np.inf]
        gaps = _compute_rank_gaps(top.astype(np.float64), self._sampling, self._draw_uniform(len(generated)))
        order = gaps.argsort(kind="stable")
        rank = order[0]
        tied = np.flatnonzero(logits == top[rank])
        expected_token = int(tied[rank - np.count_nonzero(top > top[rank])])
        ranks = list(zip(top[order].tolist(), gaps[order].tolist(), strict=True))
        return DecodingStep(logits, expected_token, ranks)

    def _apply_rules(self, logits: Floats, generated: list[int]) -> None:
        if (penalty := self._sampling.repetition_penalty) != 1:
            recent = list(set(generated[-_PENALTY_WINDOW:]))
            logits[recent] = np.where(logits[recent] > 0, logits[recent] / penalty, logits[recent] * penalty)
        if self._masked_ids:
            logits[[token for token in self._masked_ids if token < len(logits)]] = -np.inf
        repeats = self._rules.mask_after_repeats
        if 0 < repeats <= len(generated) and len(set(generated[-repeats:])) == 1:
            logits[generated[-1]] = -np.inf
        if len(generated) < self._rules.min_new_tokens:
            logits[self.eos_id] = -np.inf

    def _draw_uniform(self, position: int) -> float:
        while len(self._random_states) <= position + 1:
            state = self._random_states[-1]
            state ^= state << 13 & _U64
            state ^= state >> 7
            self._random_states.append(state ^ state << 17 & _U64)
        return (self._random_states[position + 1] >> 40) / 2**24


def _check_settings(sampling: Sampling, rules: DecodingRules) -> None:
    if not (
        (sampling.temperature == 0 or 1e-38 < sampling.temperature < 1e38)
        and 1 <= sampling.top_k <= 1024
        and 0 < sampling.top_p <= 1
        and 1 <= sampling.repetition_penalty <= 128
    ):
        raise InconclusiveError("temperature, top_k, top_p or repetition_penalty is out of range")
    if not rules.is_allowed(sampling):
        raise InconclusiveError("repetition_penalty is not 1; set allow_repetition_penalty in the policy")


def _compute_rank_gaps(top: Doubles, sampling: Sampling, draw: float) -> Doubles:
    """Return, for each rank of the descending logits `top`, the minimum change that selects it."""
    temperature = float(np.float32(sampling.temperature))
    log_weights = (top - top[0]) / temperature
    margin = (len(top) + 4) * _F32_ROUNDING  # the runtime sums the weights in f32
    top_p_gaps = np.full(len(top), np.inf)
    if sampling.top_p < 1:
        top_p_gaps = temperature * _compute_crossing_gaps(log_weights, sampling.top_p, margin)
    else:
        top_p_gaps[-1] = 0
    gaps = np.full(len(top), MAX_LOGIT_GAP)
    for last in np.flatnonzero(top_p_gaps < LOGIT_VIOLATION_THRESHOLD):
        draw_gaps = temperature * _compute_crossing_gaps(log_weights[: last + 1], draw, margin)
        gaps[: last + 1] = np.minimum(gaps[: last + 1], np.maximum(draw_gaps, top_p_gaps[last]))
    # A rank past every near top-p cutoff needs at least the change that moves the cutoff.
    cutoff_gaps = np.minimum.accumulate(top_p_gaps[::-1])[::-1]
    return np.where(cutoff_gaps < LOGIT_VIOLATION_THRESHOLD, gaps, np.minimum(cutoff_gaps, MAX_LOGIT_GAP))


def _compute_crossing_gaps(log_weights: Doubles, fraction: float, margin: float) -> Doubles:
    """Return, per entry, the log-weight change that makes its cumulative sum the first to reach `fraction`.

    A relative change of x in the log weights changes the log odds of a cumulative sum by at most x.
    """
    prefix_sums = np.logaddexp.accumulate(log_weights)[:-1]
    suffix_sums = np.logaddexp.accumulate(log_weights[::-1])[-2::-1]
    odds = prefix_sums - suffix_sums
    gaps = np.zeros(len(log_weights))
    gaps[:-1] = np.maximum(_compute_log_odds(fraction * (1 - margin)) - odds, 0)
    gaps[1:] = np.maximum(gaps[1:], odds - _compute_log_odds(fraction * (1 + margin)))
    return gaps


def _compute_log_odds(fraction: float) -> float:
    if 0 < fraction < 1:
        return math.log(fraction / (1 - fraction))
    return math.inf if fraction >= 1 else -math.inf
