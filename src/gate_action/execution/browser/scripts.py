"""Assembles the injected scripts, bound to a random BroadcastChannel name for each browser."""

import json
import secrets
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

VIOLATION_ORIGIN = "http://violation.invalid"


@dataclass(frozen=True)
class Scripts:
    tracer: str
    """Runs in the main world of every frame and pop-up."""
    controller: str
    """Runs in their isolated worlds."""

    @classmethod
    def create(cls) -> Self:
        channel = json.dumps(secrets.token_hex(16))
        reporter = _build_script_call("report_violation.js", json.dumps(VIOLATION_ORIGIN))
        hint_reporter = _build_script_call("hints.js", reporter)
        controller = _build_script_call("controller.js", channel, build_reader_source(), hint_reporter)
        return cls(_build_script_call("tracer.js", channel, reporter) + ";", controller + ";")


def build_reader_source() -> str:
    return _build_script_call("reader.js", _build_script_call("visibility.js"))


def _build_script_call(name: str, *arguments: str) -> str:
    """Return JavaScript that calls the function expression in the file `name` with `arguments`."""
    source = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return f"({source})({', '.join(arguments)})"
