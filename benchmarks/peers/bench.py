"""Benchmarks the gate against peer tools and its own targets. Run by `make bench`."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from peer_install import install_peers
from timing import EVAL_GATE, format_load_average, time_command, time_gate

import tinyrustlm_example
from gate_action.cli.demo import _prepare_model
from gate_action.system.cache import get_cache_root
from gate_action.system.hardware import get_current_hardware

# promptfoo sends a request even with telemetry disabled, so the peers run in a network namespace.
LOOPBACK_ONLY = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
STARTUP_SAMPLES = 30


def measure_startup() -> None:
    pairs = [
        (time_command([sys.executable, "-c", "pass"]), time_command([EVAL_GATE, "--help"]))
        for _ in range(STARTUP_SAMPLES)
    ]
    bare, gate = (1000 * median(times) for times in zip(*pairs, strict=True))
    print(
        f"\n--help: {gate:.0f} ms, bare Python: {bare:.0f} ms, {gate / bare:.1f}x (target 5x), {format_load_average()}"
    )


def measure_cached_run() -> None:
    def list_cached_files() -> set[tuple[Path, int]]:
        files = (*get_cache_root().glob("targets/*/*/release/deps/*"), *get_cache_root().glob("models/*"))
        return {(path, path.stat().st_mtime_ns) for path in files}

    with tempfile.TemporaryDirectory() as directory:
        time_gate("demo", "--tiny", "--out", Path(directory, "first"))
        before = list_cached_files()
        seconds = time_gate("demo", "--tiny", "--out", Path(directory, "second"))
    print(f"\nA second `demo --tiny`: {seconds:.2f} s, {format_load_average()}")
    print(
        f"{len(list_cached_files() - before)} of {len(before)} built or converted files were regenerated (target 0)"
    )


def run_peer_benchmark(script: str, argument: object) -> None:
    if subprocess.run([*LOOPBACK_ONLY, "true"], check=False).returncode:
        sys.exit("cannot create a loopback-only network namespace; enable user namespaces and install `ip`")
    install_peers()
    command = [*LOOPBACK_ONLY, sys.executable, Path(__file__).with_name(script), str(argument)]
    if status := subprocess.run(command, check=False).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=3, help="number of peer comparison rounds; 0 skips the comparison"
    )
    parser.add_argument(
        "--real-model", type=int, default=0, metavar="ROUNDS", help="number of pull request runs on SmolLM2"
    )
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    hardware = get_current_hardware()
    print(f"{hardware.cores} cores of {hardware.cpu}, {hardware.memory_bytes >> 30} GiB, {hardware.os}")
    measure_startup()
    measure_cached_run()
    for _ in range(arguments.real_model):
        run_peer_benchmark(
            "real_model.py", _prepare_model(Path(tinyrustlm_example.__file__).parent, tiny=False)
        )
    if arguments.rounds:
        run_peer_benchmark("comparison.py", arguments.rounds)


if __name__ == "__main__":
    main()
