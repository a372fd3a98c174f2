"""Dispatches slots to the engines until the judge has no pending attempts. The journal's only writer."""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from datetime import UTC, datetime

from gate_action.execution.browser.driver import BrowserError
from gate_action.execution.engines import EngineSet
from gate_action.execution.executors import BrowserExecutor, Executor, WasmtimeExecutor, WeightsCheckExecutor
from gate_action.formats.environment import Hardware
from gate_action.formats.events import (
    AttemptDispatched,
    Engine,
    Event,
    Screenshot,
    SessionFinished,
    SessionStarted,
)
from gate_action.judge.judge import Judge
from gate_action.storage.journal import Journal
from gate_action.system.concurrency import open_task_group
from gate_action.system.progress import Progress

# Limits how many slots one engine may be ahead of the others, which bounds memory use.
MAX_OPEN_SLOTS = 64
# Stop once this many slots have exhausted their retries: the host is failing, so more attempts would too.
MAX_ABANDONED_SLOTS = 3


class Coordinator:
    def __init__(
        self, judge: Judge, journal: Journal, engine_sets: Sequence[EngineSet], progress: Progress
    ) -> None:
        self._judge, self._journal, self._progress = judge, journal, progress
        self._engine_sets = engine_sets
        self._plan = judge.plan
        self._queues: dict[Engine, deque[str]] = {engine: deque() for engine in Engine}
        self._browser_executors: list[BrowserExecutor] = []
        self._idle_executors: list[Executor] = []
        self._in_flight: dict[str, set[Engine]] = {}
        self._attempt_counts: Counter[tuple[str, Engine]] = Counter()
        self._pending_slots: list[str] = []
        self._total_count = self._done_count = self._abandoned_count = 0
        self._stop_event, self._change_event = asyncio.Event(), asyncio.Event()
        self._write_error: OSError | None = None

    def record_event(self, event: Event) -> None:
        # The server reports incidents from tasks whose exceptions are not propagated. After a failed
        # write, reject all later events, so that the journal has no gaps.
        if self._write_error:
            raise self._write_error
        try:
            self._journal.append(event)
        except OSError as error:
            self._write_error = error
            self._stop_event.set()
            raise
        self._judge.add_event(event)
        if self._judge.violations:
            self._stop_event.set()

    async def run_slots(
        self,
        slots: Sequence[str],
        initial_events: Sequence[Event],
        hardware: Hardware,
        shard: tuple[int, int] | None,
    ) -> None:
        """Start a session, record `initial_events` (the static check results), then execute `slots`."""
        browser = await self._engine_sets[0].browser_session.get_browser_info()
        self.record_event(
            SessionStarted(
                at=datetime.now(UTC),
                manifest_sha256=self._plan.manifest_sha256,
                hardware=hardware,
                browser=browser,
                shard=shard,
            )
        )
        for event in initial_events:
            self.record_event(event)
        self._pending_slots = [slot for slot in reversed(slots) if self._judge.get_pending_engines(slot)]
        self._total_count, self._done_count = len(slots), len(slots) - len(self._pending_slots)
        self._browser_executors = [
            BrowserExecutor(engine_set, self._plan, self.record_event) for engine_set in self._engine_sets
        ]
        worker_executors = (
            executor_class(engine_set, self._plan, self.record_event)
            for engine_set in self._engine_sets
            for executor_class in (WasmtimeExecutor, WeightsCheckExecutor)
        )
        self._idle_executors = [*self._browser_executors, *worker_executors]
        if not self._judge.violations:
            await self._run_dispatchers(max(hardware.cores, 2 * len(self._engine_sets)))

    async def finish_session(self) -> None:
        is_observation_complete = not self._judge.violations and all(
            await asyncio.gather(*map(self._unload_page, self._browser_executors))
        )
        if self._judge.violations:
            await self._record_screenshots()
        if is_observation_complete or self._judge.violations:
            self.record_event(SessionFinished(at=datetime.now(UTC)))
        for engine_set in self._engine_sets:
            engine_set.browser_session.on_incident = lambda _: None

    async def _run_dispatchers(self, concurrency: int) -> None:
        self._schedule_slots()
        async with open_task_group() as group:
            tasks = [group.create_task(self._dispatch_slots()) for _ in self._idle_executors[:concurrency]]
            await self._stop_event.wait()
            for task in tasks:
                task.cancel()

    async def _dispatch_slots(self) -> None:
        while not self._stop_event.is_set():
            ready_executors = [executor for executor in self._idle_executors if self._queues[executor.engine]]
            if ready_executors:
                executor = min(ready_executors, key=lambda executor: self._get_priority(executor.engine))
                self._idle_executors.remove(executor)
                await self._execute_slot(executor, self._queues[executor.engine].popleft())
                self._idle_executors.append(executor)
                self._change_event.set()
            else:
                self._change_event.clear()
                await self._change_event.wait()

    def _get_priority(self, engine: Engine) -> int:
        """Rank `engine` (0 is first) so that all three finish together: weights checks delay the faster one."""
        if engine is Engine.WEIGHTS_CHECK:
            return 1
        min_queue_length = min(len(self._queues[other]) for other in (Engine.BROWSER, Engine.WASMTIME))
        return 0 if len(self._queues[engine]) > min_queue_length else 2

    async def _execute_slot(self, executor: Executor, slot: str) -> None:
        if executor.engine in self._judge.get_pending_engines(slot):
            self.record_event(AttemptDispatched(slot=slot, engine=executor.engine))
            attempt = await executor.run_attempt(
                self._judge.get_pending_slot(slot), self._attempt_counts[slot, executor.engine]
            )
            self._attempt_counts[slot, executor.engine] += 1
            self.record_event(attempt)
        self._in_flight[slot].remove(executor.engine)
        self._route_slot(slot)
        self._schedule_slots()

    def _schedule_slots(self) -> None:
        while self._pending_slots and len(self._in_flight) < MAX_OPEN_SLOTS:
            slot = self._pending_slots.pop()
            self._in_flight[slot] = set()
            self._route_slot(slot)
        self._progress.update(self._done_count, self._total_count)
        if not self._in_flight or self._abandoned_count >= MAX_ABANDONED_SLOTS:
            self._stop_event.set()

    def _route_slot(self, slot: str) -> None:
        pending_engines, in_flight = self._judge.get_pending_engines(slot), self._in_flight[slot]
        for engine in pending_engines - in_flight:
            if self._attempt_counts[slot, engine] <= self._plan.manifest.policy.limits.retries:
                in_flight.add(engine)
                self._queues[engine].append(slot)
        if not in_flight:
            del self._in_flight[slot]
            for engine in Engine:
                del self._attempt_counts[slot, engine]
            self._done_count += not pending_engines
            self._abandoned_count += bool(pending_engines)

    async def _unload_page(self, executor: BrowserExecutor) -> bool:
        """Return False if unloading fails: a late output change may be missed, so the session stays open."""
        try:
            await executor.unload_page(self._plan.manifest.policy.limits.observation_period)
        except BrowserError, TimeoutError:
            return False
        return True

    async def _record_screenshots(self) -> None:
        for engine_set in self._engine_sets:
            if screenshot := await engine_set.browser_session.take_screenshot():
                self.record_event(
                    Screenshot(png_base64=screenshot, private=engine_set.browser_session.has_seen_holdout)
                )
