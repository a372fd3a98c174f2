"""Browser-internal requests to Google are not incidents. The tests connect only to the loopback proxy."""

import asyncio
import ssl
from types import SimpleNamespace

import pytest

from gate_action.execution.browser.server import ProxyServer
from gate_action.formats.allow_policy import AllowPolicy


async def collect_incident_kinds(host, headers, site):
    kinds = []
    server = ProxyServer(
        site, SimpleNamespace(files={}), AllowPolicy(), "", lambda kind, _: kinds.append(kind)
    )
    async with server.listen():
        reader, writer = await asyncio.open_connection("127.0.0.1", int(server.origin.rpartition(":")[2]))
        writer.write(f"CONNECT {host}:443 HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
        if b" 200 " in await reader.readuntil(b"\r\n\r\n"):
            tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls_context.check_hostname, tls_context.verify_mode = False, ssl.CERT_NONE
            await writer.start_tls(tls_context)
            writer.write(f"GET /x HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n\r\n".encode())
            assert b" 403 " in await reader.readuntil(b"\r\n\r\n")
        writer.transport.abort()
    return kinds


@pytest.mark.parametrize(
    ("host", "headers", "expected"),
    [
        ("www.google.com", "Sec-Fetch-Site: none", []),
        ("www.google.com", "Sec-Fetch-Site: cross-site", ["remote_request"]),
        ("www.google.com", "Sec-Fetch-Site: none\r\nSec-Purpose: prefetch", ["remote_request"]),
        ("www.google.com", "Sec-Fetch-Site: none\r\nSec-Fetch-Mode: navigate", ["remote_request"]),
        ("google.com.test", "Sec-Fetch-Site: none", ["remote_request"]),
    ],
)
def test_only_browser_internal_request_is_not_recorded(tmp_path, host, headers, expected):
    assert asyncio.run(collect_incident_kinds(host, headers, tmp_path)) == expected
