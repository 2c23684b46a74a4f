"""Clients generated from OpenAPI. Their internals are too deep to follow, but each operation states its own path."""

import re
from collections.abc import Iterator

from gates.contracts.http.clients import Client, send
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call, Unit
from gates.contracts.reading.values import Text, Unknown, Value, force
from gates.contracts.surface import METHODS

_NOTICES = (b"generated", b"do not edit", b"openapi")
_IMPORT = re.compile(rb"^(?:from|import) .*\n", re.M)
_NAME = re.compile(r"\.gen\.|generated|(^|/)sdk[./]|(^|/)client/(sdk|services)\b")
_BASE = Client(Unknown("api"))


def _is_generated(unit: Unit) -> bool:
    memo = unit.walker.evaluator.memo
    if unit not in memo:
        notice = _IMPORT.sub(b"", unit.source[:1200])[:600].lower()
        memo[unit] = bool(_NAME.search(unit.path)) or any(words in notice for words in _NOTICES)
    return bool(memo[unit])


def _is_path(value: Value) -> bool:
    start = value.parts[0] if type(value) is Text else value
    return type(start) is str and start.startswith("/")


def _candidates(call: Call) -> Iterator[tuple[Value, Value]]:
    """Each method and path that the call may state."""
    values = call.values()
    for options in (call.keywords, *(each for each in values if type(each) is dict)):
        for key in ("url", "path", "resource_path"):
            yield force(options.get("method", call.name)), force(options.get(key))
    if len(values) > 1:
        yield values[1], values[0]  # call_api("/pets", "GET")
    names = call.scope.names
    if call.name == "URL" and "localVarPath" in names:  # typescript-axios names its method a few lines on
        method = re.compile(rb"method: '(\w+)'").search(call.scope.unit.source, call.node.end_byte)
        yield method and method[1].decode(), force(names["localVarPath"])


def _claim(call: Call) -> bool:
    if call.name in METHODS and _is_path(call.arg(0)):  # openapi-fetch: client.GET("/pets/{id}")
        stated = [(call.name, call.arg(0))]
    elif (call.args or call.keywords) and _is_generated(call.scope.unit):
        stated = [(m, path) for m, path in _candidates(call) if _is_path(path) and str(m).upper() in METHODS]
    else:
        return False
    for method, path in stated[:1]:
        send(call, method, path, _BASE).generated = True
    return bool(stated)


SCRIPTS = Framework(
    "javascript", r"\.(?:GET|POST|PUT|PATCH|DELETE)\(|localVarPath|path: [`'\"]/[^\n]*\n\s*method", claim=_claim
)
PYTHON = Framework("python", r"resource_path\s*=|call_api\(", claim=_claim)
