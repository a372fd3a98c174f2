"""The client that starts a worker process and sends it requests."""

import asyncio
import signal
import sys
from contextlib import AsyncExitStack

from pydantic import BaseModel

from gate_action.execution.workers.messages import ERROR_PREFIX, ErrorReply
from gate_action.system.launcher import build_clean_environment, launch_process
from gate_core.errors import CorruptDataError, GateError, InfrastructureError, SubjectError
from gate_core.records import Record

# Workers run in parallel, so limit each to one thread.
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Pydantic's plugin discovery reads the metadata of every installed package.
_NO_PLUGINS_ENVIRONMENT = {"PYDANTIC_DISABLE_PLUGINS": "1"}


class WorkerError(InfrastructureError):
    """A worker process exited unexpectedly or exhausted a resource."""


_ERROR_CLASSES: dict[str, type[GateError]] = {
    "artifact_rejected": SubjectError,
    "snapshot_modified": CorruptDataError,
    "worker_resource_failure": WorkerError,
}


class Worker:
    def __init__(self, name: str) -> None:
        self._name = name
        self._exit_stack = AsyncExitStack()
        self._process: asyncio.subprocess.Process | None = None
        self._lock = asyncio.Lock()
        self.setup_message: Record | None = None
        """The request that initialized the current process, or None."""
        self.has_seen_holdout = False

    async def start(self) -> asyncio.subprocess.Process:
        if self._process is None:
            # -P excludes the working directory, which may be the subject's, from `sys.path`.
            command = [sys.executable, "-P", "-m", f"gate_action.execution.workers.{self._name}_worker"]
            environment = (
                build_clean_environment("HOME", "PYTHONPATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
                | _SINGLE_THREAD_ENVIRONMENT
                | _NO_PLUGINS_ENVIRONMENT
            )
            self._process = await self._exit_stack.enter_async_context(launch_process(command, environment))
        return self._process

    async def send_request[ModelT: BaseModel](self, message: Record, reply_class: type[ModelT]) -> ModelT:
        async with self._lock:
            process = await self.start()
            assert process.stdin
            assert process.stdout
            process.stdin.write(message.model_dump_json().encode() + b"\n")
            line = await process.stdout.readline()
        if not line.endswith(b"\n"):
            exit_code = await process.wait()
            hint = ", which usually means that memory ran out" if exit_code == -signal.SIGKILL else ""
            raise WorkerError("worker_died", f"the {self._name} worker ended with status {exit_code}{hint}")
        if line.startswith(ERROR_PREFIX):
            error = ErrorReply.model_validate_json(line.removeprefix(ERROR_PREFIX))
            raise _ERROR_CLASSES[error.code](error.code, error.message)
        return reply_class.model_validate_json(line)

    async def close(self) -> None:
        await self._exit_stack.aclose()
        self._process = self.setup_message = None
        self.has_seen_holdout = False
