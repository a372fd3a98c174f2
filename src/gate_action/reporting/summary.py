"""Renders `summary.md`, the body of a GitHub check run."""

from functools import cache

from jinja2 import Template

from gate_action.judge.report_builder import describe_evidence
from gate_action.reporting.templating import create_environment
from gate_action.reporting.view import ReportView
from gate_core.escaping import escape_markdown, format_code_span

MAX_BYTES = 65_535
_TRUNCATION_NOTICE = b"\n\n*Truncated. See `report.html` for the full report.*\n"


@cache
def load_summary_template() -> Template:
    environment = create_environment(autoescape=False)
    environment.filters |= {"code": format_code_span, "prose": escape_markdown, "evidence": describe_evidence}
    return environment.get_template("summary.md")


def render_summary(view: ReportView) -> bytes:
    return truncate_summary(load_summary_template().render(view=view).encode())


def truncate_summary(markdown: bytes) -> bytes:
    """Truncate `markdown` to `MAX_BYTES` at a line break, which no character or code span crosses.

    The verdict is on the first line, so it is always kept.
    """
    if len(markdown) <= MAX_BYTES:
        return markdown
    return markdown[: MAX_BYTES - len(_TRUNCATION_NOTICE)].rpartition(b"\n")[0] + _TRUNCATION_NOTICE
