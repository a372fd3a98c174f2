"""The root command group, and the conversion of exceptions to messages and exit codes."""

import errno
import importlib
import io
import logging
import os
import signal
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, override

import typer
from typer.core import TyperGroup

from gate_action import __version__
from gate_action.cli.overview import COMMANDS, OVERVIEW
from gate_action.github.action.stage_status import get_error_status
from gate_action.system.console import print_message
from gate_core.errors import Exit, GateError
from gate_core.json_limits import MAX_INTEGER_DIGITS


class _LazyCommands(Mapping[str, object]):
    """Imports a command's module when the command is looked up."""

    def __getitem__(self, name: str) -> object:
        attribute, _ = COMMANDS[name]
        command = getattr(importlib.import_module(f"gate_action.cli.{name}"), attribute)
        parent = typer.Typer(rich_markup_mode=None)
        if isinstance(command, typer.Typer):
            parent.add_typer(command, name=name)
        else:
            parent.command(name)(command)
        return typer.main.get_group(parent).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _LazyCommandGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:  # noqa: ANN401
        options["commands"] = _LazyCommands()
        super().__init__(**options)

    @override
    def get_help(self, ctx: object) -> str:
        return OVERVIEW


app = typer.Typer(
    cls=_LazyCommandGroup,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(is_requested: bool) -> None:  # noqa: FBT001
    if is_requested:
        typer.echo(f"eval-gate {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,  # noqa: FBT002
) -> None:
    """Declare the options that precede a command."""


def run_app(arguments: Sequence[str]) -> int:
    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it.
        signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))
    sys.set_int_max_str_digits(MAX_INTEGER_DIGITS)  # PYTHONINTMAXSTRDIGITS must not change a score.
    # asyncio logs the exception of an unawaited task, whose text may contain holdout text.
    logging.getLogger("asyncio").disabled = not os.environ.get("EVAL_GATE_TRACEBACK")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may not encode every answer.
    try:
        _require_utf8([*arguments, str(Path.cwd())])
        app(arguments, prog_name="eval-gate")
    except Exception as error:  # noqa: BLE001
        return _report_error(error)
    return Exit.PASS


def _require_utf8(values: Sequence[str]) -> None:
    """Exit unless all `values` are valid UTF-8: paths and names are stored in JSON."""
    for value in values:
        try:
            value.encode()
        except UnicodeEncodeError:
            print_message(f"error: {value!a} is not UTF-8; rename it")
            sys.exit(Exit.BAD_INPUT)


def _report_error(error: Exception) -> int:
    if isinstance(error, GateError):
        print_message(f"error: {error}")
        return get_error_status(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        print_message("error: the disk is full; free disk space, then rerun with --resume")
        return Exit.INCOMPLETE
    if isinstance(error, OSError) and error.filename:
        print_message(f"error: {error.filename}: {error.strerror}")
        return Exit.BAD_INPUT
    # The exception text may contain holdout text, so by default only its location is printed.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = f"{frame.filename}:{frame.lineno}"
    print_message(f"error: internal error ({type(error).__name__} at {location}), so there is no verdict")
    if os.environ.get("EVAL_GATE_TRACEBACK"):
        traceback.print_exception(error, file=sys.stderr)
    else:
        print_message("Set EVAL_GATE_TRACEBACK=1 to print the traceback, and please report this error.")
    return Exit.INCOMPLETE
