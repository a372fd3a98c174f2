"""The interface through which a run reports progress to its caller."""

from typing import Protocol


class Progress(Protocol):
    def report_stage(self, text: str) -> None: ...

    def update(self, done_count: int, total_count: int, /) -> None: ...
