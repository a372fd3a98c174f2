"""The Inspect AI task of the comparison. Runs in Inspect's virtual environment: inspect_task.py JOB ANSWERS."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from inspect_ai import Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.solver import Generate, Solver, TaskState, solver
from playwright.async_api import Page, async_playwright


@solver
def submit_prompt(pages: asyncio.Queue[Page], script: str | None, wasmtime: dict | None) -> Solver:
    thread = ThreadPoolExecutor(1)
    if wasmtime:
        from recompute import Recomputer

        recomputer = thread.submit(Recomputer, wasmtime["wasm"], wasmtime["model"])

    async def solve(state: TaskState, _: Generate) -> TaskState:
        if wasmtime:
            request = wasmtime["requests"][state.sample_id - 1]
            replayed = asyncio.wrap_future(
                thread.submit(lambda: recomputer.result().generate_answer(*request))
            )
        page = await pages.get()
        if script:
            answer = await page.evaluate(f"prompt => {{ {script} }}", state.input_text)
        else:
            if wasmtime:
                await page.fill("#maxTokens", str(request[1]))
            await page.fill("#prompt", state.input_text)
            await page.click("#generateButton", force=True)
            answer = await page.text_content("#response")
        pages.put_nowait(page)
        state.output.completion = answer if not wasmtime or answer == await replayed else ""
        return state

    return solve


async def run_job(job: dict) -> list[str]:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=job["browser"], args=job["flags"])
        pages: asyncio.Queue[Page] = asyncio.Queue()

        async def open_page() -> None:
            page = await browser.new_page()
            await page.goto(job["url"])
            await page.wait_for_selector("#generateButton:enabled")
            pages.put_nowait(page)

        await asyncio.gather(*(open_page() for _ in range(job["pages"])))
        task = Task(
            dataset=[Sample(prompt) for prompt in job["prompts"]],
            solver=submit_prompt(pages, job["script"], job["wasmtime"]),
        )
        # More samples than pages, so that Inspect's own work overlaps with the browser's.
        max_samples = len(job["prompts"]) if job["wasmtime"] else 2 * job["pages"]
        (log,) = await eval_async(task, model="none", max_samples=max_samples, log_realtime=False)
    return [sample.output.completion for sample in sorted(log.samples, key=lambda sample: sample.id)]


if __name__ == "__main__":
    job_file, answers_file = map(Path, sys.argv[1:])
    answers_file.write_text(json.dumps(asyncio.run(run_job(json.loads(job_file.read_bytes())))))
