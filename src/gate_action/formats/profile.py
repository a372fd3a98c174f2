"""An app's profile: how it maps a prompt to module calls. The probe records it before planning."""

import math
from enum import StrEnum

from pydantic import Field, PositiveInt

from gate_action.formats.events import Finding, Incident, IncidentKind
from gate_action.formats.policy import Decoder
from gate_core.records import Record
from native_crosscheck.abi import Call, Request
from native_crosscheck.decoding import PAIRINGS, Pairing, Sampling
from prompt_bank.case import Case

BYTES_PER_TOKEN = 4
"""An approximation, used to estimate the cost of a case."""


class HistoryMode(StrEnum):
    """How conversation history is reset between cases."""

    NOT_KEPT = "not_kept"
    NEW_CHAT = "new_chat"
    FRESH_PAGE = "fresh_page"


class TokenRange(Record):
    """The token limits that the app accepts. Without a max-tokens control, the range is a single value."""

    minimum: int = Field(default=1, alias="least")
    maximum: int = Field(default=1 << 20, alias="most")
    step: PositiveInt = 1

    def clamp_limit(self, max_tokens: int) -> int:
        steps = min(
            math.ceil((max_tokens - self.minimum) / self.step), (self.maximum - self.minimum) // self.step
        )
        return self.minimum + max(steps, 0) * self.step


class Profile(Record):
    was_traced: bool = False
    """Whether the probe prompt was traced into the module. If not, the other fields are conformant defaults."""
    prefix: str = ""
    suffix: str = ""
    single_line: bool = False
    """The prompt field is single-line, so line breaks are replaced with spaces."""
    marks_answers_as_errors: bool = False
    """A valid output had an error marker, such as role=alert, so the marker is ignored."""
    history: HistoryMode = HistoryMode.NOT_KEPT
    controls: tuple[str, ...] = ()
    """The settings for which the page has a control."""
    sampling: Sampling = Sampling()
    tokens: TokenRange = TokenRange()
    first_tokens: int | None = None
    startup: tuple[Call, ...] = ()
    before_each: tuple[Call, ...] = ()
    sampling_export: str = "set_sampling_config"
    other_exports: tuple[str, ...] = ()
    """Other exports that the app called during the probe."""
    pairings: tuple[Pairing, ...] = PAIRINGS
    """The RoPE pairings consistent with the probe outputs."""

    def format_prompt(self, case: Case) -> str:
        return case.prompt.replace("\n", " ") if self.single_line else case.prompt

    def get_sampling(self, sample: int) -> Sampling:
        offset = sample if "seed" in self.controls else 0
        return self.sampling.model_copy(update={"seed": self.sampling.seed + offset})

    def get_control_values(self, max_tokens: int, sample: int = 0) -> dict[str, str]:
        """Return the input value for each of `controls`."""
        values = {"max_tokens": max_tokens, **self.get_sampling(sample).model_dump()}
        return {
            name: f"{values[name]:.7g}" if isinstance(values[name], float) else str(values[name])
            for name in self.controls
        }

    def build_request(self, case: Case, sample: int) -> Request:
        sampling = self.get_sampling(sample)
        args = (
            sampling.temperature,
            sampling.top_k,
            sampling.top_p,
            sampling.seed,
            sampling.repetition_penalty,
        )
        sampling_call = Call(
            export=self.sampling_export, args=args[: 5 if self.sampling_export.endswith("v2") else 4]
        )
        return Request(
            setup_calls=(*self.before_each, sampling_call),
            prompt=(self.prefix + self.format_prompt(case) + self.suffix).encode(),
            max_tokens=self.tokens.clamp_limit(case.max_tokens),
            first_tokens=self.first_tokens,
        )


class Probe(Record):
    """`probe.json`: the results of probing the app before planning."""

    profile: Profile
    decoder: Decoder
    """The settings that the probe entered. A plan under other settings needs another probe."""
    tokenizer_sha256: str | None = None
    seconds_per_byte: float = 0
    observations: tuple[Incident | Finding, ...] = ()

    @property
    def has_no_violations(self) -> bool:
        """Whether the build and the probe recorded no violation."""
        return all(
            isinstance(observation, Incident) and observation.incident_kind is IncidentKind.MISSING_FILE
            for observation in self.observations
        )


def normalize_sampling(sampling: Sampling) -> Sampling:
    """Reset the settings that greedy decoding ignores, if `sampling` is greedy."""
    return Sampling(repetition_penalty=sampling.repetition_penalty) if sampling.is_greedy else sampling
