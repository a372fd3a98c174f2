"""Appends to the runner's GITHUB_OUTPUT and GITHUB_STEP_SUMMARY files."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path


def set_outputs(values: Mapping[str, str]) -> None:
    text = "".join(_format_output(name, value) for name, value in values.items())
    _append_to_runner_file("GITHUB_OUTPUT", os.fsencode(text))


def add_summary(markdown: bytes) -> None:
    _append_to_runner_file("GITHUB_STEP_SUMMARY", markdown + b"\n")


def _format_output(name: str, value: str) -> str:
    if value.isprintable():
        return f"{name}={value}\n"
    # A random delimiter prevents `value` from closing its block and setting another output.
    delimiter = secrets.token_hex(16)
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"


def _append_to_runner_file(variable: str, data: bytes) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as file:
            file.write(data)
