"""Time and memory of a run by its number of cases: the example, the tiny model, short prompts. Linux only.

python benchmarks/scale.py 1000 10000
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import tinyrustlm_example
from tinyrustlm_example.modeltools.tiny import write_tiny_model

EXAMPLE = Path(tinyrustlm_example.__file__).parent
TICKS_PER_SECOND = 100


def list_process_tree(pid: int) -> list[int]:
    children_files = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(
            descendant
            for path in children_files
            for child in path.read_text().split()
            for descendant in list_process_tree(int(child))
        ),
    ]


def read_megabytes(pid: int, file: str, key: str) -> float:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


def measure_run(count: int, directory: Path) -> str:
    cases, out = directory / f"{count}.jsonl", directory / f"run-{count}"
    with cases.open("w") as file:
        for number in range(count):
            print(
                json.dumps({"focus_area": "greeting_chat", "prompt": f"Hi {number:05}", "max_tokens": 4}),
                file=file,
            )
    options = ["--model", directory / "model.slm", "--cases", cases, "--out", out]
    gate = subprocess.Popen(
        [sys.executable, "-m", "gate_action", "run", EXAMPLE, *options], stdout=subprocess.DEVNULL
    )
    start_time, gate_peak, engines_peak, gate_seconds = time.monotonic(), 0.0, 0.0, 0.0
    while gate.poll() is None:
        with suppress(OSError):  # A process may exit while it is being read.
            gate_peak = max(gate_peak, read_megabytes(gate.pid, "status", "VmHWM"))
            gate_seconds = (
                sum(map(int, Path(f"/proc/{gate.pid}/stat").read_text().split()[13:15])) / TICKS_PER_SECOND
            )
            if (out / "journal.jsonl").exists():
                used = sum(
                    read_megabytes(pid, "smaps_rollup", "Pss:") for pid in list_process_tree(gate.pid)[1:]
                )
                engines_peak = max(engines_peak, used)
        time.sleep(0.5)
    assert json.loads((out / "receipt.json").read_text())["expected"] == count
    return (
        f"{count:>7,} cases: {time.monotonic() - start_time:5.0f} s; the gate {gate_seconds:6.1f} s of CPU and "
        f"{gate_peak:4.0f} MB; its engines {engines_peak:4.0f} MB; journal "
        f"{(out / 'journal.jsonl').stat().st_size / 2**20:.1f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        write_tiny_model(Path(directory, "model.slm"))
        for size in sys.argv[1:] or ("1000", "10000"):
            print(measure_run(int(size), Path(directory)), flush=True)
