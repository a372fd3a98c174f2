"""The browser's only proxy: serves the snapshot, and records and rejects every other request."""

import asyncio
import hashlib
import mimetypes
import re
import secrets
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import h11

from gate_action.execution.browser import csp
from gate_action.execution.browser.scripts import VIOLATION_ORIGIN
from gate_action.formats.allow_policy import AllowPolicy
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.events import IncidentKind
from gate_core.errors import SubjectError
lazy from gate_action.execution.browser.tls import get_server_context

MAX_BODY_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 20
_IDLE_SECONDS, _MAX_IDLE_POLLS = 0.05, 20
# Some Chrome versions contact Google from every new browser context, and so through the page's proxy.
_VENDOR_ORIGIN = re.compile(r"https://([\w-]+\.)*(google|googleapis|gstatic)\.com(/|$)")
_WORKER_DESTINATIONS = ("worker", "sharedworker")
# Only the built-in table, so that the host's mime.types has no effect.
_MEDIA_TYPES = mimetypes.MimeTypes().types_map[True] | {".js": "text/javascript", ".mjs": "text/javascript"}

IncidentHandler = Callable[[IncidentKind, str], None]


class ChangedFileError(Exception):
    """A snapshot file does not match its manifest digest."""


class ProxyServer:
    def __init__(
        self,
        site: Path,
        artifacts: ArtifactManifest,
        allow: AllowPolicy,
        tracer: str,
        notify: IncidentHandler,
    ) -> None:
        self._site, self._files, self._allow = site, artifacts.files, allow
        self._tracer, self._on_incident = tracer.encode() + b"\n", notify
        self.on_missing_file: Callable[[str], None] = lambda _: None
        self._assets = {asset.url: asset for asset in allow.assets}
        for asset in allow.assets:
            if asset.path not in self._files:
                raise SubjectError(
                    "asset_not_served",
                    f"allow.assets maps {asset.url} to {asset.path}, which is not a served file; "
                    "add the file at that path under [app] root",
                )
        self._report_path, self._blank_path = f"/{secrets.token_hex(8)}", f"/{secrets.token_hex(8)}"
        self._connections: set[asyncio.StreamWriter] = set()
        self._request_count = 0
        self._error: Exception | None = None
        self.origin = ""

    @property
    def blank_url(self) -> str:
        return self.origin + self._blank_path

    @asynccontextmanager
    async def listen(self) -> AsyncIterator[None]:
        listener = await asyncio.start_server(self._handle_connection, "127.0.0.1", 0)
        self.origin = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        try:
            yield
        finally:
            listener.close()
            for writer in self._connections:
                writer.transport.abort()
        self._raise_pending_error()

    async def wait_until_idle(self) -> None:
        """Wait until no new request arrives for `_IDLE_SECONDS`."""
        for _ in range(_MAX_IDLE_POLLS):
            previous_count = self._request_count
            await asyncio.sleep(_IDLE_SECONDS)
            if self._request_count == previous_count:
                break
        self._raise_pending_error()

    def _raise_pending_error(self) -> None:
        """A request that raised an error was not recorded, so the page must not pass the network check."""
        if self._error:
            raise self._error

    async def _handle_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(writer)
        try:
            await self._serve_requests(reader, writer)
        except Exception as error:  # noqa: BLE001
            self._error = error
        finally:
            self._connections.discard(writer)
            writer.close()

    async def _serve_requests(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        http, tunnel = h11.Connection(h11.SERVER), ""
        with suppress(h11.ProtocolError, OSError, ChangedFileError, asyncio.CancelledError):
            while isinstance(request := await _read_event(http, reader), h11.Request):
                self._request_count += 1
                method, url = request.method.decode(), tunnel + request.target.decode(errors="replace")
                if method == "CONNECT" and (tunnel := await self._open_tunnel(url, writer)):
                    http = h11.Connection(h11.SERVER)
                    continue
                # Record the incident before reading the body, which a page could leave incomplete.
                path = None if _is_browser_internal(url, request) else self._resolve_path(method, url)
                body = b""
                while isinstance(part := await _read_event(http, reader), h11.Data):
                    body += part.data[: MAX_BODY_BYTES - len(body)]
                for event in self._build_response(request, path, body):
                    writer.writelines(http.send_with_data_passthrough(event) or ())
                    await writer.drain()
                http.start_next_cycle()

    async def _open_tunnel(self, host: str, writer: asyncio.StreamWriter) -> str:
        """Terminate TLS for `host` if its requests must be inspected. Return its origin, else an empty string."""
        origin = f"https://{host.removesuffix(':443')}"
        if origin not in map(csp.get_origin, self._assets) and not _VENDOR_ORIGIN.match(origin):
            return ""
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(get_server_context())
        return origin

    def _resolve_path(self, method: str, url: str) -> str | None:
        """Return the local path for `url`, or record an incident and return None if it is remote."""
        if url.startswith(f"{self.origin}/"):
            return unquote(urlsplit(url).path)
        if (asset := self._assets.get(url)) and method in ("GET", "HEAD"):
            with suppress(OSError):
                if asset.has_matching_digest(self._site / asset.path):
                    return f"/{asset.path}"
            self._on_incident(
                IncidentKind.CHANGED_FILE, f"{asset.path} does not match the allow.assets integrity of {url}"
            )
        elif url.startswith(f"{VIOLATION_ORIGIN}/"):
            self._report_incident(csp.parse_violation_url(url, self.origin, self._allow))
        # A request target in origin form did not come from the browser, which uses the absolute form.
        elif not url.startswith("/") and f"http://{url}" != self.origin:
            self._on_incident(IncidentKind.REMOTE_REQUEST, f"{method} {url}")
        return None

    def _build_response(self, request: h11.Request, path: str | None, body: bytes) -> Iterator[h11.Event]:
        headers = {name.decode(): value.decode(errors="replace") for name, value in request.headers}
        if path is None:
            # A navigation gets 204, which keeps the current document for the screenshot.
            return self._build_empty_response(204 if "upgrade-insecure-requests" in headers else 403)
        if path == self._report_path:
            self._report_incident(csp.parse_csp_report(body, self.origin, self._allow))
            return self._build_empty_response(204)
        if path == self._blank_path:
            return self._build_empty_response(200, ("content-type", "text/html"))
        return self._serve_file(request.method.decode(), path, headers)

    def _serve_file(self, method: str, path: str, headers: dict[str, str]) -> Iterator[h11.Event]:
        name = path[1:] + ("index.html" if path.endswith("/") else "")
        if "service-worker" in headers:
            self._on_incident(IncidentKind.SERVICE_WORKER, path)
            return self._build_empty_response(403)
        is_for_worker = headers.get("sec-fetch-dest") in _WORKER_DESTINATIONS
        # A module worker's imports have the worker's destination, but the mode `cors`.
        if is_for_worker and headers.get("sec-fetch-mode") != "cors" and name not in self._allow.workers:
            self._on_incident(IncidentKind.WORKER, path)
            return self._build_empty_response(403)
        if f"{name}/index.html" in self._files:
            return self._build_empty_response(301, ("location", f"{quote(path)}/"))
        if name not in self._files or method not in ("GET", "HEAD"):
            if name != "favicon.ico":
                self._on_incident(IncidentKind.MISSING_FILE, f"{method} {path}")
            if name not in self._files:
                self.on_missing_file(name)
            return self._build_empty_response(404)
        # No protocol preloads a script into a worker in every browser, so prepend the tracer to its source.
        return self._stream_file(name, self._tracer if is_for_worker else b"", with_body=method == "GET")

    def _report_incident(self, incident: tuple[IncidentKind, str] | None) -> None:
        if incident:
            self._on_incident(*incident)

    def _build_head(self, status: int, size: int, *headers: tuple[str, str]) -> h11.Response:
        policy = csp.build_policy_header(self._allow, self.origin + self._report_path)
        common_headers = [
            ("content-length", str(size)),
            ("cache-control", "no-store"),
            *([("access-control-allow-origin", "*")] if self._assets else []),
            ("content-security-policy", policy),
        ]
        return h11.Response(status_code=status, headers=[*common_headers, *headers])

    def _build_empty_response(self, status: int, *headers: tuple[str, str]) -> Iterator[h11.Event]:
        yield self._build_head(status, 0, *headers)
        yield h11.EndOfMessage()

    def _stream_file(self, name: str, prefix: bytes, *, with_body: bool) -> Iterator[h11.Event]:
        media_type = _MEDIA_TYPES.get(Path(name).suffix.lower(), "application/octet-stream")
        charset = "; charset=utf-8" if media_type.startswith("text/") else ""
        size = len(prefix) + self._files[name].bytes
        yield self._build_head(200, size, ("content-type", media_type + charset))
        if with_body:
            yield h11.Data(prefix)
            yield from map(h11.Data, self._iter_verified_chunks(name))
        yield h11.EndOfMessage()

    def _iter_verified_chunks(self, name: str) -> Iterator[bytes]:
        """Yield the file in chunks, withholding the last until the digest matches the manifest."""
        digest, pending_chunk, remaining = hashlib.sha256(), b"", self._files[name].bytes
        with suppress(OSError), (self._site / name).open("rb") as file:
            while chunk := file.read(min(remaining, _CHUNK_BYTES)):
                yield pending_chunk
                digest.update(chunk)
                pending_chunk, remaining = chunk, remaining - len(chunk)
        if digest.hexdigest() != self._files[name].sha256:
            self._on_incident(IncidentKind.CHANGED_FILE, name)
            raise ChangedFileError(name)
        yield pending_chunk


def _is_browser_internal(url: str, request: h11.Request) -> bool:
    """A page cannot set or remove these headers. A page-initiated prefetch has `Sec-Purpose`."""
    headers = dict(request.headers)
    is_internal = headers.get(b"sec-fetch-site") == b"none" and b"sec-purpose" not in headers
    return is_internal and headers.get(b"sec-fetch-mode") != b"navigate" and bool(_VENDOR_ORIGIN.match(url))


async def _read_event(http: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := http.next_event()) is h11.NEED_DATA:
        http.receive_data(await reader.read(1 << 16))
    return event
