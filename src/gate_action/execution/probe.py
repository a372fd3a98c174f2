"""Sends two prompts of random text to the page, to infer its profile before any case is known."""

import asyncio
import secrets
import time
from dataclasses import dataclass

from gate_action.execution.browser.driver import BrowserError, Json
from gate_action.execution.browser.page import Page, ValueRejectedError
from gate_action.execution.engines import EngineSet
from gate_action.execution.workers.messages import AnswerSample, FitPairings, PairingsReply
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.events import IncidentKind
from gate_action.formats.profile import BYTES_PER_TOKEN, HistoryMode, Probe, Profile, TokenRange
from gate_action.formats.project_config import UiConfig
from gate_action.runtimes.adapter import get_adapter
from gate_action.runtimes.generation import ProbeResult
from gate_action.system.progress import Progress
from gate_core.errors import GateError, SubjectError, UsageError
from native_crosscheck.abi import (
    convert_to_wasm_value,
)
from native_crosscheck.decoding import Sampling

_TOKEN_LIMITS = (6, 9)


async def probe_app(engines: EngineSet, artifacts: ArtifactManifest, progress: Progress) -> Probe:
    """Return a profile even after a violation, so that the run is sealed and judged."""
    progress.report_stage("Probing the page")
    prober = _Prober(engines, artifacts)
    try:
        profile = await prober.infer_profile()
    except GateError:
        # An observed violation is kept however the probe ended, or a page could erase it with a crash.
        if all(incident.incident_kind is IncidentKind.MISSING_FILE for incident in engines.incidents):
            raise
        profile = Profile(startup=get_adapter(artifacts).build_default_startup(artifacts))
    return Probe(
        profile=profile,
        decoder=engines.policy.decoder,
        seconds_per_byte=prober.seconds_per_byte,
        observations=engines.drain_incidents(),
    )


def _build_selector_error(key: str, selector: str) -> GateError:
    return SubjectError(
        "selector_invalid",
        f"[ui] {key.replace('_', '-')} is {selector}, which is not a valid selector; correct it",
    )


@dataclass
class _Prober:
    engines: EngineSet
    artifacts: ArtifactManifest
    seconds_per_byte: float = 0

    async def infer_profile(self) -> Profile:
        try:
            profile, results = await self._send_probe_prompts()
        except TimeoutError:
            message = f"the page never became ready: timed out waiting for {self._wait_condition}"
            remedy = "fix the app, or raise [limits] ready-seconds in the policy"
            raise UsageError("probe_timeout", self._add_diagnostics(f"{message}; {remedy}")) from None
        except BrowserError as error:
            message = self._add_diagnostics(f"the page could not be probed: {error}")
            if error.is_crash:
                raise error.with_message(f"{message}\nCheck free memory, then run again.") from None
            # The page is the likely cause, but the machine can also fail a load or a command.
            raise UsageError("probe_failed", message) from None
        except ValueRejectedError as error:
            raise SubjectError(
                "control_value_rejected",
                f"the control {error} rejects the value that the gate enters; "
                "choose settings that it offers under [decoder] in the policy, or correct [ui]",
            ) from None
        profile = get_adapter(self.artifacts).infer_profile(
            profile, results, self.artifacts, self._read_model
        )
        if not self.engines.policy.decoding_rules.is_allowed(profile.sampling):
            raise SubjectError(
                "repetition_penalty_undeclared",
                "the app applies a repetition penalty; "
                "declare it with allow-repetition-penalty = true under [decoding-rules] in the policy",
            )
        return await self._fit_pairings(profile, results)

    def _read_model(self, offset: int, size: int) -> bytes:
        with (self.engines.site / self.artifacts.app.model).open("rb") as model:
            model.seek(offset)
            return model.read(size)

    async def _send_probe_prompts(self) -> tuple[Profile, list[ProbeResult]]:
        page = await self._open_page()
        controls = await self._read_controls(page)
        first = await self._send_prompt(page, controls, _TOKEN_LIMITS[0])
        if not first.response.calls and not first.response.has_mutated:
            raise UsageError(
                "submit_unresponsive",
                self._add_diagnostics(f"clicking {self._ui.submit} had no effect; correct [ui] submit"),
            )
        if first.response.rendered_output is None:
            raise UsageError(
                "output_selector_unmatched",
                f"[ui] output is {self._ui.output}, which matches nothing on the page; correct it",
            )
        if first.model_input is None:
            return controls, [first]
        history = HistoryMode.NEW_CHAT if self._ui.new_chat else HistoryMode.NOT_KEPT
        second = await self._send_prompt(
            page, controls.model_copy(update={"history": history}), _TOKEN_LIMITS[1]
        )
        if first.marker in (second.model_input or ""):
            history, page = HistoryMode.FRESH_PAGE, await self._open_page()
            second = await self._send_prompt(page, controls, _TOKEN_LIMITS[1])
        return controls.model_copy(update={"history": history}), [first, second]

    async def _open_page(self) -> Page:
        async with asyncio.timeout(self.engines.policy.limits.ready_seconds):
            page = await self.engines.browser_session.open_page(self.engines.site, self.artifacts)
            await self._validate_selectors(page)
            await page.run_setup()
            for key in ("prompt", "submit"):
                await self._require_element(page, key)
            await page.wait_until_ready()
        return page

    async def _validate_selectors(self, page: Page) -> None:
        """Check the syntax alone, since an element may not exist yet."""
        selectors = {key: value for key, value in self._ui if isinstance(value, str)}
        for index, step in enumerate(self._ui.setup):
            selectors[f"setup.{index}"] = step.click or step.set or step.upload_model or step.wait_for or ""
        for key, selector in selectors.items():
            if (await page.run_command("describeElement", selector) or {}).get("tag") == "invalid selector":
                raise _build_selector_error(key, selector)

    async def _require_element(self, page: Page, key: str) -> Json:
        selector = getattr(self._ui, key)
        element = await page.find_element(selector)
        setting = f"[ui] {key.replace('_', '-')} is {selector}"
        if element is None:
            # This rests on a timeout: on a faster machine a script might have added the element.
            raise UsageError(
                "selector_unmatched",
                self._add_diagnostics(f"{setting}, which matches nothing on the page; correct it"),
            )
        if element["tag"] == "invalid selector":
            raise _build_selector_error(key, selector)  # The part after `>>>` is parsed once its host exists.
        return element

    async def _read_controls(self, page: Page) -> Profile:
        for key in sorted(self._ui.model_fields_set & {*self._ui.get_setting_selectors(), "new_chat"}):
            await self._require_element(page, key)
        elements = {
            name: await page.run_command("describeElement", selector)
            for name, selector in self._ui.get_setting_selectors().items()
        }
        limits = elements["max_tokens"] or {}
        bounds = {"minimum": limits.get("min"), "maximum": limits.get("max"), "step": limits.get("step")}
        decoder = self.engines.policy.decoder
        return Profile(
            controls=tuple(name for name, element in elements.items() if element),
            single_line=(await self._require_element(page, "prompt"))["tag"] == "input",
            tokens=TokenRange(**{name: int(bound) for name, bound in bounds.items() if bound and bound >= 1}),
            sampling=Sampling(
                temperature=convert_to_wasm_value(decoder.temperature, "f32"),
                top_k=decoder.top_k,
                top_p=convert_to_wasm_value(decoder.top_p, "f32"),
                seed=decoder.seed,
            ),
        )

    async def _send_prompt(self, page: Page, controls: Profile, token_budget: int) -> ProbeResult:
        marker, limit = secrets.token_hex(4), controls.tokens.clamp_limit(token_budget)
        prompt = (
            f'Say {marker} & "Zoë"{" " if controls.single_line else "\n"}in  <{secrets.token_hex(2)}> Words.'
        )
        async with asyncio.timeout(self.engines.policy.limits.ready_seconds):
            if controls.history is HistoryMode.NEW_CHAT:
                await page.start_new_chat()
            started_at = time.monotonic()
            response = await page.submit_prompt(
                prompt,
                controls.get_control_values(limit),
                limit if "max_tokens" in controls.controls else None,
            )
        result = ProbeResult(
            marker, prompt, response, get_adapter(self.artifacts).find_model_input(marker, response.calls)
        )
        size = len(result.model_input or prompt) + BYTES_PER_TOKEN * token_budget
        self.seconds_per_byte = max(self.seconds_per_byte, round((time.monotonic() - started_at) / size, 6))
        return result

    async def _fit_pairings(self, profile: Profile, results: list[ProbeResult]) -> Profile:
        samples = tuple(
            AnswerSample(
                prompt=result.model_input.encode(),
                output=generation.output,
                sampling=result.response.instance.sampling,
                max_tokens=generation.requested_token_count,
            )
            for result in results
            if result.model_input and result.response.instance
            if (generation := get_adapter(self.artifacts).decode_trace(result.response.calls))
            and generation.is_answer
        )
        if self.engines.policy.weights_check.waived or not samples:
            return profile
        reply = await self.engines.weights_checker.send_request(FitPairings(samples=samples), PairingsReply)
        return profile.model_copy(update={"pairings": reply.pairings or profile.pairings})

    @property
    def _ui(self) -> UiConfig:
        return self.artifacts.ui

    @property
    def _wait_condition(self) -> str:
        page = self.engines.browser_session.page
        return page.wait_condition if page else "the browser"

    def _add_diagnostics(self, message: str) -> str:
        page = self.engines.browser_session.page
        failed_calls = [call for call in page.trace.calls if call.code or call.trap] if page else []
        details = [
            *(f"console: {line}" for line in (page.console_lines if page else ())),
            *(
                f"{call.export} failed: {call.trap or call.result.decode(errors='replace')[:200]}"
                for call in failed_calls[:3]
            ),
            *(
                f"not served: {incident.detail}"
                for incident in self.engines.incidents[:10]
                if "favicon" not in incident.detail
            ),
        ]
        return "\n  ".join([message, *details])
