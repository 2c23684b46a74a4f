"""Sends requests to the app, after a login if there is one."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

MAX_BODY_BYTES = 2**20
TOKEN = "<token>"  # in a header's value, it stands for the token that the login gave

_SECONDS = 30
_NOT_HERE = (0, 404, 405, 501)

Json = dict[str, Any]


def send_all(servers: list[str], login: Json | None, requests: list[Json]) -> list[Json]:
    """The exchange of each request, after that of the login. If the login fails, nothing else is sent."""
    if not login:
        return [_send_to_any(servers, request) for request in requests]
    first = _send_to_any(servers, login)
    token = _field(first["response"], login["token"]) if login["token"] else ""
    if not 200 <= first["status"] < 400 or (login["token"] and not token):
        return [first]
    credentials = {"cookie": "; ".join(first["cookies"]), "authorization": token and f"Bearer {token}"}
    credentials = {name: value for name, value in credentials.items() if value}
    exchanges = [first]
    for request in requests:
        own = {name.lower(): value.replace(TOKEN, token) for name, value in request["headers"].items()}
        headers = own if request["anonymous"] else credentials | own
        exchanges.append(_send_to_any(servers, request | {"headers": headers}))
    return exchanges


def _field(body: str | None, path: str) -> str:
    """The text at a dotted path of a JSON body, or "" if there is none."""
    try:
        value = json.loads(body or "")
        for name in path.split("."):
            value = value[name]
    except (ValueError, LookupError, TypeError):
        return ""
    return value if isinstance(value, str) else ""


def _send_to_any(servers: list[str], request: Json) -> Json:
    """The first answer from a server that has the route. One that only serves pages says 404, or gives a page."""
    passed_over = []
    for server in servers:
        exchange = _send(server, request)
        kind = exchange["response_type"]
        if "json" in kind or (exchange["status"] not in _NOT_HERE and "html" not in kind):
            return exchange
        passed_over.append(exchange)
    return passed_over[0]


def _send(server: str, request: Json) -> Json:
    headers = {"accept": "application/json", **{name.lower(): value for name, value in request["headers"].items()}}
    if request["body"]:
        headers.setdefault("content-type", "application/json")
    exchange = {"method": request["method"], "url": request["url"], "request": request["body"], "headers": headers}
    try:
        with closing(HTTPConnection(urlsplit(server).netloc, timeout=_SECONDS)) as connection:
            connection.request(request["method"], request["url"], request["body"].encode() or None, headers)
            response = connection.getresponse()
            body = response.read(MAX_BODY_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        return exchange | {"status": 0, "error": repr(error), "response": None, "response_type": ""}
    return exchange | {
        "status": response.status,
        "response": body.decode(errors="replace") if len(body) <= MAX_BODY_BYTES else None,
        "response_type": response.getheader("content-type", ""),
        "cookies": [cookie.partition(";")[0] for cookie in response.headers.get_all("set-cookie", [])],
    }
