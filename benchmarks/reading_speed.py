"""Measures how long it takes to read an answer from a page, and to compare it with the module's text.

Usage: python benchmarks/reading_speed.py
"""

import asyncio
import json
import time

from gate_action.execution.browser.chrome import start_chrome
from gate_action.execution.browser.scripts import Scripts, build_reader_source
from gate_action.formats.environment import BrowserName
from gate_action.judge.transcript import is_equivalent_text
from gate_action.system.browsers import find_browser

ANSWER = "A short answer of the usual length, which takes up about two lines of the page. " * 3
# The timer is too coarse for one read, and the minimum over many rounds excludes other system load.
TIMING = """(() => {{
  document.body.innerHTML = {markup};
  const read = {reader};
  return Math.min(...Array.from({{ length: 100 }}, () => {{
    const began = performance.now();
    for (let count = 0; count < 3; count++) read(document.body.lastChild);
    return (performance.now() - began) / 3;
  }})).toFixed(1);
}})()"""


async def measure_read_time() -> None:
    async with start_chrome(find_browser(BrowserName.CHROME)) as chrome:
        await chrome.open_page("about:blank", "nowhere.invalid:1", Scripts.create())
        for messages in (20, 500, 5000):
            markup = json.dumps(f"<p>{ANSWER}</p>" * messages)
            milliseconds = await chrome.evaluate_script(
                TIMING.format(markup=markup, reader=build_reader_source())
            )
            print(f"reading the last of {messages} messages: {milliseconds} ms")


def measure_comparison_time() -> None:
    for unit in ("plain words ", "**bold** text\n- item\n", "**a ", "> ", "[a](", "|\n-|", "\\*", " "):
        seconds = []
        for size in (250_000, 1_000_000):
            text, start_time = unit * (size // len(unit)), time.process_time()
            is_equivalent_text(f"{text}x", f"{text}y")
            seconds.append(time.process_time() - start_time)
        print(f"comparing {unit!r}: {seconds[0]:.2f} s for 250 kB, {seconds[1]:.2f} s for 1 MB")


if __name__ == "__main__":
    asyncio.run(measure_read_time())
    measure_comparison_time()
