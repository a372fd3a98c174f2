"""One runner per tool: it answers the prompts in an empty directory, and returns its time and answers."""

import json
import subprocess
import threading
import time
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from peer_install import INSPECT, PROMPTFOO
from timing import read_events, time_command, time_gate

from gate_action.execution.browser.chrome import _FLAGS
from gate_action.formats.environment import BrowserName
from gate_action.system.browsers import find_browser

Measurement = tuple[float, list[str]]

# The peers use the gate's browser flags, but connect to the app without a proxy.
_BROWSER_FLAGS = [
    *(
        flag
        for flag in _FLAGS
        if not flag.startswith(("--remote-debugging", "--proxy-bypass", "--no-startup"))
    ),
    "--no-sandbox",
]
_DEBUGGING_PORT = 9222
# Dispatches no input event, and works only if the page answers synchronously in its click handler.
_SCRIPT = """
    document.getElementById("prompt").value = prompt;
    document.getElementById("generateButton").click();
    return document.getElementById("response").textContent;
"""
_PROMPTFOO_SWITCHES = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION", "DEBUG_LOG")


@dataclass(frozen=True)
class Workload:
    project: Path
    model: Path
    cases: Path
    prompts: dict[str, str]
    """Keyed by case id."""
    url: str
    """The URL at which the gate's build is served to the peers."""


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def serve_site(site: Path) -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/index.html"


def run_gate(workload: Workload, directory: Path) -> Measurement:
    run = directory / "run"
    seconds = time_gate(
        "run", workload.project, "--model", workload.model, "--cases", workload.cases, "--out", run
    )
    return seconds, read_displayed_answers(run, workload)


def read_displayed_answers(run: Path, workload: Workload) -> list[str]:
    displayed = {event["slot"]: event["reading"]["text"] for event in read_events(run, "browser")}
    return [displayed[case_id] for case_id in workload.prompts]


def run_inspect_ai(
    workload: Workload, directory: Path, *, scripted: bool, pages: int, wasmtime: dict | None = None
) -> Measurement:
    job = {
        "browser": str(find_browser(BrowserName.CHROME)),
        "flags": _BROWSER_FLAGS,
        "url": workload.url,
        "prompts": list(workload.prompts.values()),
        "pages": pages,
        "wasmtime": wasmtime,
        "script": _SCRIPT if scripted else None,
    }
    (directory / "job.json").write_text(json.dumps(job))
    seconds = time_command(
        [INSPECT / "bin/python", Path(__file__).with_name("inspect_task.py"), "job.json", "answers.json"],
        cwd=directory,
        variables={"HOME": str(directory), "INSPECT_DISPLAY": "none"},
    )
    return seconds, json.loads((directory / "answers.json").read_bytes())


def run_promptfoo(workload: Workload, directory: Path, *, scripted: bool) -> Measurement:
    """Run promptfoo. Its provider accepts no browser path, so the browser starts before the measurement."""
    (directory / "config.json").write_text(json.dumps(_build_promptfoo_config(workload, scripted=scripted)))
    command = [PROMPTFOO / "node_modules/.bin/promptfoo", "eval", "-c", "config.json", "-o", "out.json"]
    command += ["--no-cache", "--no-write", "--no-share", "--no-table", "--no-progress-bar"]
    variables = {f"PROMPTFOO_DISABLE_{name}": "1" for name in _PROMPTFOO_SWITCHES}
    variables |= {"HOME": str(directory), "NODE_COMPILE_CACHE": str(PROMPTFOO / "compiled")}
    browser = [find_browser(BrowserName.CHROME), *_BROWSER_FLAGS, f"--user-data-dir={directory}/profile"]
    with subprocess.Popen(
        [*browser, f"--remote-debugging-port={_DEBUGGING_PORT}", "about:blank"], stderr=subprocess.DEVNULL
    ) as process:
        try:
            time.sleep(2)
            seconds = time_command(command, cwd=directory, variables=variables)
        finally:
            process.terminate()
    results = json.loads((directory / "out.json").read_bytes())["results"]["results"]
    results.sort(key=lambda result: result["testIdx"])
    return seconds, [result["response"]["output"] for result in results]


def _build_promptfoo_config(workload: Workload, *, scripted: bool) -> dict:
    def build_step(action: str, *, once: bool = False, **args: str) -> dict:
        return {"action": action, "args": args, "name": "answer", "runOnce": once}

    if scripted:
        prompt_steps = [build_step("extract", script="const prompt = {{ prompt | dump }};" + _SCRIPT)]
    else:
        prompt_steps = [
            build_step("type", selector="#prompt", text="{{ prompt }}"),
            build_step("click", selector="#generateButton"),
            build_step("extract", script='return document.getElementById("response").textContent'),
        ]
    provider = {
        "persistSession": True,
        "connectOptions": {"debuggingPort": _DEBUGGING_PORT},
        "steps": [
            build_step("navigate", once=True, url=workload.url),
            build_step("extract", once=True, selector="#generateButton:enabled"),
            *prompt_steps,
        ],
        "transformResponse": "({ output: extracted.answer })",
    }
    return {
        "providers": [{"id": "browser", "config": provider}],
        "prompts": ["{{ text }}"],
        "tests": [{"vars": {"text": prompt}} for prompt in workload.prompts.values()],
    }
