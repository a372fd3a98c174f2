"""Firefox driver. The WebDriver BiDi socket accepts one session, and no connection from a page."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.resources import files
from pathlib import Path

lazy from websockets import ConnectionClosed
lazy from websockets.asyncio.client import ClientConnection, connect

from gate_action.execution.browser.driver import VIEWPORT, WORLD_NAME, BrowserError, Driver, Json
from gate_action.execution.browser.scripts import Scripts
from gate_action.system.launcher import MAX_MESSAGE_BYTES, build_clean_environment, launch_process
from gate_action.system.scratch import open_scratch_directory
from gate_core.errors import UsageError

# The first version that supports `browser.setDownloadBehavior`.
_MIN_VERSION = 149
# Firefox outlives its client. Any exit of the gate closes stdin, and the wrapper then kills the process group.
_KILL_ON_EOF_WRAPPER = (
    *("/bin/sh", "-c"),
    'exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null & exec "$@" </dev/null 2>&1 3<&-',
    "sh",
)
_FLAGS = ("--headless", "--no-remote", "--remote-debugging-port=0")
_WINDOW_FLAGS = ("--width", str(VIEWPORT[0]), "--height", str(VIEWPORT[1]))
_ENVIRONMENT = {
    "MOZ_HEADLESS_WIDTH": "1920",
    "MOZ_HEADLESS_HEIGHT": "1080",
    "MOZ_CRASHREPORTER_DISABLE": "1",
    # BiDi has no event for a page crash and leaves commands pending, so exit the browser on a crash.
    "MOZ_CRASHREPORTER_SHUTDOWN": "1",
    # If a connection bypasses the proxies, Firefox aborts instead of reaching another host.
    "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
}
_CAPABILITIES = {"acceptInsecureCerts": True, "unhandledPromptBehavior": {"default": "accept"}}


@asynccontextmanager
async def start_firefox(executable: Path) -> AsyncIterator[Firefox]:
    with open_scratch_directory() as home:
        async with launch_process(
            [*_KILL_ON_EOF_WRAPPER, executable, *_FLAGS, *_WINDOW_FLAGS, "--profile", _create_profile(home)],
            {**build_clean_environment(), **_ENVIRONMENT, "HOME": str(home), "TMPDIR": str(home)},
        ) as process:
            url = f"{await _read_websocket_url(process)}/session"
            # The gate applies its own timeouts, and a loaded machine may respond to a ping late.
            socket = await connect(
                url, proxy=None, open_timeout=None, ping_interval=None, max_size=MAX_MESSAGE_BYTES
            )
            firefox = Firefox(socket)
            tasks = list(map(asyncio.create_task, (firefox.receive_messages(), firefox.send_messages())))
            try:
                await firefox.start_session()
                yield firefox
            finally:
                for task in tasks:
                    task.cancel()
                socket.transport.abort()


def _create_profile(home: Path) -> Path:
    profile = home / "profile"
    profile.mkdir()
    (profile / "user.js").write_bytes(files(__package__).joinpath("firefox-prefs.js").read_bytes())
    return profile


async def _read_websocket_url(process: asyncio.subprocess.Process) -> str:
    assert process.stdout
    log = ""
    async for line in process.stdout:
        log += line.decode(errors="replace")
        if match := re.search(r"WebDriver BiDi listening on (ws://\S+)", log):
            return match[1]
    raise BrowserError("browser_exited", log.strip()[-600:] or "the browser process exited")


class Firefox(Driver):
    protocol = "bidi"

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._send_queue: asyncio.Queue[bytes] = asyncio.Queue()
        super().__init__(self._send_queue.put_nowait)
        self._user_context = self._tab_id = ""
        self._preload_ids: list[str] = []

    async def send_messages(self) -> None:
        with suppress(ConnectionClosed):
            while True:
                await self._socket.send(await self._send_queue.get(), text=True)

    async def receive_messages(self) -> None:
        with suppress(ConnectionClosed):
            async for text in self._socket:
                message = json.loads(text)
                if "id" in message:
                    self._connection.receive_response(message)
                elif message["method"] == "browsingContext.contextCreated":
                    if message["params"]["parent"] is None:
                        self._connection.count_window()
                elif message["params"]["context"] == self._tab_id:
                    self._connection.close("page_crashed", "the page crashed or was closed")
        self._connection.close("browser_exited", "the browser process exited")

    async def start_session(self) -> None:
        session = await self._call_method("session.new", capabilities={"alwaysMatch": _CAPABILITIES})
        self.version = session["capabilities"]["browserVersion"]
        if int(self.version.partition(".")[0]) < _MIN_VERSION:
            raise UsageError(
                "browser_too_old",
                f"Firefox {self.version} cannot deny downloads; install version {_MIN_VERSION} or later",
            )
        await self._call_method(
            "session.subscribe", events=["browsingContext.contextCreated", "browsingContext.contextDestroyed"]
        )
        await self._call_method("browser.setDownloadBehavior", downloadBehavior={"type": "denied"})

    async def open_page(self, url: str, proxy: str, scripts: Scripts) -> None:
        self._tab_id, self._connection.window_count = "", 0
        while self._preload_ids:
            await self._call_method("script.removePreloadScript", script=self._preload_ids.pop())
        if self._user_context:
            await self._call_method("browser.removeUserContext", userContext=self._user_context)
        # `httpProxy` covers every scheme. With `sslProxy`, Firefox would connect to the proxy itself over TLS.
        options = {"proxyType": "manual", "httpProxy": proxy.removeprefix("http://")}
        self._user_context = (await self._call_method("browser.createUserContext", proxy=options))[
            "userContext"
        ]
        for source, world in ((scripts.controller, {"sandbox": WORLD_NAME}), (scripts.tracer, {})):
            preload = await self._call_method(
                "script.addPreloadScript",
                functionDeclaration=f"() => {{ {source} }}",
                userContexts=[self._user_context],
                **world,
            )
            self._preload_ids.append(preload["script"])
        tab = await self._call_method("browsingContext.create", type="tab", userContext=self._user_context)
        self._tab_id = tab["context"]
        await self.navigate_to(url)

    async def navigate_to(self, url: str) -> None:
        send_request = partial(self._call_method, "browsingContext.navigate", context=self._tab_id, url=url)
        try:
            await send_request(wait="none")
        except BrowserError:
            # Firefox attributes the failure of a page-initiated navigation to this command, so retry once.
            await send_request(wait="none")

    async def evaluate_script(self, expression: str) -> str:
        target = {"context": self._tab_id, "sandbox": WORLD_NAME}
        reply = await self._call_method(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        if "exceptionDetails" in reply:
            raise BrowserError("page_script_failed", reply["exceptionDetails"]["text"].partition("\n")[0])
        return str(reply["result"]["value"])

    async def click_at(self, x: float, y: float) -> None:
        steps: list[Json] = [{"type": "pointerMove", "x": x, "y": y}]
        steps += [{"type": event_type, "button": 0} for event_type in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        await self._call_method("input.performActions", context=self._tab_id, actions=[mouse])

    async def take_screenshot(self) -> str:
        return str(
            (await self._call_method("browsingContext.captureScreenshot", context=self._tab_id))["data"]
        )

    async def _call_method(self, method: str, **params: object) -> Json:
        return await self._connection.send_command(method, params)
