"""Servers on loopback."""

import base64
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serve_in_background(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class SilentHandlerMixin:
    def log_message(self, *_):
        pass


@contextmanager
def start_empty_server():
    """Yield the URL of a server that returns 404, and the list of requested paths."""
    requested_paths = []

    class Handler(SilentHandlerMixin, BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_error(404)

    with serve_in_background(Handler) as url:
        yield url, requested_paths


def start_git_server(root, token):
    """Serve the bare repositories in `root` through `git http-backend`, requiring `token`."""
    authorization = "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()

    class Handler(SilentHandlerMixin, BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != authorization:
                self.send_error(403)
                return
            path, _, query = self.path.partition("?")
            cgi_environment = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "job",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            }
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            response = subprocess.run(
                ["git", "http-backend"], input=body, env=cgi_environment, capture_output=True, check=False
            ).stdout
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + response)

        do_POST = do_GET  # noqa: N815

    return serve_in_background(Handler)
