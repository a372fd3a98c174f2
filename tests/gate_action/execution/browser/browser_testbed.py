import asyncio
import hashlib
import json
from contextlib import AsyncExitStack, contextmanager

from gate_action.execution.browser.browser_session import _LAUNCHERS
from gate_action.execution.browser.page import Page
from gate_action.execution.browser.scripts import Scripts
from gate_action.execution.browser.server import ProxyServer
from gate_action.formats.allow_policy import AllowPolicy
from gate_action.formats.artifacts import ArtifactManifest, ServedFile
from gate_action.formats.environment import BrowserName
from gate_action.formats.policy import Limits
from gate_action.formats.project_config import AppConfig, UiConfig
from gate_action.system.browsers import find_browser
from native_crosscheck.abi import ModuleInfo


class BrowserTestbed:
    """A real browser behind the proxy server, for pages that need no model."""

    def __init__(self, runner, driver, tmp_path_factory):
        self.run_until_complete, self.driver, self._tmp_path_factory = runner.run, driver, tmp_path_factory
        self.server_stack = AsyncExitStack()

    def open_page(self, html, files=None, **allow):
        self.site, served = self._tmp_path_factory.mktemp("site"), {}
        for name, text in {"index.html": f"<!doctype html>{html}", **(files or {})}.items():
            (self.site / name).write_bytes(data := text.encode())
            served[name] = ServedFile(sha256=hashlib.sha256(data).hexdigest(), bytes=len(data))
        artifacts = ArtifactManifest.model_construct(
            app=AppConfig(wasm="a", model="b"),
            ui=UiConfig(),
            files=served,
            module=ModuleInfo.model_construct(exports={}),
        )
        scripts, incidents = Scripts.create(), []
        self.incidents = incidents
        self.server = ProxyServer(
            self.site, artifacts, AllowPolicy(**allow), scripts.tracer, lambda *args: incidents.append(args)
        )
        self.page = Page(self.driver, artifacts, Limits())
        self.run_until_complete(self.server_stack.enter_async_context(self.server.listen()))
        self.run_until_complete(self.driver.open_page(f"{self.server.origin}/", self.server.origin, scripts))
        self.run_until_complete(self.page.wait_until_loaded())

    def evaluate_script(self, expression):
        return json.loads(
            self.run_until_complete(
                self.driver.evaluate_script(f"(async () => JSON.stringify((await ({expression})) ?? null))()")
            )
        )

    def wait_until(self, condition, timeout_seconds=20):
        for _ in range(timeout_seconds * 100):
            if result := condition():
                return result
            self.run_until_complete(asyncio.sleep(0.01))
        return None

    def read_title_json(self):
        """Wait for a non-empty `document.title` and parse it as JSON."""
        return json.loads(self.wait_until(lambda: self.evaluate_script("document.title")))

    def unload_page(self):
        self.run_until_complete(self.driver.navigate_to(self.server.blank_url))
        self.run_until_complete(self.page.wait_until_loaded())
        self.run_until_complete(self.server.wait_until_idle())


@contextmanager
def open_testbed(browser, tmp_path_factory):
    name, stack = BrowserName(browser), AsyncExitStack()
    with asyncio.Runner() as runner:
        testbed = BrowserTestbed(
            runner,
            runner.run(stack.enter_async_context(_LAUNCHERS[name](find_browser(name)))),
            tmp_path_factory,
        )
        yield testbed
        runner.run(stack.aclose())
        runner.run(testbed.server_stack.aclose())
