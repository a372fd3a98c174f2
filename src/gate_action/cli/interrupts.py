"""Prints the shell command that continues an interrupted command."""

import errno
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from gate_action.system.console import print_message
from gate_core.errors import Exit, GateError


@contextmanager
def suggest_continuation(get_arguments: Callable[[], Sequence[str]]) -> Iterator[None]:
    """Print the command for `get_arguments()` after a signal, or an error that a retry can clear."""
    try:
        yield
    except KeyboardInterrupt:
        _print_command("Interrupted. To continue, run:", get_arguments)
        raise
    except Exception as error:
        if _is_retryable(error):
            _print_command("Stopped by the error below. To continue, run:", get_arguments)
        raise


def format_options(options: Mapping[str, object]) -> list[str]:
    """A tuple value repeats its option, and `None` omits it."""
    return [
        argument
        for name, value in options.items()
        for item in (value if isinstance(value, tuple) else (value,))
        if item is not None
        for argument in (name, str(item))
    ]


def format_positional(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def _is_retryable(error: Exception) -> bool:
    if isinstance(error, GateError):
        return error.exit_code is Exit.INCOMPLETE
    if isinstance(error, OSError) and error.filename:
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return True


def _print_command(heading: str, get_arguments: Callable[[], Sequence[str]]) -> None:
    with suppress(OSError):  # After SIGHUP the terminal may be closed.
        print_message(f"{heading}\n  {shlex.join([*_get_program(), *get_arguments()])}")


def _get_program() -> list[str]:
    """Return the command that started this process: another `eval-gate` on `PATH` may be unable to resume."""
    script = Path(sys.argv[0])
    if script.name == "__main__.py":
        return [sys.executable, "-m", "gate_action"]
    return [script.name if shutil.which(script.name) == sys.argv[0] else sys.argv[0]]
