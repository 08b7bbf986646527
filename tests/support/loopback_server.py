"""An HTTP server on loopback, whose responses a test supplies."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from urllib.parse import parse_qsl, urlsplit

DROP_CONNECTION = object()  # close the connection without responding
NEVER_RESPOND = object()  # send nothing until the server stops


@dataclass
class RecordedRequest:
    """A request that the server received."""

    target: str
    headers: Message
    body: bytes
    arrival_time: float

    @property
    def path(self):
        """The URL's path, without its query string."""
        return urlsplit(self.target).path

    @property
    def params(self):
        """The parameters of the form body or, without one, of the query string."""
        is_form = "urlencoded" in self.headers.get("Content-Type", "")
        return dict(parse_qsl(self.body.decode() if is_form else urlsplit(self.target).query))

    def __str__(self):
        return f"{self.target} {self.headers} {self.body}"


@dataclass
class MockResponse:
    """An HTTP response. The body is text, bytes, an iterator of bytes, or any other value as JSON."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def make_sequence_handler(*responses):
    """Return a handler that gives each of `responses` in order, and then repeats the last."""
    remaining = list(responses)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class LoopbackServer(ThreadingHTTPServer):
    """Serves in a background thread, and records each request.

    `handler` takes a RecordedRequest. It returns a MockResponse, a body, DROP_CONNECTION or NEVER_RESPOND.
    """

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.handler = handler
        self.requests = []
        self.stop_event = threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        """Release any waiting requests and close the server."""
        self.stop_event.set()
        self.shutdown()
        self.server_close()

    @property
    def request_intervals_seconds(self):
        """The time between each two consecutive requests."""
        return [later.arrival_time - earlier.arrival_time for earlier, later in pairwise(self.requests)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # some tests make the client disconnect
            super().handle()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = RecordedRequest(self.path, self.headers, body, time.monotonic())
        self.server.requests.append(request)
        response = self.server.handler(request)
        if response is NEVER_RESPOND:
            self.server.stop_event.wait()
        if response is NEVER_RESPOND or response is DROP_CONNECTION:
            self.close_connection = True
        else:
            self._send_mock_response(
                response if isinstance(response, MockResponse) else MockResponse(response)
            )

    do_POST = do_GET

    def _send_mock_response(self, response):
        body = response.body
        headers = {"Connection": "close"}
        if not hasattr(body, "__next__"):
            if not isinstance(body, bytes):
                body = (body if isinstance(body, str) else json.dumps(body)).encode()
            headers = {"Content-Length": len(body)}
            body = [body]
        self.send_response(response.status)
        for name, value in (headers | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass
