"""Renders `report.html`: one self-contained file, whose CSP allows only its inline script and style."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache

from jinja2 import Template
from markupsafe import Markup, escape

from gate_action.reporting.case_rows import CaseRow, MetricRow
from gate_action.reporting.templating import TEMPLATE_DIRECTORY, create_environment
from gate_action.reporting.view import ReportView
from gate_core.escaping import escape_nonprinting

MAX_CHARACTERS = 20_000

_SCRIPTS = ("diff.js", "case.js", "table.js")
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


@cache
def load_page_template() -> Template:
    style = (TEMPLATE_DIRECTORY / "report.css").read_text(encoding="utf-8")
    script = "\n".join((TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    environment = create_environment(autoescape=True)
    environment.finalize = lambda value: _format_text(value) if type(value) is str else value
    environment.filters["render_code_spans"] = _render_code_spans
    assets = {"style": Markup(style), "script": Markup(script)}  # noqa: S704
    hashes = {"style_hash": _compute_csp_hash(style), "script_hash": _compute_csp_hash(script)}
    return environment.get_template("report.html", globals={**assets, **hashes})


def render_page(view: ReportView) -> Iterator[bytes]:
    return map(str.encode, load_page_template().generate(view=view, data=_iter_case_json(view.cases)))


def _format_text(text: str) -> str:
    """Escape `text` and truncate it to `MAX_CHARACTERS`: a run can have thousands of 1 MB answers."""
    excess = len(text) - MAX_CHARACTERS
    suffix = f"… [{excess:,} more characters]" if excess > 0 else ""
    return escape_nonprinting(text[:MAX_CHARACTERS]) + suffix


def _compute_csp_hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _render_code_spans(markdown: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else escape(part)
        for index, part in enumerate(markdown.split("`"))
    )


def _iter_case_json(cases: Iterable[CaseRow]) -> Iterator[Markup]:
    """Yield a JSON document in chunks. Metrics repeat across cases, so cases reference them by index."""
    metrics: dict[MetricRow, int] = {}
    yield Markup('{"cases":[')
    for index, case in enumerate(cases):
        yield Markup("," if index else "") + _encode_inline_json(_serialize_case(case, metrics))  # noqa: S704
    rows = [[row.name, row.passed, row.value, row.threshold, _format_text(row.reason)] for row in metrics]
    yield Markup('],"metrics":') + _encode_inline_json(rows) + Markup("}")


def _encode_inline_json(value: object) -> Markup:
    # Escaping `<` prevents the data from closing the script element or opening a comment.
    return Markup(_JSON.encode(value).replace("<", "\\u003c"))  # noqa: S704


def _serialize_case(case: CaseRow, metrics: dict[MetricRow, int]) -> dict[str, object]:
    fields: dict[str, object] = {
        "id": case.id,
        "pool": case.pool,
        "area": case.area,
        "tier": case.tier,
        "status": case.status,
        "score": case.score,
        "change": case.change,
        "blocking": case.is_blocking,
        "failure": case.failure,
        "flags": case.flags,
        "review": "\n".join(case.reviews) or None,
        "metrics": [metrics.setdefault(metric, len(metrics)) for metric in case.metrics],
    }
    if texts := case.texts:
        fields |= {"prompt": texts.prompt, "answer": texts.answer, "detail": texts.detail}
        fields |= {"reference": texts.reference, "family": texts.family}
    if base := case.base:
        fields |= {"baseAnswer": base.answer, "baseFailure": base.failure, "baseScore": base.score}
    return {
        name: _format_text(value) if isinstance(value, str) else value
        for name, value in fields.items()
        if value is not None
    }
