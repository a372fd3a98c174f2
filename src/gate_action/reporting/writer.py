"""Writes the public reports into the run directory, and the private report outside it."""

import os
from pathlib import Path

from gate_action.reporting.html_report import load_page_template, render_page
from gate_action.reporting.junit import render_junit
from gate_action.reporting.summary import load_summary_template, render_summary
from gate_action.reporting.view import build_view
from gate_action.storage.run_result import RunResult
from gate_action.system.filesystem import write_atomic_file, write_chunks
from gate_core.errors import UsageError

PAGE_NAME, SUMMARY_NAME, JUNIT_NAME = "report.html", "summary.md", "junit.xml"


def compile_templates() -> None:
    """Warm the template caches, for a caller that is idle before the verdict."""
    load_summary_template()
    load_page_template()


def write_views(result: RunResult) -> None:
    view = build_view(result)
    write_atomic_file(result.directory.path / SUMMARY_NAME, render_summary(view))
    write_chunks(result.directory.path / JUNIT_NAME, render_junit(view))
    write_chunks(result.directory.path / PAGE_NAME, render_page(view))


def write_private_copy(result: RunResult, path: Path) -> None:
    if path.resolve().is_relative_to(result.directory.path.resolve()):
        raise UsageError(
            "secret_path_unsafe",
            f"--private {path} is inside the run directory, which is published; choose a path outside it",
        )
    page = render_page(build_view(result, private=True))
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        message = f"{path} already exists and is never overwritten; choose another --private path"
        raise UsageError("output_exists", message) from None
    with os.fdopen(descriptor, "wb") as file:
        file.writelines(page)
