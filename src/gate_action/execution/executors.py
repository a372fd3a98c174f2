"""Runs one attempt in one engine. An engine restarts after an error, and between a holdout and a public case."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from gate_action.execution.browser.driver import BrowserError
from gate_action.execution.browser.page import Page, ValueRejectedError
from gate_action.execution.engines import EngineSet
from gate_action.execution.workers.messages import AnswerSample, CheckAnswer
from gate_action.execution.workers.worker import WorkerError
from gate_action.formats.events import (
    Attempt,
    BrowserAttempt,
    Engine,
    Event,
    FailedAttempt,
    Failure,
    LateChange,
    RenderedOutput,
    ServiceWorkerCount,
    WasmtimeAttempt,
    WeightsCheckAttempt,
)
from gate_action.formats.profile import BYTES_PER_TOKEN, HistoryMode
from gate_action.formats.slots import Plan, Slot
from gate_action.judge.generation_checks import get_answer
from gate_action.judge.pending_slot import PendingSlot
from gate_action.runtimes.adapter import get_adapter
from native_crosscheck.decoding import WeightsCheckResult

# An unbounded transcript would make each case slower than the last.
CASES_PER_PAGE = 250


class Executor(ABC):
    engine: Engine

    def __init__(self, engines: EngineSet, plan: Plan, record_event: Callable[[Event], None]) -> None:
        self._engines, self._plan, self._record_event = engines, plan, record_event
        self._limits = plan.manifest.policy.limits
        self._started_at = 0.0

    async def run_attempt(self, pending_slot: PendingSlot, retry_count: int) -> Attempt:
        slot, failure = pending_slot.slot, Failure.CRASH
        try:
            await self._prepare_engine(slot)
            # Only a timeout after this point can be attributed to the model.
            failure, self._started_at = Failure.TIMEOUT, time.monotonic()
            seconds = min(self._compute_timeout(slot) * 2**retry_count, self._limits.longest_case_seconds)
            async with asyncio.timeout(seconds):
                return await self._run_slot(pending_slot)
        except ValueRejectedError as error:
            failure, detail = Failure.REFUSED, f"{error} rejected its value"
        except TimeoutError:
            detail = f"timed out after {seconds:.0f} s" if failure is Failure.TIMEOUT else "startup timed out"
        except (BrowserError, WorkerError) as error:
            failure, detail = Failure.CRASH, str(error)
        private = slot.pool.is_holdout or self._has_seen_holdout
        if failure is not Failure.REFUSED:
            await self._close_engine()
        return FailedAttempt(
            slot=slot.id, engine=self.engine, failure=failure, detail=detail, private=private
        )

    def _compute_timeout(self, slot: Slot) -> float:
        request = self._plan.build_request(slot)
        size = len(request.prompt) + BYTES_PER_TOKEN * request.max_tokens
        return (
            self._limits.case_seconds
            + self._limits.slowdown * self._plan.manifest.probe.seconds_per_byte * size
        )

    @property
    def _elapsed_ms(self) -> int:
        return round((time.monotonic() - self._started_at) * 1000)

    @property
    def _has_seen_holdout(self) -> bool:
        return False

    @abstractmethod
    async def _prepare_engine(self, slot: Slot) -> None: ...

    @abstractmethod
    async def _run_slot(self, pending_slot: PendingSlot) -> Attempt: ...

    @abstractmethod
    async def _close_engine(self) -> None: ...


class BrowserExecutor(Executor):
    engine = Engine.BROWSER

    def __init__(self, engines: EngineSet, plan: Plan, record_event: Callable[[Event], None]) -> None:
        super().__init__(engines, plan, record_event)
        self._browser_session = engines.browser_session
        self._browser_session.on_incident = record_event
        for incident in engines.drain_incidents():
            record_event(incident)
        self._page: Page | None = self._browser_session.page
        self._last_output: tuple[str, RenderedOutput | None, float] | None = None
        self._remaining_cases = 0 if plan.profile.history is HistoryMode.FRESH_PAGE else CASES_PER_PAGE

    @property
    def _has_seen_holdout(self) -> bool:
        return self._browser_session.has_seen_holdout

    async def unload_page(self, observation_period: float) -> None:
        """Check the last answer for a late change, count service workers, and unload the page."""
        if self._page is None:
            return
        async with asyncio.timeout(self._limits.ready_seconds):
            await self._check_late_change(observation_period)
            after = await self._page.run_command("countServiceWorkers")
            self._record_event(ServiceWorkerCount(before=self._page.service_workers_at_load, after=after))
            await self._browser_session.unload_page()
        self._page = None

    async def _check_late_change(self, observation_period: float) -> None:
        if self._page and self._last_output:
            slot, expected, shown_at = self._last_output
            actual = await self._page.observe_output(shown_at + observation_period - time.monotonic())
            self._last_output = None
            if actual != expected:
                self._record_event(
                    LateChange(slot=slot, rendered_output=actual, private=self._has_seen_holdout)
                )

    async def _prepare_engine(self, slot: Slot) -> None:
        if self._has_seen_holdout and not slot.pool.is_holdout:
            await self.unload_page(self._limits.observation_period)
            await self._close_engine()
        elif self._remaining_cases <= 0:
            await self.unload_page(0)
        async with asyncio.timeout(self._limits.ready_seconds):
            await self._check_late_change(0)
            if self._page is None:
                self._page = await self._browser_session.open_page(self._engines.site, self._plan.artifacts)
                await self._page.run_setup()
                await self._page.wait_until_ready()
                self._remaining_cases = (
                    1 if self._plan.profile.history is HistoryMode.FRESH_PAGE else CASES_PER_PAGE
                )
            elif self._plan.profile.history is HistoryMode.NEW_CHAT:
                await self._page.start_new_chat()

    async def _run_slot(self, pending_slot: PendingSlot) -> Attempt:
        assert self._page
        slot, profile = pending_slot.slot, self._plan.profile
        token_limit = self._plan.build_request(slot).max_tokens
        self._browser_session.has_seen_holdout = slot.pool.is_holdout
        self._remaining_cases -= 1
        response = await self._page.submit_prompt(
            profile.format_prompt(slot.plaintext_case),
            profile.get_control_values(token_limit, slot.sample),
            token_limit,
        )
        if not response.calls and not response.has_mutated and profile.was_traced:
            raise BrowserError("submit_unresponsive", "the page did not respond to a click on [ui] submit")
        adapter = get_adapter(self._plan.artifacts)
        generation = adapter.decode_trace(response.calls)
        if adapter.find_trap(response.calls):
            self._remaining_cases = 0
        elif generation:
            self._last_output = (slot.id, response.rendered_output, time.monotonic())
        # A page may report a failure in another element, and keep showing the previous answer.
        is_stale = generation and not generation.is_answer and not response.has_mutated
        return BrowserAttempt(
            slot=slot.id,
            calls=response.calls,
            instance=response.instance,
            rendered_output=None if is_stale else response.rendered_output,
            milliseconds=self._elapsed_ms,
            private=slot.pool.is_holdout,
        )

    async def _close_engine(self) -> None:
        self._page = self._last_output = None
        with suppress(BrowserError):
            await self._browser_session.close()


class WasmtimeExecutor(Executor):
    engine = Engine.WASMTIME

    async def _prepare_engine(self, slot: Slot) -> None:
        worker = self._engines.replay.worker
        if worker.has_seen_holdout and not slot.pool.is_holdout:
            await self._close_engine()
        await self._engines.replay.load_artifacts(self._plan.artifacts, self._plan.profile.startup)
        worker.has_seen_holdout = slot.pool.is_holdout

    async def _run_slot(self, pending_slot: PendingSlot) -> Attempt:
        slot = pending_slot.slot
        reply = await self._engines.replay.generate_answer(self._plan.build_request(slot))
        return WasmtimeAttempt(
            slot=slot.id, **dict(reply), milliseconds=self._elapsed_ms, private=slot.pool.is_holdout
        )

    async def _close_engine(self) -> None:
        await self._engines.replay.worker.close()


class WeightsCheckExecutor(Executor):
    engine = Engine.WEIGHTS_CHECK

    async def _prepare_engine(self, slot: Slot) -> None:  # noqa: ARG002
        if not self._engines.weights_checker.setup_message:
            await self._engines.load_model(self._plan.artifacts.app, self._plan.artifacts.files)

    async def _run_slot(self, pending_slot: PendingSlot) -> Attempt:
        output = get_answer(self._plan, pending_slot.wasmtime)
        assert output is not None, "the weights check needs a replayed answer"
        slot, profile, request = (
            pending_slot.slot,
            self._plan.profile,
            self._plan.build_request(pending_slot.slot),
        )
        sample = AnswerSample(
            prompt=request.prompt,
            output=output,
            sampling=profile.get_sampling(slot.sample),
            max_tokens=request.max_tokens,
        )
        result = await self._engines.weights_checker.send_request(
            CheckAnswer(sample=sample, pairings=profile.pairings), WeightsCheckResult
        )
        return WeightsCheckAttempt(
            slot=slot.id,
            weights_check_result=result,
            milliseconds=self._elapsed_ms,
            private=slot.pool.is_holdout,
        )

    async def _close_engine(self) -> None:
        await self._engines.weights_checker.close()
