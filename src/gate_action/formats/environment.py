"""The browser and the hardware of a session."""

from pydantic import Field

from gate_core.records import Record
from gate_core.user_input import Choice


class BrowserName(Choice):
    CHROME = "chrome"
    FIREFOX = "firefox"


class Hardware(Record):
    os: str
    architecture: str
    cpu: str
    cores: int = Field(ge=1, le=1 << 16)
    memory_bytes: int
