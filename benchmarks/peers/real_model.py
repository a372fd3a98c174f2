"""Compares a pull request run on SmolLM2 with its lower bound: engine CPU time divided by the core count.

`bench.py` runs it offline: real_model.py MODEL.
"""

import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path

import psutil
from runners import Workload, read_displayed_answers, run_inspect_ai, serve_site
from timing import format_load_average, read_events, time_gate

import tinyrustlm_example
from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.hardware import get_current_hardware

_ENGINES = {
    "browser": "--type=renderer",
    "wasmtime": "wasmtime_worker",
    "weights check": "weights_check_worker",
}
_EXAMPLE = Path(tinyrustlm_example.__file__).parent
_SAMPLE_SECONDS = 0.2


class CpuMeter:
    """Tracks the last sampled CPU seconds of each engine."""

    def __init__(self) -> None:
        self._cpu_seconds: dict[tuple[str, psutil.Process], float] = {}

    def find_engines(self) -> None:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                command = " ".join(process.cmdline())
                for engine in (engine for engine, marker in _ENGINES.items() if marker in command):
                    self._cpu_seconds.setdefault((engine, process), 0)

    def read_cpu_seconds(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for engine, process in self._cpu_seconds:
            with suppress(psutil.Error):
                self._cpu_seconds[engine, process] = sum(process.cpu_times()[:2])
            total[engine] += self._cpu_seconds[engine, process]
        return total


def measure_gate(model: Path, run: Path) -> float:
    meter, start_time = CpuMeter(), time.time()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(time_gate, "run", _EXAMPLE, "--model", model, "--run-id", "bench", "--out", run)
        for sample in takewhile(lambda _: not running.done(), count()):
            # A process scan takes CPU time from the run, so it is infrequent once the cases have started.
            if sample % 25 == 0 or not RunDirectory(run).journal.exists():
                meter.find_engines()
            total = meter.read_cpu_seconds()
            if not RunDirectory(run).journal.exists():
                before_cases = total
            time.sleep(_SAMPLE_SECONDS)
    wall, cases = running.result(), len(read_events(run, "browser"))
    first, last = (
        datetime.fromisoformat(read_events(run, kind)[0]["at"]).timestamp() - start_time
        for kind in ("started", "finished")
    )
    cases_only, cores = total - before_cases, get_current_hardware().cores
    print(f"\nSmolLM2, {cases} cases: {wall:.1f} s, {format_load_average()}")
    print(f"  before the first case {first:.1f} s, cases {last - first:.1f} s, report {wall - last:.1f} s")
    for name, used in (("with loading and the probe", total), ("on the cases alone", cases_only)):
        limit = used.total() / cores
        parts = ", ".join(f"{engine} {used[engine]:.1f} s" for engine in _ENGINES)
        print(f"  CPU {name}: {parts}; limit {limit:.1f} s, {wall / limit:.2f}x (target 1.05x)")
    return wall


def measure_peer(run: Path) -> float:
    """Time Inspect AI on the cases of `run`, with one page and a concurrent wasmtime thread."""
    plan, site = load_plan(RunDirectory(run)), RunDirectory(run).site
    app, slots = plan.artifacts.app, list(plan.slots.values())
    prompts = {slot.id: slot.plaintext_case.prompt for slot in slots}
    workload = Workload(_EXAMPLE, site / app.model, run, prompts, serve_site(site))
    requests = [(request.prompt.decode(), request.max_tokens) for request in map(plan.build_request, slots)]
    wasmtime = {"wasm": str(site / app.wasm), "model": str(workload.model), "requests": requests}
    seconds, answers = run_inspect_ai(workload, run.parent, scripted=False, pages=1, wasmtime=wasmtime)
    if answers != read_displayed_answers(run, workload):
        sys.exit("Inspect AI's answers differ from the gate's, so the times are not comparable")
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        gate_seconds = measure_gate(Path(sys.argv[1]), Path(directory, "run"))
        peer_seconds = measure_peer(Path(directory, "run"))
    print(
        f"  Inspect AI, browser and wasmtime at once, no weights check: {peer_seconds:.1f} s, "
        f"{peer_seconds / gate_seconds:.2f}x the gate's time"
    )
