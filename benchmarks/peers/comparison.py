"""Compares the gate with its peers on one app and prompt list: comparison.py ROUNDS. Run by `bench.py`."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from runners import Workload, run_gate, run_inspect_ai, run_promptfoo, serve_site
from timing import format_load_average, time_gate

import tinyrustlm_example
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.hardware import get_current_hardware
from prompt_bank.case_file import serialize_case
from prompt_bank.public_bank import distribute_counts, draw_public_cases
from prompt_bank.seeds import convert_int_to_seed
from tinyrustlm_example.modeltools.tiny import write_tiny_model

CASES = 200
# The page's default, so that the peers enter only the prompt.
MAX_TOKENS = 64
CORES = get_current_hardware().cores
GATE = "eval-gate, every check"
RUNNERS = {
    GATE: run_gate,
    "Inspect AI, mouse, one page": partial(run_inspect_ai, scripted=False, pages=1),
    "Inspect AI, mouse, a page a core": partial(run_inspect_ai, scripted=False, pages=CORES),
    "promptfoo, mouse": partial(run_promptfoo, scripted=False),
    "Inspect AI, script, a page a core": partial(run_inspect_ai, scripted=True, pages=CORES),
    "promptfoo, script": partial(run_promptfoo, scripted=True),
}


def prepare_workload(directory: Path) -> Workload:
    project, model, cases_path = (
        Path(tinyrustlm_example.__file__).parent,
        directory / "tiny.slm",
        directory / "cases.jsonl",
    )
    write_tiny_model(model)
    public_cases = draw_public_cases(convert_int_to_seed(0), distribute_counts(CASES))
    cases = [case.model_copy(update={"max_tokens": MAX_TOKENS}) for case in public_cases]
    cases_path.write_text("".join(serialize_case(case) + "\n" for case in cases))
    time_gate("build", project, "--model", model, "--out", directory / "built")
    prompts = {case.case_id: case.prompt for case in cases}
    return Workload(project, model, cases_path, prompts, serve_site(RunDirectory(directory / "built").site))


def run_rounds(workload: Workload, directory: Path, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in RUNNERS}
    expected: list[str] = []
    for number in range(1, rounds + 1):
        for name, runner in RUNNERS.items():
            seconds, answers = runner(workload, Path(tempfile.mkdtemp(dir=directory)))
            expected = expected or answers
            if mismatch_count := sum(
                actual != reference for actual, reference in zip(answers, expected, strict=True)
            ):
                sys.exit(
                    f"{name} differs from the gate on {mismatch_count} answers, so the times are not comparable"
                )
            times[name].append(seconds)
            print(f"  round {number}: {name}: {seconds:.2f} s, {format_load_average()}", flush=True)
    print(f"All gave the same {len(expected)} answers, {len(set(expected))} of them distinct.")
    return times


def main(rounds: int) -> None:
    print(f"\nThe example, the tiny model, {CASES} prompts, whole commands")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        times = run_rounds(prepare_workload(Path(directory)), Path(directory), rounds)
    for name, durations in times.items():
        ratio = median(durations) / median(times[GATE])
        print(
            f"{name:<34} {median(durations):6.2f} s ({min(durations):.2f} to {max(durations):.2f})  {ratio:4.1f}x"
        )
    print("Target: the faster peer takes 3x.")


if __name__ == "__main__":
    main(int(sys.argv[1]))
