"""Tracks which sessions of a run finished, and which attempts had their observation period interrupted."""

from collections import deque
from datetime import datetime

from gate_action.formats.events import BrowserAttempt, SessionFinished, SessionStarted


class SessionTracker:
    def __init__(self) -> None:
        self.start_events: list[SessionStarted] = []
        self.finished_at: datetime | None = None
        self.unobserved_attempts: dict[str, BrowserAttempt] = {}
        """Attempts whose output may have changed unobserved. Each must be rendered and observed again."""
        self._displayed_attempts: deque[BrowserAttempt] = deque(maxlen=0)
        self._open_shards: set[tuple[int, int] | None] = set()

    @property
    def is_closed(self) -> bool:
        return bool(self.start_events) and not self._open_shards

    def record_start(self, event: SessionStarted) -> None:
        self.start_events.append(event)
        self._open_shards.add(event.shard)
        self.unobserved_attempts |= {attempt.slot: attempt for attempt in self._displayed_attempts}
        # Each page displays one output, and a session has at most `cores` pages.
        self._displayed_attempts = deque(maxlen=event.hardware.cores)

    def record_finish(self, event: SessionFinished) -> None:
        self.finished_at = max(event.at, self.finished_at or event.at)
        self._displayed_attempts.clear()
        if self.start_events and (shard := self.start_events[-1].shard):
            self._open_shards.discard(shard)
        else:
            self._open_shards.clear()  # An unsharded session completes the slots of every shard.

    def record_attempt(self, attempt: BrowserAttempt) -> None:
        self.unobserved_attempts.pop(attempt.slot, None)
        self._displayed_attempts.append(attempt)
