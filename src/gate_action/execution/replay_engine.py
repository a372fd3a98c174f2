"""Recomputes a page's answers outside the browser, in a worker process."""

import asyncio
from pathlib import Path
from typing import Protocol

from gate_action.execution.workers.messages import CallsReply, CompileModule, GenerateAnswer, StartInstance
from gate_action.execution.workers.worker import Worker
from gate_action.formats.artifacts import ArtifactManifest, ServedFile
from gate_action.runtimes.slm1.trace import find_trap
from gate_core.errors import UsageError
from native_crosscheck.abi import Call, ModuleInfo, Request


class ReplayEngine(Protocol):
    worker: Worker

    async def compile_module(self, name: str, wasm: ServedFile) -> ModuleInfo: ...

    async def load_artifacts(self, artifacts: ArtifactManifest, startup: tuple[Call, ...]) -> None:
        """Do nothing if a live instance was started by the same `startup` calls."""

    async def generate_answer(self, request: Request) -> CallsReply: ...


class WasmtimeEngine:
    def __init__(self, site: Path, timeout_seconds: float) -> None:
        self._site, self._timeout_seconds = site, timeout_seconds
        self.worker = Worker("wasmtime")

    async def compile_module(self, name: str, wasm: ServedFile) -> ModuleInfo:
        message = CompileModule(wasm=self._site / name, sha256=wasm.sha256)
        try:
            return await asyncio.wait_for(
                self.worker.send_request(message, ModuleInfo), self._timeout_seconds
            )
        except TimeoutError:
            raise UsageError(
                "instantiation_timeout",
                f"instantiating {name} timed out after {self._timeout_seconds:g} s ([limits] ready-seconds); "
                "check its start function",
            ) from None

    async def load_artifacts(self, artifacts: ArtifactManifest, startup: tuple[Call, ...]) -> None:
        message = StartInstance(site=self._site, startup=startup)
        if self.worker.setup_message != message:
            await self.compile_module(artifacts.app.wasm, artifacts.wasm)
            await asyncio.wait_for(self.worker.send_request(message, CallsReply), self._timeout_seconds)
            self.worker.setup_message = message

    async def generate_answer(self, request: Request) -> CallsReply:
        reply = await self.worker.send_request(GenerateAnswer(request=request), CallsReply)
        if find_trap(reply.calls):
            self.worker.setup_message = None  # A trap leaves the instance in an undefined state.
        return reply
