"""Task groups that raise their first exception unwrapped, and threads that are always joined."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


@asynccontextmanager
async def open_task_group() -> AsyncIterator[asyncio.TaskGroup]:
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__


async def run_in_thread[ResultT](function: Callable[[], ResultT]) -> ResultT:
    """Wait for `function` even if cancelled, so that its thread cannot write into a directory after cleanup."""
    task = asyncio.create_task(asyncio.to_thread(function))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
