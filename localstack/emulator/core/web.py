"""Small HTTP servers and clients that stay on loopback."""

import json
import logging
import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from emulator.core.base import to_json

LOG = logging.getLogger(__name__)
LOOPBACK = "127.0.0.1"

type JsonApp = Callable[[str, str, Any], tuple[int, Any]]


def free_port() -> int:
    """A port for a program that cannot be told to choose its own."""
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


class Exchange(BaseHTTPRequestHandler):
    """Sends every method to `answer`, over connections that are kept alive."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> None:
        raise NotImplementedError

    def do_GET(self) -> None:
        self.answer()

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The call log replaces the access log."""

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def send_json(self, status: int, document: Any) -> None:
        body = to_json(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self) -> None:
        """Binds without the name lookup that the base class makes."""
        self.socket.bind(self.server_address)


def serve_json(app: JsonApp) -> str:
    """Serves `app(method, target, body)` in the background, and returns its URL."""

    class Handler(Exchange):
        def answer(self) -> None:
            try:
                reply = app(self.command, self.path, json.loads(self.read_body() or b"{}"))
            except json.JSONDecodeError as error:
                reply = 400, {"code": "BadRequest", "message": str(error)}
            except Exception as error:
                LOG.exception("%s %s failed", self.command, self.path)
                reply = 500, {"code": "EmulatorError", "message": repr(error)}
            self.send_json(*reply)

    server = _Server((LOOPBACK, 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{LOOPBACK}:{server.socket.getsockname()[1]}"
