"""Runtime-neutral records of what an engine or a page did with one prompt."""

from dataclasses import dataclass
from enum import StrEnum

from gate_action.formats.events import InstanceState, RenderedOutput
from native_crosscheck.abi import Call


class FinishReason(StrEnum):
    COMPLETED = "completed"
    CONTEXT_OVERFLOW = "context_overflow"
    RUNTIME_ERROR = "runtime_error"


@dataclass(frozen=True, slots=True)
class Generation:
    output: bytes
    finish_reason: FinishReason
    status_code: int | None
    """The runtime's own result code, which must be equal in both engines."""
    error_message: bytes
    requested_token_count: int
    has_ended: bool
    """Whether the runtime signaled the end of the text, or an error."""

    @property
    def is_answer(self) -> bool:
        return self.finish_reason is FinishReason.COMPLETED

    def is_finished(self, token_limit: int | None) -> bool:
        return self.has_ended or (token_limit is not None and self.requested_token_count >= token_limit)


@dataclass(frozen=True)
class PageResponse:
    calls: tuple[Call, ...]
    generator_calls: tuple[Call, ...]
    instance: InstanceState | None
    rendered_output: RenderedOutput | None
    has_mutated: bool


@dataclass(frozen=True)
class ProbeResult:
    marker: str
    """The random text in `prompt`."""
    prompt: str
    response: PageResponse
    model_input: str | None
    """The text that contained `marker` when it reached the runtime, if any did."""
