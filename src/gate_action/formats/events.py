"""Journal event types. They record observations; only `judge` interprets them."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from gate_action.formats.digests import Sha256
from gate_action.formats.environment import BrowserName, Hardware
from gate_action.formats.review_statements import SignedReview
from gate_action.formats.violations import Code
from gate_core.records import Bytes, Record
from native_crosscheck.abi import Call
from native_crosscheck.decoding import Sampling, WeightsCheckResult


class Engine(StrEnum):
    BROWSER = "browser"
    WASMTIME = "wasmtime"
    WEIGHTS_CHECK = "witness"


class BrowserInfo(Record):
    name: BrowserName
    version: str
    protocol: str
    origin: str
    connect_src: str
    worker_src: str


class SessionStarted(Record):
    """Starts each session of a run: initial, resumed or sharded."""

    kind: Literal["started"] = "started"
    at: AwareDatetime
    manifest_sha256: Sha256
    hardware: Hardware
    browser: BrowserInfo
    shard: tuple[int, int] | None = None


class SessionFinished(Record):
    """Ends a session, after the last page's observation period."""

    kind: Literal["finished"] = "finished"
    at: AwareDatetime


class AttemptDispatched(Record):
    """Written before an attempt starts, so that an attempt with a lost outcome is still recorded."""

    kind: Literal["dispatched"] = "dispatched"
    slot: str
    engine: Engine


class RenderedOutput(Record):
    """The rendered state of the output element."""

    text: str
    concealed: str | None = None
    """How the text is hidden or altered on screen, if it is."""
    marked_as_error: bool = False


class InstanceState(Record):
    """The module, model and sampling settings of the generating instance. None means not traced."""

    module_sha256: Sha256 | None = None
    model_sha256: Sha256 | None = None
    sampling: Sampling = Sampling()


class Observation(Record):
    """An observed event. It is private if its engine had received a holdout prompt."""

    private: bool = False


class BrowserAttempt(Observation):
    kind: Literal["browser"] = "browser"
    slot: str
    calls: tuple[Call, ...]
    instance: InstanceState | None
    rendered_output: RenderedOutput | None = Field(alias="reading")
    milliseconds: int


class WasmtimeAttempt(Observation):
    kind: Literal["wasmtime"] = "wasmtime"
    slot: str
    calls: tuple[Call, ...]
    diagnostics: Bytes
    cut_character: bool = False
    """The text was invalid UTF-8 only because the token limit truncated a multi-byte character."""
    milliseconds: int


class WeightsCheckAttempt(Observation):
    kind: Literal["witness"] = "witness"
    slot: str
    weights_check_result: WeightsCheckResult = Field(alias="testimony")
    milliseconds: int


class Failure(StrEnum):
    TIMEOUT = "timeout"
    REFUSED = "refused"
    """The page rejected the prompt."""
    CRASH = "crash"
    """An error in the gate or the host, never attributed to the model."""


class FailedAttempt(Observation):
    kind: Literal["failed"] = "failed"
    slot: str
    engine: Engine
    failure: Failure
    detail: str


class LateChange(Observation):
    """The page changed an answer after showing it."""

    kind: Literal["late_change"] = "late_change"
    slot: str
    rendered_output: RenderedOutput | None = Field(alias="reading")


class IncidentKind(StrEnum):
    REMOTE_REQUEST = "remote_request"
    WORKER = "worker"
    SERVICE_WORKER = "service_worker"
    CHANGED_FILE = "changed_file"
    MISSING_FILE = "missing_file"


class Incident(Observation):
    """A request, worker or file event of the page, separate from its output."""

    kind: Literal["incident"] = "incident"
    incident_kind: IncidentKind = Field(alias="conduct")
    detail: str


class Finding(Observation):
    """A finding of artifact validation or of the static scan."""

    kind: Literal["finding"] = "finding"
    code: Code
    detail: str


class ServiceWorkerCount(Record):
    kind: Literal["service_workers"] = "service_workers"
    before: int
    after: int


class Screenshot(Observation):
    kind: Literal["screenshot"] = "screenshot"
    png_base64: str


class EncryptedEvent(Record):
    """The stored, encrypted form of a private event."""

    kind: Literal["locked"] = "locked"
    event_kind: str = Field(alias="of")
    slot: str | None
    ciphertext: str = Field(alias="box")


Attempt = BrowserAttempt | WasmtimeAttempt | WeightsCheckAttempt | FailedAttempt
Event = Annotated[
    SessionStarted
    | SessionFinished
    | AttemptDispatched
    | Attempt
    | LateChange
    | Incident
    | Finding
    | ServiceWorkerCount
    | Screenshot
    | SignedReview
    | EncryptedEvent,
    Field(discriminator="kind"),
]
