"""The browser driver interface, and the command protocol that CDP and BiDi share."""

import asyncio
import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from gate_action.execution.browser.scripts import Scripts
from gate_core.errors import InfrastructureError

Json = dict[str, Any]
VIEWPORT = (1280, 900)
MAX_POP_UPS = 20
WORLD_NAME = "controller"


class BrowserError(InfrastructureError):
    """The browser crashed, or the page was unloaded during a command."""

    @property
    def is_crash(self) -> bool:
        return self.code in ("browser_exited", "page_crashed")


class Driver(ABC):
    protocol: str

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._connection, self.version = Connection(write), ""

    @property
    def is_alive(self) -> bool:
        return not self._connection.close_error

    @abstractmethod
    async def open_page(self, url: str, proxy: str, scripts: Scripts) -> None:
        """Close any open page, and open `url` with empty storage and no network route except `proxy`.

        All certificates and dialogs are accepted, pop-ups are allowed and downloads are denied.
        """

    @abstractmethod
    async def navigate_to(self, url: str) -> None:
        """Replace the open document with `url`."""

    @abstractmethod
    async def evaluate_script(self, expression: str) -> str:
        """Return the string that `expression` resolves to in the isolated world."""

    @abstractmethod
    async def click_at(self, x: float, y: float) -> None: ...

    @abstractmethod
    async def take_screenshot(self) -> str:
        """Return the viewport as a base64 PNG."""


class Connection:
    """Matches responses to commands by id."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._command_ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Json]] = {}
        self.window_count = 0
        """Windows opened since `open_page`, including the page's own."""
        self.close_error: BrowserError | None = None

    def post_command(self, method: str, params: Json, **routing: str) -> int:
        """Send a command without waiting for the response, and return its id."""
        command_id = next(self._command_ids)
        if not self.close_error:
            self._write(
                json.dumps({"id": command_id, "method": method, "params": params, **routing}).encode()
            )
        return command_id

    async def send_command(self, method: str, params: Json, **routing: str) -> Json:
        self._require_open()
        command_id = self.post_command(method, params, **routing)
        self._pending[command_id] = asyncio.get_running_loop().create_future()
        try:
            response = await self._pending[command_id]
        finally:
            del self._pending[command_id]
        if error := response.get("error"):
            reason = (error if isinstance(error, dict) else response).get("message") or error
            self._require_open()
            raise BrowserError("browser_command_failed", f"{method} failed: {reason}")
        result: Json = response["result"]
        return result

    def _require_open(self) -> None:
        if self.close_error:
            raise BrowserError(self.close_error.code, self.close_error.message)

    def receive_response(self, response: Json) -> None:
        future = self._pending.get(response["id"])
        if future and not future.done():
            future.set_result(response)

    def count_window(self) -> None:
        self.window_count += 1
        if self.window_count > 1 + MAX_POP_UPS:
            self.close("pop_up_limit_exceeded", f"the page opened more than {MAX_POP_UPS} pop-ups")

    def close(self, code: str, reason: str) -> None:
        self.close_error = self.close_error or BrowserError(code, reason)
        for command_id in self._pending:
            self.receive_response({"id": command_id, "error": reason})
