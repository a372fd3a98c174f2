"""The `eval-gate` command line: parses arguments, prints results and returns exit codes."""

import sys
lazy import atexit
lazy import gc

from gate_action.cli.overview import OVERVIEW
lazy from gate_action.cli.app import run_app

_GC_THRESHOLD = 50_000


def main() -> None:
    if sys.argv[1:] == ["--help"]:  # Importing typer alone takes several times the interpreter's startup.
        sys.stdout.write(OVERVIEW + "\n")
        return
    # Imports create little garbage, yet collecting during them and at exit adds a third to their time.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)
    sys.exit(run_app(sys.argv[1:]))
