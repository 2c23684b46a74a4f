"""A mock of a hosted provider, on loopback. It holds requests to its format's rules, and streams scripted replies."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "mock-key-0123456789"


@dataclass
class Say:
    """A reply, in no provider's format."""

    tool: str = ""
    arguments: dict | str = field(default_factory=dict)
    text: str = ""
    ending: str = "done"  # or length, or blocked
    read: int = 1000
    cached: int = 600
    written: int = 50
    thought: int = 20
    events: slice = field(default_factory=lambda: slice(None))  # those that are sent

    @property
    def written_arguments(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(eq=False)
class Rejected(Exception):
    message: str
    status: int = 400
    fields: dict = field(default_factory=dict)  # of the error, beside its message


@dataclass
class Stall:
    """No reply, until the client hangs up."""

    drip: bytes = b""  # sent again and again meanwhile


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    thoughts: list = field(default_factory=list)  # for each earlier reply in it, the number of its reasoning or None
    max_tokens: int | None = None
    effort: object = None


class MockProvider:
    def __init__(self, format, script):
        """`script` is the answers in turn, of which the last is repeated, or a function of the request."""
        self.format = format
        self.seen = []
        self.violations = []
        self.hung_up = threading.Event()
        self._script = script if callable(script) else lambda _: script[min(len(self.seen), len(script)) - 1]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + format.base

    def answer(self, seen):
        try:
            self.format.check(seen)
        except Rejected as violation:
            self.violations.append(violation.message)
            return violation
        self.seen.append(seen)
        return self._script(seen)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server.mock
        raw = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/token":  # Google's, for a service account
            return self._send(200, "application/json", json.dumps({"access_token": KEY, "expires_in": 3600}).encode())
        seen = Seen(self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(raw))
        answer = mock.answer(seen)
        if isinstance(answer, Rejected):
            return self._send(answer.status, "application/json", mock.format.error(answer).encode())
        if isinstance(answer, Stall):
            return self._stall(answer.drip)
        if not seen.body.get("stream") and hasattr(mock.format, "whole"):
            return self._send(200, "application/json", json.dumps(mock.format.whole(answer, len(mock.seen))).encode())
        events = list(mock.format.events(answer, seen, len(mock.seen)))
        return self._send(200, mock.format.content_type, b"".join(events[answer.events]))

    def do_GET(self):
        self._send(426, "text/plain", b"")  # which tells Codex that there is no WebSocket here

    def _send(self, status, content_type, data):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(data)

    def _stall(self, drip):
        if drip:
            self._send(200, self.server.mock.format.content_type, b"")
        self.connection.settimeout(0.05)
        with suppress(ConnectionError):
            while True:
                self.wfile.write(drip)
                with suppress(TimeoutError):
                    if not self.connection.recv(1):
                        break
        self.server.mock.hung_up.set()

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
