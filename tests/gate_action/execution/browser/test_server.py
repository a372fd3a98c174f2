"""A server error aborts the run, so no client disconnect may be treated as one."""

import asyncio
import hashlib
import socket
import ssl
import struct
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from gate_action.execution.browser.server import ProxyServer
from gate_action.formats.allow_policy import AllowPolicy
from gate_action.formats.artifacts import ArtifactManifest, ServedFile

LARGE_FILE = bytes(3 << 20)
CONNECT_REQUEST = "CONNECT www.google.com:443 HTTP/1.1\r\nHost: a\r\n\r\n"
REQUESTS = [
    "GET {origin}/large HTTP/1.1\r\nHost: a\r\n\r\n",
    "GET {origin}/%ff%00[ HTTP/1.1\r\nHost: a\r\n\r\n",
    "POST {origin}/ HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf",
    "GET http://violation.invalid/%ff HTTP/1.1\r\nHost: a\r\n\r\n",
    CONNECT_REQUEST,
    "GET {orig",
]


def send_and_disconnect(origin, request, stage, *, send_reset):
    """Send `request` and disconnect at `stage`. The only peer is the proxy, which terminates tunnels itself."""
    with socket.create_connection(("127.0.0.1", int(origin.rpartition(":")[2])), timeout=30) as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", send_reset, 0))
        client.sendall(request.replace("{origin}", origin).encode())
        if stage and request.endswith("\r\n\r\n"):
            client.recv(100)
        if stage == 2 and request == CONNECT_REQUEST:
            tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls_context.check_hostname, tls_context.verify_mode = False, ssl.CERT_NONE
            with suppress(OSError), tls_context.wrap_socket(client) as tls_socket:
                tls_socket.sendall(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")


def test_client_disconnect_is_not_server_error(tmp_path):
    (tmp_path / "large").write_bytes(LARGE_FILE)
    files = {"large": ServedFile(sha256=hashlib.sha256(LARGE_FILE).hexdigest(), bytes=len(LARGE_FILE))}

    async def serve_clients(clients):
        server = ProxyServer(
            tmp_path, ArtifactManifest.model_construct(files=files), AllowPolicy(), "", lambda *_: None
        )
        async with server.listen():
            for request, stage, send_reset in clients:
                await asyncio.to_thread(
                    send_and_disconnect, server.origin, request, stage, send_reset=send_reset
                )
            await server.wait_until_idle()
            assert server._error is None

    @settings(max_examples=15)
    @given(
        st.lists(
            st.tuples(st.sampled_from(REQUESTS), st.integers(0, 2), st.booleans()), min_size=10, max_size=20
        )
    )
    def check_clients(clients):
        asyncio.run(serve_clients(clients))

    check_clients()
