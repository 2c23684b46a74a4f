"""An endpoint's examples: the request that each stands for, and whether an answer is the one that it shows."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from gates.contracts.http.paths import HOLE
from gates.contracts.schemas.schema import Endpoint, Login, fault_in
from harness.environment.app.visit import HttpRequest, LoginRequest

Example = dict[str, Any]


def examples_of(endpoint: Endpoint) -> list[Example]:
    """Those that expect something. The others are notes."""
    return [each for each in endpoint.examples if isinstance(each, dict) and {"status", "response"} & each.keys()]


def request_of(endpoint: Endpoint, example: Example) -> HttpRequest:
    """Its `url` keeps the braces of a parameter for which the example has no value."""
    given = {name: quote(str(value)) for name, value in _mapping(example, "params").items()}
    path = str(example.get("path") or HOLE.sub(lambda hole: given.get(hole[1], hole[0]), endpoint.path))
    query = urlencode(_mapping(example, "query"), doseq=True)
    return HttpRequest(
        method=endpoint.method,
        url=f"{path}?{query}" if query else path,
        headers={str(name): str(value) for name, value in _mapping(example, "headers").items()},
        body=json.dumps(example["request"]) if "request" in example else "",
        anonymous=example.get("login") is False,
    )


def login_request(login: Login) -> LoginRequest:
    request = LoginRequest(method="POST", url=login.path, token=login.token)
    if login.form:
        request.headers = {"content-type": "application/x-www-form-urlencoded"}
        request.body = urlencode(login.form)
    elif login.request is not None:
        request.body = json.dumps(login.request)
    return request


def wrong_answer(endpoint: Endpoint, example: Example, status: int, body: str) -> str:
    """How an answer differs from the example's, in words that follow the answer. Empty if it does not."""
    if str(status) != str(example["status"]) if "status" in example else not 200 <= status < 300:
        return f"not status {example.get('status', '2xx')}"
    value = parsed(body)
    if "response" in example and not _includes(value, example["response"]):
        return f"not {json.dumps(example['response'])}"
    fault = 200 <= status < 300 and body and fault_in(value, endpoint.shapes.get("response", {}))
    return f"which is not the shape promised: {fault}" if fault else ""


def parsed(body: str) -> Any:
    """The body as JSON, or else as text."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return body


def _mapping(example: Example, key: str) -> dict[str, Any]:
    return example[key] if isinstance(example.get(key), dict) else {}


def _includes(value: Any, expected: Any) -> bool:
    """Whether the value matches `expected`. It may have more fields, since an example need not list them all."""
    if isinstance(expected, dict):
        return isinstance(value, dict) and all(k in value and _includes(value[k], v) for k, v in expected.items())
    if isinstance(expected, list):
        return isinstance(value, list) and len(value) == len(expected) and all(map(_includes, value, expected))
    return bool(value == expected)
