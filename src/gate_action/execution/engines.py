"""The processes that run a subject, started early so that they initialize while the module builds."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from gate_action.execution.browser.browser_session import BrowserSession
from gate_action.execution.browser.driver import BrowserError
from gate_action.execution.replay_engine import ReplayEngine, WasmtimeEngine
from gate_action.execution.workers.messages import (
    LoadModel,
    ModelInfo,
)
from gate_action.execution.workers.worker import Worker
from gate_action.formats.artifacts import ServedFile
from gate_action.formats.environment import BrowserName
from gate_action.formats.events import Incident
from gate_action.formats.policy import Policy
from gate_action.formats.project_config import AppConfig
from gate_core.errors import InfrastructureError


class EngineSet:
    """One browser, one replay engine and one weights checker."""

    def __init__(self, site: Path, policy: Policy, browser: BrowserName) -> None:
        self.site, self.policy, self._browser_name = site, policy, browser
        self.browser_session = BrowserSession(browser, policy)
        self.replay: ReplayEngine = WasmtimeEngine(site, policy.limits.ready_seconds)
        self.weights_checker = Worker("weights_check")
        self.incidents: list[Incident] = []
        """The incidents observed before the journal exists."""
        self.browser_session.on_incident = self.incidents.append

    def drain_incidents(self) -> tuple[Incident, ...]:
        incidents = tuple(self.incidents)
        self.incidents.clear()
        return incidents

    async def start_browser(self) -> None:
        try:
            await self.browser_session.start()
        except (BrowserError, TimeoutError) as error:
            raise InfrastructureError(
                "browser_start_failed",
                f"{self._browser_name} did not start; run `eval-gate doctor`. Its output:\n{error}",
            ) from None

    async def load_model(self, app: AppConfig, files: dict[str, ServedFile]) -> ModelInfo:
        return await load_model(self.weights_checker, self.site, app, files, self.policy)


async def load_model(
    worker: Worker, site: Path, app: AppConfig, files: dict[str, ServedFile], policy: Policy
) -> ModelInfo:
    message = LoadModel(
        model=site / app.model,
        sha256=files[app.model].sha256,
        sidecar=site / app.sidecar if app.sidecar in files else None,
        rules=None if policy.weights_check.waived else policy.decoding_rules,
    )
    info = await worker.send_request(message, ModelInfo)
    worker.setup_message = message
    return info


@asynccontextmanager
async def open_engines(site: Path, policy: Policy, browser: BrowserName) -> AsyncIterator[EngineSet]:
    engines = EngineSet(site, policy, browser)
    try:
        yield engines
    finally:
        await asyncio.gather(
            engines.browser_session.close(), engines.replay.worker.close(), engines.weights_checker.close()
        )
