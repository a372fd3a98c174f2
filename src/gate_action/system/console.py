"""Writes messages and progress to stderr, escaping control characters and workflow commands."""

import sys
import time

from gate_core.escaping import escape_nonprinting

_BAR_WIDTH = 30
_LOG_INTERVAL_SECONDS = 10


def sanitize_text(text: str) -> str:
    return "\n".join(_escape_workflow_command(line) for line in escape_nonprinting(text).split("\n"))


def _escape_workflow_command(line: str) -> str:
    """Break up `##[` and a leading `::`, which a GitHub runner would parse as a command."""
    line = line.replace("##[", "## [")
    return line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line


def print_message(text: str) -> None:
    sys.stderr.write(sanitize_text(text) + "\n")


class TerminalProgress:
    """Draws a progress bar on a TTY, and otherwise logs a line every `_LOG_INTERVAL_SECONDS`."""

    def __init__(self) -> None:
        self._done_count = -1
        self._logged_at = time.monotonic()

    def report_stage(self, text: str) -> None:
        print_message(text)

    def update(self, done_count: int, total_count: int) -> None:
        if done_count == self._done_count:
            return
        self._done_count = done_count
        if sys.stderr.isatty():
            filled_width = _BAR_WIDTH * done_count // max(total_count, 1)
            bar = (
                f"{'━' * filled_width:·<{_BAR_WIDTH}} {done_count}/{total_count}\r"
                if done_count < total_count
                else ""
            )
            sys.stderr.write("\x1b[K" + bar)
            sys.stderr.flush()
        elif time.monotonic() - self._logged_at >= _LOG_INTERVAL_SECONDS:
            self._logged_at = time.monotonic()
            print_message(f"{done_count} of {total_count} cases done")
