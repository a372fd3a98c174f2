"""Prints command results on standard output."""

import typer

from gate_action.system.console import sanitize_text


def print_output(*lines: str) -> None:
    """Print `lines` with control characters and workflow commands escaped."""
    typer.echo(sanitize_text("\n".join(lines)))
