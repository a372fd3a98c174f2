"""Starts subprocesses with a clean environment, and kills their process groups on exit."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

MAX_MESSAGE_BYTES = 64 << 20


def build_clean_environment(*inherited_names: str) -> dict[str, str]:
    inherited = {
        name: os.environ[name] for name in ("PATH", "TMPDIR", *inherited_names) if name in os.environ
    }
    return {"LANG": "C.UTF-8", "TZ": "UTC", **inherited}


@asynccontextmanager
async def launch_process(
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    *,
    stderr: IO[bytes] | int = asyncio.subprocess.DEVNULL,
    cwd: Path | None = None,
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start `command` in a new process group, and kill the group when the context exits."""
    process = await asyncio.create_subprocess_exec(
        *command,
        env=environment,
        cwd=cwd,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=stderr,
        start_new_session=True,
        limit=MAX_MESSAGE_BYTES,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        # A child that left the group may hold the pipes open, and asyncio has no public way to close stdout.
        for descriptor in (0, 1):
            process._transport.get_pipe_transport(descriptor).close()  # type: ignore[attr-defined]  # noqa: SLF001
        await process.wait()
