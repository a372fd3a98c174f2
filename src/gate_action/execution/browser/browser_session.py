"""One browser process and its proxy server, restartable after a timeout or a holdout case."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path
from urllib.parse import quote

from gate_action.execution.browser import csp
from gate_action.execution.browser.chrome import start_chrome
from gate_action.execution.browser.driver import BrowserError, Driver
from gate_action.execution.browser.firefox import start_firefox
from gate_action.execution.browser.page import Page
from gate_action.execution.browser.scripts import Scripts
from gate_action.execution.browser.server import ProxyServer
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.environment import BrowserName
from gate_action.formats.events import BrowserInfo, Incident, IncidentKind
from gate_action.formats.policy import Policy
from gate_action.system.browsers import find_browser

MAX_INCIDENTS_PER_KIND = 50
_SCREENSHOT_TIMEOUT_SECONDS = 10
_LAUNCHERS: dict[BrowserName, Callable[[Path], AbstractAsyncContextManager[Driver]]] = {
    BrowserName.CHROME: start_chrome,
    BrowserName.FIREFOX: start_firefox,
}


class BrowserSession:
    def __init__(self, name: BrowserName, policy: Policy) -> None:
        self._name, self._executable, self._policy = name, find_browser(name).absolute(), policy
        self._scripts = Scripts.create()
        self._exit_stack = AsyncExitStack()
        self._driver: Driver | None = None
        self._server: ProxyServer | None = None
        self._details_by_kind: dict[IncidentKind, set[str]] = {kind: set() for kind in IncidentKind}
        self._last_screenshot: str | None = None
        self.page: Page | None = None
        self.has_seen_holdout = False
        self.on_incident: Callable[[Incident], None] = lambda _: None
        self.on_missing_file: Callable[[str], None] = lambda _: None
        self._missing_names: set[str] = set()

    async def start(self) -> Driver:
        if self._driver is None:
            launch_browser = _LAUNCHERS[self._name]
            async with asyncio.timeout(self._policy.limits.ready_seconds):
                self._driver = await self._exit_stack.enter_async_context(launch_browser(self._executable))
        return self._driver

    async def open_page(self, site: Path, artifacts: ArtifactManifest) -> Page:
        """Load the app from `site` in a new browser context, without running its setup steps."""
        driver = await self.start()
        if self._server is None:
            self._server = ProxyServer(
                site, artifacts, self._policy.allow, self._scripts.tracer, self._record_incident
            )
            self._server.on_missing_file = self._report_missing_file
            await self._exit_stack.enter_async_context(self._server.listen())
        self.page = Page(driver, artifacts, self._policy.limits)
        path, separator, query = artifacts.app.page.partition("?")
        origin = self._server.origin
        await driver.open_page(f"{origin}/{quote(path, safe='/#')}{separator}{query}", origin, self._scripts)
        await self.page.wait_until_loaded()
        return self.page

    async def unload_page(self) -> None:
        """Unload the page and wait for requests sent by its unload handlers."""
        if self._driver and self._server and self.page:
            self._last_screenshot = await self.take_screenshot() if self.page.has_output_changed else None
            await self._driver.navigate_to(self._server.blank_url)
            await self.page.wait_until_loaded()
            await self._server.wait_until_idle()
            self.page = None

    async def get_browser_info(self) -> BrowserInfo:
        driver = await self.start()
        return BrowserInfo(
            name=self._name,
            version=driver.version,
            protocol=driver.protocol,
            origin=self._server.origin if self._server else "http://127.0.0.1",
            connect_src=csp.build_connect_src(self._policy.allow),
            worker_src=csp.build_worker_src(self._policy.allow),
        )

    async def take_screenshot(self) -> str | None:
        """Return the viewport as a base64 PNG, or None if the page hangs or has crashed."""
        if self._driver is None or self.page is None:
            return self._last_screenshot
        try:
            return await asyncio.wait_for(self._driver.take_screenshot(), _SCREENSHOT_TIMEOUT_SECONDS)
        except BrowserError, TimeoutError:
            return None

    async def close(self) -> None:
        await self._exit_stack.aclose()
        self._driver = self._server = self.page = self._last_screenshot = None
        self.has_seen_holdout = False

    def _report_missing_file(self, name: str) -> None:
        # A page could encode a holdout in its choice of file names.
        if self.has_seen_holdout:
            return
        if name not in self._missing_names and len(self._missing_names) < MAX_INCIDENTS_PER_KIND:
            self._missing_names.add(name)
            self.on_missing_file(name)

    def _record_incident(self, kind: IncidentKind, detail: str) -> None:
        recorded_details, detail = self._details_by_kind[kind], detail[:500]
        if detail not in recorded_details and len(recorded_details) < MAX_INCIDENTS_PER_KIND:
            recorded_details.add(detail)
            self.on_incident(Incident(incident_kind=kind, detail=detail, private=self.has_seen_holdout))
