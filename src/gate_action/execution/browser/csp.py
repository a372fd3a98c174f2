"""Builds the Content Security Policy of every response and parses its violation reports."""

from urllib.parse import quote, unquote, urlsplit

from gate_action.execution.browser.scripts import VIOLATION_ORIGIN
from gate_action.formats.allow_policy import AllowPolicy
from gate_action.formats.events import IncidentKind
from gate_core.json_limits import load_json

_LOCAL_SCHEMES = ("data", "blob", "inline", "eval", "wasm-eval", "about")


def get_origin(url: str) -> str:
    return "/".join(url.split("/")[:3])


def build_connect_src(allow: AllowPolicy) -> str:
    # A CSP source expression cannot match a query string, so the proxy server compares that.
    paths = (get_origin(asset.url) + quote(urlsplit(asset.url).path, safe="/%@") for asset in allow.assets)
    return " ".join(["'self'", *paths])


def build_worker_src(allow: AllowPolicy) -> str:
    """A path list would also block a module worker's imports, so the proxy enforces `allow.workers`."""
    return "'self'" if allow.workers else "'none'"


def build_policy_header(allow: AllowPolicy, report_url: str) -> str:
    sources = build_connect_src(allow)
    return (
        f"default-src {sources} 'unsafe-inline' 'unsafe-eval' data: blob:; connect-src {sources}; "
        f"worker-src {build_worker_src(allow)}; form-action 'self'; report-uri {report_url}"
    )


def parse_csp_report(body: bytes, origin: str, allow: AllowPolicy) -> tuple[IncidentKind, str] | None:
    try:
        report = load_json(body)["csp-report"]
        directive, blocked_uri = str(report["effective-directive"]), str(report["blocked-uri"])
    except ValueError, LookupError, TypeError:
        return IncidentKind.REMOTE_REQUEST, "a blocked request with a malformed CSP report"
    if blocked_uri.startswith(f"{VIOLATION_ORIGIN}/"):
        return parse_violation_url(blocked_uri, origin, allow)
    if directive == "worker-src":
        return IncidentKind.WORKER, blocked_uri.removeprefix(origin)
    is_local = blocked_uri.partition(":")[0] in _LOCAL_SCHEMES
    kind = IncidentKind.MISSING_FILE if is_local else IncidentKind.REMOTE_REQUEST
    return kind, f"{blocked_uri} (blocked by {directive})"


def parse_violation_url(url: str, origin: str, allow: AllowPolicy) -> tuple[IncidentKind, str] | None:
    kind, _, detail = unquote(url.removeprefix(f"{VIOLATION_ORIGIN}/")).partition("/")
    if kind == "hint":
        is_allowed = detail in (origin, *(get_origin(asset.url) for asset in allow.assets))
        return None if is_allowed else (IncidentKind.REMOTE_REQUEST, f"{detail} (resource hint)")
    return IncidentKind.SERVICE_WORKER if kind == "service_worker" else IncidentKind.REMOTE_REQUEST, detail
