"""`eval-gate replay`."""

from itertools import count
from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from gate_action.cli.options import RunArgument
from gate_action.cli.output import print_output
from gate_action.system.console import TerminalProgress
from gate_core.errors import Exit
lazy from gate_action.cli.interrupts import format_options, format_positional, suggest_continuation
lazy from gate_action.pipeline import run_replay
lazy from gate_action.pipeline.run_options import parse_browser
lazy from gate_action.storage.run_directory import RunDirectory

MAX_ROWS = 20


def replay_cases(
    run: RunArgument,
    *,
    browser: Annotated[str | None, typer.Option(help="chrome or firefox; by default the run's own.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The directory for replay.json; by default in RUN/replays/."),
    ] = None,
) -> None:
    """Rerun a run's sealed cases, and compare each result with the stored one."""
    browser_name = parse_browser(browser) if browser else None

    def get_continuation_arguments() -> list[str]:
        values = {"--browser": browser, "--out": out and _find_unused_path(out)}
        return ["replay", format_positional(run), *format_options(values)]

    with suggest_continuation(get_continuation_arguments):
        result = asyncio.run(run_replay.replay_run(RunDirectory(run), browser_name, out, TerminalProgress()))
    if not result.record:
        print_output(f"INCOMPLETE: {'; '.join(result.verdict.reasons)}; replay again")
        raise typer.Exit(Exit.INCOMPLETE)
    comparison = result.record.comparison
    lines = [f"{case.case_id}: {', '.join(case.fields)}" for case in comparison.differences[:MAX_ROWS]]
    if distance := comparison.distance:
        lines.append(
            f"Scores changed by {distance.mean:.2f} points per case ({distance.confidence:.0%} interval "
            f"{distance.low:.2f} to {distance.high:.2f}); the policy allows {distance.limit:g}."
        )
    if result.record.is_shadow:
        lines.append("Note: another harness sealed this run, so this is a shadow run of the current harness.")
    if comparison.matches:
        lines.append(
            f"REPRODUCED in {result.record.browser}: {comparison.compared - comparison.different} of "
            f"{comparison.compared} cases are identical; the replay's decision is {result.verdict.decision}"
        )
    else:
        lines.append(f"DIFFERENT in {result.record.browser}: {'; '.join(comparison.reasons)}")
    print_output(*lines, f"Result: {result.path / run_replay.REPLAY_FILE_NAME}")
    raise typer.Exit(Exit.PASS if comparison.matches else Exit.FAIL)


def _find_unused_path(out: Path) -> Path:
    """Return `out` if empty, else a numbered sibling: an interrupted replay's journal may record a violation."""
    if not out.is_dir() or not any(out.iterdir()):
        return out
    return next(path for index in count(2) if not (path := Path(f"{out.absolute()}-{index}")).exists())
