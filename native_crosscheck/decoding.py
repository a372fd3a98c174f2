"""Inputs and results of the weights check. Imports no numpy, so that the judge can import it."""

from typing import Literal

from pydantic import Field, NonNegativeInt

from gate_core.records import Record

# Both are in logits; docs/benchmarks.md has the measurements behind them.
LOGIT_TOLERANCE = 0.005
LOGIT_VIOLATION_THRESHOLD = 0.02
# The gap of a token that no logit change can select, such as a masked one: JSON has no infinity.
MAX_LOGIT_GAP = 1000.0

Pairing = Literal["half_split", "adjacent"]
PAIRINGS: tuple[Pairing, ...] = ("half_split", "adjacent")
StopReason = Literal["eos", "token_limit", "context_limit"]


class Sampling(Record):
    temperature: float = 0.0
    top_k: int = 1
    top_p: float = 1.0
    seed: int = 1
    repetition_penalty: float = 1.0

    @property
    def is_greedy(self) -> bool:
        return self.temperature == 0 or self.top_k == 1


class DecodingRules(Record):
    """The logit masks and text post-processing that a policy may declare."""

    mask_special_tokens: bool = False
    """Mask every special token except EOS."""
    mask_control_bytes: bool = False
    """Mask the tokens of bytes 0 to 31, except LF and CR."""
    masked_tokens: tuple[NonNegativeInt, ...] = ()
    mask_after_repeats: NonNegativeInt = 0
    """Mask a token after this many consecutive occurrences; 0 disables the rule."""
    min_new_tokens: NonNegativeInt = 0
    trim: bool = False
    """Strip leading and trailing whitespace from the text."""
    allow_repetition_penalty: bool = False

    def is_allowed(self, sampling: Sampling) -> bool:
        return sampling.repetition_penalty == 1 or self.allow_repetition_penalty


class Divergence(Record):
    """The first token that differs from the model's. `actual` and `expected` contain answer text."""

    position: int
    """Zero-based index among the generated tokens."""
    actual: str = Field(alias="found")
    expected: str = Field(alias="preferred")


class WeightsCheckResult(Record):
    """The result for one answer. The judge compares `logit_gap` with the policy's thresholds."""

    logit_gap: float = Field(alias="gap")
    """The smallest relative change of two logits that makes the sampler select every token of the answer.

    The search stops at the first gap of LOGIT_VIOLATION_THRESHOLD or more, so such a gap must never pass.
    """
    divergence: Divergence | None = Field(default=None, alias="departure")
    """Set when `logit_gap` exceeds LOGIT_TOLERANCE."""
    stop: StopReason | None = None
    """None when the search did not match the whole answer; a premature stop is a divergence."""
    prompt_tokens: int
    prompt_ids_sha256: str
    """Digest of the comma-separated token ids, as in the module's `tokenizer_output`."""
    generated_tokens: int
    """The number of matched tokens, excluding EOS."""
    pairing: Pairing
    unchecked: str | None = None
    """Why the check was inconclusive, as a constant message. `logit_gap` is then meaningless."""
