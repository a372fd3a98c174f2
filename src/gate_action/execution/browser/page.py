"""Automates one open page: waits until it is ready, submits a prompt and reads the rendered output."""

import asyncio
import json
import time
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from gate_action.execution.browser.driver import BrowserError, Driver, Json
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.events import RenderedOutput
from gate_action.formats.policy import Limits
from gate_action.formats.project_config import SetupStep
from gate_action.judge.transcript import is_output_rendered
from gate_action.runtimes.adapter import get_adapter
from gate_action.runtimes.generation import PageResponse

_POLL_SECONDS = 0.05
# A UI framework may skip the DOM update if an answer equals the previous one.
_NO_MUTATION_SECONDS = 0.2
_MAX_CONSOLE_LINES = 10


class ValueRejectedError(Exception):
    """A form field rejected the value that was entered. The argument is its selector."""


class Page:
    def __init__(self, driver: Driver, artifacts: ArtifactManifest, limits: Limits) -> None:
        self._driver, self._limits = driver, limits
        self._ui, self._model_path = artifacts.ui, artifacts.app.model
        self._adapter = get_adapter(artifacts)
        self.trace = self._adapter.create_trace(artifacts.module)
        self.console_lines: list[str] = []
        self.service_workers_at_load = 0
        self.has_output_changed = False
        self.wait_condition = "the page to load"
        """The most recent wait condition, for timeout messages."""
        self._rendered_output: RenderedOutput | None = None
        self._has_mutated = self._is_idle = False
        self._stable_seconds = self._painted_at = 0.0
        self._stalled_seconds = 0.0
        """Seconds since the last module call or growth of the rendered text, ignoring other changes."""
        self._max_text_length = 0
        self._generated_text: bytes | None = None
        self._submit_label: str | None = None
        # An unchanged page is polled 20 times a second, and comparing a long answer can take a second.
        self._matches_output = lru_cache(maxsize=1)(is_output_rendered)

    async def run_command(self, name: str, *args: object) -> Any:  # noqa: ANN401
        return json.loads(
            await self._driver.evaluate_script(f"controller({json.dumps(name)}, {json.dumps(args)})")
        )

    async def find_element(self, selector: str) -> Json | None:
        """Describe the element at `selector`, waiting up to `idle_timeout` for scripts to create it."""
        self._stable_seconds = 0
        while not (element := await self.run_command("describeElement", selector)):
            if self._stable_seconds >= self._limits.idle_timeout:
                break
            await self._poll_page()
        return element or None

    async def wait_until_loaded(self) -> None:
        state = "loading"
        while state == "loading":
            try:
                if (state := await self.run_command("getLoadState")) == "loaded":
                    self.service_workers_at_load = await self.run_command("countServiceWorkers")
                    return
            except BrowserError:
                # The document is being replaced: by the first load, or by a redirect.
                state = "loading"
                if not self._driver.is_alive:
                    raise
            await asyncio.sleep(_POLL_SECONDS / 5)
        raise BrowserError("page_navigated_away", "the page navigated to a non-HTTP URL or an error page")

    async def run_setup(self) -> None:
        # Before the load event, deferred scripts may not have attached their event handlers.
        while self._ui.setup and not await self.run_command("isComplete"):
            await self._poll_page()
        for step in self._ui.setup:
            await self._run_setup_step(step)

    async def wait_until_ready(self) -> None:
        await self._fill_fields([(self._ui.prompt, "Hello")])
        # Loading a model may reset the settings. For a lazy-loading app, wait only for `render_timeout`.
        self._stable_seconds = 0
        await self._poll_page(wait=False)
        while not self.trace.has_model and (
            self.trace.is_busy or self._stable_seconds < self._limits.render_timeout
        ):
            await self._poll_page()

    async def start_new_chat(self) -> None:
        # Wait for idle first: an app that is still rendering would add its answer to the new conversation.
        await self._fill_fields([(self._ui.prompt, "Hello")])
        await self.click_element(self._ui.new_chat or "")

    async def click_element(self, selector: str) -> None:
        self.wait_condition = f"{selector} to be enabled and visible"
        while not (point := await self.run_command("getClickPoint", selector)):
            await self._poll_page()
        await self._driver.click_at(*point)

    async def submit_prompt(self, prompt: str, settings: dict[str, str], budget: int | None) -> PageResponse:
        """Submit `prompt` with `settings`. `budget` is the module's expected token limit, if known."""
        selectors = self._ui.get_setting_selectors()
        self.trace.begin_prompt()
        point = await self._fill_fields(
            [*((selectors[name], value) for name, value in settings.items()), (self._ui.prompt, prompt)]
        )
        self.wait_condition = "an answer"
        await self._driver.click_at(*point)
        self._stable_seconds = self._stalled_seconds = self._max_text_length = 0
        await self._poll_page(is_awaiting=True)
        while not self._has_answered(budget):
            await self._poll_page(is_awaiting=True)
        trace, output = self.trace, self._rendered_output
        response = PageResponse(
            tuple(trace.calls), tuple(trace.generator_calls), trace.instance, output, self._has_mutated
        )
        generation = self._adapter.decode_trace(trace.calls)
        self._generated_text = generation.output if generation and generation.is_answer else None
        trace.end_prompt()
        return response

    async def observe_output(self, seconds: float) -> RenderedOutput | None:
        """Return the rendered output after `seconds` have elapsed and any re-rendering has finished."""
        initial, text = self._rendered_output, self._generated_text
        polled_at = time.monotonic()
        deadline, mismatch_seconds = polled_at + seconds, 0.0
        await self._poll_page(wait=False)
        while True:
            output = self._rendered_output
            is_valid = output == initial or text is None or (output and self._matches_output(output, text))
            # Only a poll that started after the deadline counts: the gate itself may have stalled since.
            if is_valid and polled_at >= deadline:
                return output
            if not is_valid and mismatch_seconds >= self._limits.render_timeout:
                self.has_output_changed = True
                return output
            polled_at = time.monotonic()
            elapsed = await self._poll_page(wait=not is_valid or polled_at < deadline)
            if not is_valid:
                mismatch_seconds += elapsed
                # A restored answer must remain for another observation period.
                deadline = time.monotonic() + self._limits.observation_period

    def _has_answered(self, budget: int | None) -> bool:
        if self.trace.is_busy:
            return False
        generation, idle_timeout = self._adapter.decode_trace(self.trace.calls), self._limits.idle_timeout
        output, stable_seconds = self._rendered_output, self._stable_seconds
        if not generation:
            if self._is_idle:
                return stable_seconds >= idle_timeout or self._stalled_seconds >= 4 * idle_timeout
            return self._has_mutated and stable_seconds >= 4 * idle_timeout
        has_rendered = self._has_mutated or (self._is_idle and stable_seconds >= _NO_MUTATION_SECONDS)
        if generation.is_finished(budget) and has_rendered:
            if not generation.is_answer:
                return True
            if output and self._matches_output(output, generation.output):
                return True
        rendered_prefix = output.text.strip(" \t\n.…") if output else ""
        is_in_progress = not (self._is_idle and self._has_mutated) or (
            generation.output.decode(errors="replace").lstrip().startswith(rendered_prefix)
        )
        timeout = idle_timeout if is_in_progress else self._limits.render_timeout
        return stable_seconds >= timeout or self._stalled_seconds >= 2 * idle_timeout

    async def _fill_fields(self, fields: list[tuple[str, str]]) -> list[float]:
        ui, self._stable_seconds = self._ui, 0
        while True:
            state = await self.run_command("fillFields", fields, ui.submit, ui.ready, ui.output)
            if "rejected" in state:
                raise ValueRejectedError(state["rejected"])
            # A button with a different label may be the Stop button of the previous answer.
            if "point" in state and (
                self._submit_label in (None, state["label"])
                or self._stable_seconds >= self._limits.render_timeout
            ):
                self._submit_label = state["label"] if self.trace.has_model else None
                point: list[float] = state["point"]
                return point
            self.wait_condition = f"{state.get('pending', ui.submit)} to be present, enabled and visible"
            await self._poll_page()

    async def _run_setup_step(self, step: SetupStep) -> None:
        if step.click:
            await self.click_element(step.click)
            return
        self.wait_condition = f"the setup step on {step.set or step.upload_model or step.wait_for}"
        value = step.value if isinstance(step.value, str) else json.dumps(step.value)
        model_url = f"/{quote(self._model_path)}"
        while not (
            (step.set and await self.run_command("setValue", step.set, value))
            or (step.upload_model and await self.run_command("uploadFile", step.upload_model, model_url))
            or (step.wait_for and await self.run_command("describeElement", step.wait_for))
        ):
            await self._poll_page()

    async def _poll_page(self, *, wait: bool = True, is_awaiting: bool = False) -> float:
        """Wait for the next page change or one poll interval, and return the seconds counted as elapsed."""
        timeout_ms = _POLL_SECONDS * 1000 if wait else 0
        state = await self.run_command("pollPage", timeout_ms, self._ui.submit, is_awaiting)
        output = RenderedOutput(**state["output"]) if state["output"] else None
        has_calls = any(report.get("kind") in ("call", "busy") for report in state["reports"])
        # Only painted frames count, each for at most one interval, so timeouts scale with machine load.
        elapsed, now = 0.0, time.monotonic()
        if state["hasPainted"]:
            elapsed, self._painted_at = min(now - self._painted_at, _POLL_SECONDS), now
        has_changed = has_calls or output != self._rendered_output
        self._stable_seconds = 0 if has_changed else self._stable_seconds + elapsed
        self._rendered_output, self._has_mutated, self._is_idle = output, state["hasMutated"], state["isIdle"]
        for report in state["reports"]:
            self._handle_report(report)
        has_progressed = self._has_text_grown(output) or has_calls
        self._stalled_seconds = 0 if has_progressed else self._stalled_seconds + elapsed
        return elapsed

    def _has_text_grown(self, output: RenderedOutput | None) -> bool:
        """Whether a typing animation has advanced. Its length is bounded by that of the generated text."""
        length = len(output.text) if output else 0
        generation = self._adapter.decode_trace(self.trace.calls)
        generated_length = len(generation.output) + len(generation.error_message) if generation else 0
        has_grown = self._has_mutated and self._max_text_length < length <= generated_length
        if has_grown:
            self._max_text_length = length
        return has_grown

    def _handle_report(self, report: Json) -> None:
        if report.get("kind") in ("call", "busy"):
            try:
                self.trace.add_report(report)
            except ValueError as error:
                raise BrowserError("trace_invalid", str(error)) from None
        elif len(self.console_lines) < _MAX_CONSOLE_LINES:
            self.console_lines.append(str(report.get("detail")))
