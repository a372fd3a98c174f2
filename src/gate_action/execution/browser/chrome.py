"""Chromium driver. CDP runs over a pipe, so no port is open and the browser exits with the gate."""

import asyncio
import json
import os
import platform
import re
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from gate_action.execution.browser.driver import VIEWPORT, WORLD_NAME, BrowserError, Driver, Json
from gate_action.execution.browser.scripts import Scripts
from gate_action.system.launcher import build_clean_environment, launch_process
from gate_action.system.scratch import open_scratch_directory

_FD_REDIRECT_WRAPPER = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null 1>&2', "sh")
_DISABLED_FEATURES = (
    *("AutofillServerCommunication", "OptimizationHints", "MediaRouter", "Translate", "HttpsUpgrades"),
    *("NetworkTimeServiceQuerying", "SpareRendererForSitePerProcess", "PaintHolding"),
    # These render the address bar, which is invisible when headless and costs half of the startup CPU time.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup"),
    *("InitialWebUI", "WebUIReloadButton"),
    # These contact the search engine from each new browser context.
    *("AimEnabled", "PreconnectToSearch"),
    # A sandboxed frame must stay in the page's process, where the gate's scripts are loaded.
    "IsolateSandboxedIframes",
)
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-startup-window", "--no-first-run", "--mute-audio"),
    *("--disable-gpu", "--disable-dev-shm-usage", "--disable-extensions", "--disable-default-apps"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-breakpad", "--disable-popup-blocking", "--ignore-certificate-errors"),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding", "--disable-hang-monitor"),
    *("--password-store=basic", "--use-mock-keychain", "--disable-blink-features=AutomationControlled"),
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
    f"--window-size={VIEWPORT[0]},{VIEWPORT[1]}",
    "--screen-info={1920x1080 workAreaBottom=40}",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    # Disable everything that bypasses the proxy: DNS lookups, QUIC and UDP for WebRTC.
    *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"),
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Browser-internal traffic must not be attributed to the page, so it gets an unresolvable proxy.
    *("--proxy-server=nowhere.invalid:1", "--proxy-bypass-list=<-loopback>"),
)


@asynccontextmanager
async def start_chrome(executable: Path) -> AsyncIterator[Chrome]:
    # Chromium's sandbox cannot start as root, nor in a container that denies user namespaces.
    is_unsandboxed = os.geteuid() == 0 or os.environ.get("EVAL_GATE_NO_BROWSER_SANDBOX") == "1"
    with open_scratch_directory() as home, tempfile.TemporaryFile() as log:
        command = [*_FD_REDIRECT_WRAPPER, str(executable), *_FLAGS, f"--user-data-dir={home}/profile"]
        command += ["--no-sandbox"] if is_unsandboxed else []
        # Chromium creates a Unix socket in TMPDIR, and socket paths have a length limit.
        environment = {**build_clean_environment(), "HOME": str(home), "TMPDIR": "."}
        async with launch_process(command, environment, stderr=log, cwd=home) as process:
            chrome = Chrome(process)
            receiver = asyncio.create_task(chrome.receive_messages())
            try:
                await chrome.load_version(log)
                yield chrome
            finally:
                receiver.cancel()


class Chrome(Driver):
    protocol = "cdp"

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        stdin, self._stdout = process.stdin, process.stdout
        super().__init__(lambda message: stdin.write(message + b"\0"))
        self._user_agent = self._context_id = self._session_id = self._frame_id = ""
        self._world_id: int | None = None
        self._scripts: Scripts | None = None
        self._sessions: defaultdict[str, asyncio.Future[str]] = defaultdict(asyncio.Future)

    async def receive_messages(self) -> None:
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError):
            while True:
                message = json.loads((await self._stdout.readuntil(b"\0"))[:-1])
                if "id" in message:
                    self._connection.receive_response(message)
                else:
                    self._handle_event(message["method"], message["params"], message.get("sessionId", ""))
        self._connection.close("browser_exited", "the browser process exited")

    def _handle_event(self, method: str, params: Json, session: str) -> None:
        if method == "Target.attachedToTarget":
            self._connection.count_window()
            self._prepare_target(params["sessionId"])
            if not (attached := self._sessions[params["targetInfo"]["targetId"]]).done():
                attached.set_result(params["sessionId"])
        elif method == "Page.javascriptDialogOpening":
            self._connection.post_command("Page.handleJavaScriptDialog", {"accept": True}, sessionId=session)
        elif not session or session != self._session_id:
            return
        elif method == "Page.frameNavigated" and params["frame"]["id"] == self._frame_id:
            self._world_id = None
        elif method in ("Inspector.targetCrashed", "Inspector.detached"):
            self._connection.close("page_crashed", "the page crashed or was closed")

    def _prepare_target(self, session_id: str) -> None:
        """Configure a new page or pop-up, which stays paused until the last command."""
        assert self._scripts
        # Without metadata the override would empty the list of brands.
        metadata = {
            "platform": "macOS" if platform.system() == "Darwin" else "Linux",
            "architecture": "x86" if platform.machine() == "x86_64" else "arm",
            "bitness": "64",
            "platformVersion": "",
            "model": "",
            "mobile": False,
        }
        preload_method = "Page.addScriptToEvaluateOnNewDocument"
        controller = {"source": self._scripts.controller, "worldName": WORLD_NAME}
        user_agent = {"userAgent": self._user_agent, "userAgentMetadata": metadata}
        # Runtime and Debugger stay disabled: a page can detect Runtime, and Debugger halves wasm speed.
        commands: list[tuple[str, Json]] = [
            ("Emulation.setUserAgentOverride", user_agent),
            ("Emulation.setFocusEmulationEnabled", {"enabled": True}),
            ("Page.enable", {}),
            (preload_method, {**controller, "runImmediately": True}),
            (preload_method, {"source": self._scripts.tracer, "runImmediately": True}),
            ("Runtime.runIfWaitingForDebugger", {}),
        ]
        for method, params in commands:
            self._connection.post_command(method, params, sessionId=session_id)

    async def load_version(self, stderr_file: IO[bytes]) -> None:
        """Read the version and user agent. If the browser exits, quote `stderr_file` in the error."""
        try:
            result = await self._connection.send_command("Browser.getVersion", {})
        except BrowserError:
            stderr_file.seek(0)
            stderr_text = stderr_file.read().decode(errors="replace").strip()
            fatal_line = re.search(r".*FATAL.*", stderr_text)
            message = fatal_line[0][:600] if fatal_line else stderr_text[-600:]
            raise BrowserError("browser_exited", message) from None
        self.version = result["product"].partition("/")[2]
        self._user_agent = result["userAgent"].replace("HeadlessChrome", "Chrome")

    async def open_page(self, url: str, proxy: str, scripts: Scripts) -> None:
        send = self._connection.send_command
        self._session_id, self._world_id, self._scripts = "", None, scripts
        self._connection.window_count = 0
        attach_options = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
        await send("Target.setAutoAttach", {**attach_options, "filter": [{"type": "page"}]})
        if self._context_id:
            await send("Target.disposeBrowserContext", {"browserContextId": self._context_id})
        proxy_options = {"proxyServer": proxy, "proxyBypassList": "<-loopback>"}
        self._context_id = (await send("Target.createBrowserContext", proxy_options))["browserContextId"]
        context = {"browserContextId": self._context_id}
        self._frame_id = (await send("Target.createTarget", {"url": "about:blank", **context}))["targetId"]
        self._session_id = await self._sessions[self._frame_id]
        await asyncio.gather(
            send("Browser.setDownloadBehavior", {"behavior": "deny", **context}),
            self._send_to_page("Inspector.enable"),
            # The response follows the commands of `_prepare_target`, which must precede navigation.
            self._send_to_page("Page.getFrameTree"),
        )
        await self.navigate_to(url)

    async def navigate_to(self, url: str) -> None:
        await self._send_to_page("Page.navigate", url=url)
        self._world_id = None

    async def evaluate_script(self, expression: str) -> str:
        if self._world_id is None:
            world = await self._send_to_page(
                "Page.createIsolatedWorld", frameId=self._frame_id, worldName=WORLD_NAME
            )
            self._world_id = world["executionContextId"]
        response = await self._send_to_page(
            "Runtime.evaluate", expression=expression, contextId=self._world_id, awaitPromise=True
        )
        if "exceptionDetails" in response:
            description = response["result"].get("description", "script evaluation failed")
            raise BrowserError("page_script_failed", description.splitlines()[0])
        return str(response["result"]["value"])

    async def click_at(self, x: float, y: float) -> None:
        send_event = partial(self._send_to_page, "Input.dispatchMouseEvent", x=x, y=y, button="left")
        event_types = ("mousePressed", "mouseReleased")
        await asyncio.gather(*(send_event(type=event_type, clickCount=1) for event_type in event_types))

    async def take_screenshot(self) -> str:
        return str((await self._send_to_page("Page.captureScreenshot"))["data"])

    async def _send_to_page(self, method: str, **params: object) -> Json:
        return await self._connection.send_command(method, params, sessionId=self._session_id)
