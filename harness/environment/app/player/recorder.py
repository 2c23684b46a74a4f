"""Records what happens in the browser: requests, answers, and errors."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import BrowserContext, ConsoleMessage, Error, Request, Response, WebError

from .processes import port_of
from .requests import MAX_BODY_BYTES

_MAX_EXCHANGES = 500
_MAX_LINES = 30
_RECORDED = ("document", "fetch", "xhr")  # other requests, such as for scripts, are noted only if they fail


class Recorder:
    def __init__(self, context: BrowserContext, servers: list[str]) -> None:
        self._ports = {port_of(server) for server in servers}
        self._pending: dict[Request, float] = {}  # each with the time at which it began
        self.exchanges: dict[Request, dict[str, Any]] = {}
        self.faults: list[str] = []  # any of these fails the walk-through
        self.console: list[str] = []
        self.failed_requests: list[str] = []
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", self._on_finished)
        context.on("requestfailed", self._on_failed)
        context.on("weberror", self._on_error)
        context.on("console", self._on_console)

    def is_loading(self, within: float) -> bool:
        """Whether a request is under way that began within so many seconds."""
        return any(time.monotonic() - began < within for began in self._pending.values())

    def _on_request(self, request: Request) -> None:
        if request.resource_type != "eventsource":
            self._pending[request] = time.monotonic()

    def _on_response(self, response: Response) -> None:
        request = response.request
        line = f"{request.method} {self._shown(request)} gave {response.status}"
        if response.status >= 500:
            _add(self.faults, f"The app failed: {line}.")
        if response.status >= 400 and not request.url.endswith("/favicon.ico"):
            _add(self.failed_requests, line)
        is_http = request.url.startswith("http")
        if is_http and request.resource_type in _RECORDED and len(self.exchanges) < _MAX_EXCHANGES:
            self.exchanges[request] = {
                "method": request.method,
                "url": self._shown(request),
                "is_page": request.resource_type == "document",
                "headers": request.headers,
                "request": (request.post_data_buffer or b"")[:MAX_BODY_BYTES].decode(errors="replace"),
                "status": response.status,
                "response_type": response.headers.get("content-type", ""),
            }

    def _on_finished(self, request: Request) -> None:
        exchange = self.exchanges.get(request)
        if exchange and not exchange["is_page"]:
            with suppress(Error):  # A redirect has no body, and the browser drops one when it leaves the page.
                response = request.response()
                if response and len(body := response.body()) <= MAX_BODY_BYTES:
                    exchange["response"] = body.decode(errors="replace")
        self._pending.pop(request, None)

    def _on_failed(self, request: Request) -> None:
        self._pending.pop(request, None)
        if "ERR_PROXY" in (request.failure or ""):
            _add(self.failed_requests, f"{request.method} {request.url} was blocked: it is no address of the app")
        elif request.failure != "net::ERR_ABORTED":  # as when the page is left
            _add(self.failed_requests, f"{request.method} {self._shown(request)} failed with {request.failure}")

    def _on_error(self, event: WebError) -> None:
        error = event.error
        trace = "\n".join((error.stack or error.message).splitlines()[:4])
        _add(self.faults, f"The page has an uncaught error: {trace}")

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            _add(self.console, message.text)

    def _shown(self, request: Request) -> str:
        """The path and query, or the whole address if it is not the app's."""
        parts = urlsplit(request.url)
        if parts.scheme != "http" or port_of(request.url) not in self._ports:
            return request.url
        return f"{parts.path}?{parts.query}" if parts.query else parts.path


def _add(lines: list[str], line: str) -> None:
    if len(lines) < _MAX_LINES and line[:2000] not in lines:
        lines.append(line[:2000])
