"""The browser's fetch and WebSocket."""

from gates.contracts.http.clients import send, stray_call
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call
from gates.contracts.reading.values import UNKNOWN, External, Value, each, entry
from gates.contracts.surface import SOCKET


def _fetch(call: Call) -> Value:
    address = call.arg(0)
    options = call.arg(1)
    if type(address) is External and address.name == "Request" and address.call:
        options = options or address.call.arg(1)
        address = address.call.arg(0)
    method = each(options, lambda one: entry(one, "method") or "GET")
    send(call, method, address, body=entry(options, "body"))
    return UNKNOWN


def _socket(call: Call) -> Value:
    send(call, SOCKET, call.arg(0))
    return UNKNOWN


_NAMES = (
    "fetch",
    "window.fetch",
    "globalThis.fetch",
    "self.fetch",
    "global.fetch",
    "undici.fetch",
    "cross-fetch.fetch",
)
_PACKAGES = ("node-fetch", "cross-fetch", "isomorphic-fetch", "isomorphic-unfetch", "unfetch")

FETCH = Framework(
    "javascript",
    r"new WebSocket\(",
    {**dict.fromkeys((*_NAMES, *_PACKAGES), _fetch), "WebSocket": _socket},
    stray=stray_call,
)
