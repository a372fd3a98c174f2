"""An internal exception whose message contains a sealed prompt."""

import os
import subprocess
import sys

import pytest

from tests.gate_action.holdout_project import LEAK_SCRIPT, HoldoutProject
from tests.prompt_bank.packs.samples import CANARY
from tests.support import Run

FAULT_INJECTION_SCRIPT = f"""
import pkgutil, sys
from gate_action.cli import main

module, name = pkgutil.resolve_name(sys.argv.pop(1)), sys.argv.pop(1)
original = getattr(module, name)

def raise_on_canary(*arguments):
    if {CANARY!r} in repr(arguments):
        raise RuntimeError(arguments)
    return original(*arguments)

setattr(module, name, raise_on_canary)
main()
"""
PATCH_TARGETS = {
    "judge": ("gate_action.judge.pending_slot", "score_answer"),
    "server": ("gate_action.execution.browser.server", "unquote"),
}


@pytest.mark.parametrize("target", PATCH_TARGETS)
def test_internal_error_writes_no_report_and_leaks_no_holdout(tmp_path, example_wasm, target):
    owner, out = HoldoutProject(tmp_path, example_wasm), tmp_path / "run"
    owner.app.append("web/runtime.js", LEAK_SCRIPT.replace("LEAK", ""))
    arguments = ("run", owner.app.path, "--mode", "manual_audit", "--pool", "sealed", "--out", out)
    process = subprocess.run(
        [sys.executable, "-c", FAULT_INJECTION_SCRIPT, *PATCH_TARGETS[target], *arguments],
        env=os.environ | owner.env | {"EVAL_GATE_TRACEBACK": ""},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    run = Run(process.returncode, process.stdout, process.stderr, out)
    owner.assert_nothing_leaked(run)
    assert (run.code, "internal error (RuntimeError" in run.stderr) == (5, True), run
    assert not (out / "report.json").exists()
