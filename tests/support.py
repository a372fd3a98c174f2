"""Creates modifiable copies of the example app, and runs the gate as a subprocess."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

import tinyrustlm_example
from gate_core.errors import GateError
from tinyrustlm_example.modeltools.tiny import write_tiny_model

REPOSITORY = Path(__file__).parent.parent
SHARED = REPOSITORY.parent / "shared"
EXAMPLE = Path(tinyrustlm_example.__file__).parent
EVAL_GATE = [sys.executable, "-m", "gate_action"]

FEW_CASES = 'version = "test"\n[cases]\npull-request = 2\n'
# Shortens the tests of pages that never render the expected answer.
SHORT_TIMEOUTS = "[limits]\nsettle-seconds = 0.3\npatience-seconds = 0.6\n"


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    directory: Path | None = None

    def __repr__(self):
        return f"exit {self.code}\n{self.stdout[-2500:]}\n{self.stderr[-2500:]}"

    def read_json(self, name):
        return json.loads((self.directory / name).read_text(encoding="utf-8"))

    @cached_property
    def report(self):
        return self.read_json("report.json")

    @property
    def violations(self):
        return set(self.report["integrity"]["critical_failures"])

    @property
    def cases(self):
        return {case["case_id"]: case for case in self.report["cases"]}

    def list_events(self, kind):
        with (self.directory / "journal.jsonl").open(encoding="utf-8") as lines:
            return [event for line in lines if (event := json.loads(line)["event"])["kind"] == kind]


def run_gate(*arguments, cwd=None, env=None, stdin=None, timeout=600):
    process = subprocess.run(
        [*EVAL_GATE, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin or "",
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    return Run(process.returncode, process.stdout, process.stderr)


class App:
    """The example with the tiny model, in `directory`/app. Run directories are created in `directory`."""

    def __init__(self, directory, wasm=None):
        self.path = directory / "app"
        self.model = self.path / "models" / "model.slm"
        self.browser = os.environ.get("EVAL_GATE_TEST_BROWSER")
        self._run_count = 0
        shutil.copytree(EXAMPLE, self.path, ignore=shutil.ignore_patterns("*.py", "__pycache__", "target"))
        self.use_model()
        self.write_policy(FEW_CASES)
        if wasm:
            shutil.copy(wasm, self.path / "runtime.wasm")
            self.replace("eval-gate.toml", 'manifest-path = "Cargo.toml"', 'wasm = "runtime.wasm"')

    def use_model(self, **options):
        self.model.parent.mkdir(exist_ok=True)
        write_tiny_model(self.model, **options)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def append(self, name, text):
        self.write(name, (self.path / name).read_text(encoding="utf-8") + "\n" + text)

    def replace(self, name, old, new):
        text = (self.path / name).read_text(encoding="utf-8")
        assert old in text, f"{name} no longer contains {old!r}"
        self.write(name, text.replace(old, new))

    def write_policy(self, text):
        self.write("eval-policy.toml", text)

    def write_custom_cases(self, *prompts, **fields):
        """Write a case for each prompt, and return the arguments that run them."""
        cases = [
            {"case_id": f"c{number}", "focus_area": "greeting_chat", "prompt": prompt, **fields}
            for number, prompt in enumerate(prompts, start=1)
        ]
        self.write("cases.jsonl", "".join(json.dumps(case) + "\n" for case in cases))
        return "--cases", self.path / "cases.jsonl"

    def run(self, *arguments, out=None, env=None):
        self._run_count += 1
        out = out or self.path.parent / f"run-{self._run_count}"
        browser = ("--browser", self.browser) if self.browser else ()
        run = run_gate("run", self.path, "--out", out, *browser, *arguments, cwd=self.path.parent, env=env)
        run.directory = out
        return run


@contextmanager
def raises_code(code):
    """Like `pytest.raises`, for a `GateError` with this `code`."""
    with pytest.raises(GateError) as raised:
        yield raised
    assert raised.value.code == code, raised.value
