import asyncio
import threading

import pytest

from gate_action.system.concurrency import open_task_group, run_in_thread


def test_failing_task_group_joins_running_thread():
    has_failed, thread_results = threading.Event(), []

    async def raise_error():
        asyncio.get_running_loop().call_later(0.05, has_failed.set)
        raise KeyError

    async def run_task_and_thread():
        async with open_task_group() as group:
            group.create_task(raise_error())
            await run_in_thread(lambda: thread_results.append(has_failed.wait()))

    async def assert_thread_joined():
        with pytest.raises(KeyError):
            await run_task_and_thread()
        assert thread_results == [True]

    asyncio.run(assert_thread_joined())
