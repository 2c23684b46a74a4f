"""Extracts the interfaces of a tree."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from gates.contracts.frameworks import FRAMEWORKS
from gates.contracts.http.clients import collect_requests
from gates.contracts.http.paths import is_catch_all
from gates.contracts.http.routers import collect_routes
from gates.contracts.reading.evaluator import Evaluator
from gates.contracts.sources import Sources, is_source
from gates.contracts.surface import ANY, SOCKET, HttpCall, Route, Traffic
from gates.contracts.symbols import exported_symbols


def marked_files(sources: Sources, paths: Iterable[str]) -> list[str]:
    """The files among `paths` that may define a route or make a request, found by a text search alone."""
    evaluator = Evaluator(sources, FRAMEWORKS)
    return [
        path for path in paths if is_source(path) and evaluator.walker_of(path).has_marks(sources.code(path) or b"")
    ]


@contextmanager
def _uncollected() -> Iterator[None]:
    """Turn off the garbage collector. A walk keeps nearly all that it allocates, so collecting only wastes time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_uncollected()
def extract_traffic(sources: Sources, marked: list[str] | None = None) -> Traffic:
    traffic = Traffic(marked=sorted(marked_files(sources, sources.files) if marked is None else marked))
    evaluator = Evaluator(sources, FRAMEWORKS)
    evaluator.survey(traffic.marked)
    collect_routes(evaluator, traffic)
    collect_requests(evaluator, traffic)
    known = {(each.file, each.line) for each in (*traffic.routes, *traffic.unmounted)}
    known |= {location for each in evaluator.found for location in getattr(each, "trail", ())}
    traffic.unresolved += [each for each in evaluator.unresolved if (each.file, each.line) not in known]
    traffic.unresolved = sorted(set(traffic.unresolved), key=lambda each: (each.file, each.line, each.reason))
    traffic.blind = sorted(set(traffic.blind))
    traffic.read = sorted(sources.asked)
    traffic.wrappers = sorted(evaluator.wrappers)
    return traffic


@_uncollected()
def extract(sources: Sources) -> dict[str, list[dict[str, Any]]]:
    """The tree's interfaces, in the form that `maestro contracts extract --json` prints."""
    traffic = extract_traffic(sources)
    symbols = exported_symbols(sources, sorted(filter(is_source, sources.files)))
    return {
        "provides": [
            *(_endpoint(route) | _shapes(route) for route in traffic.routes),
            *({name: getattr(symbol, name) for name in symbol.__slots__} for symbol in symbols),
        ],
        "consumes": [_endpoint(request) | {"origin": request.origin} for request in traffic.requests],
        "unresolved": [asdict(each) for each in traffic.unresolved],
    }


def _shapes(route: Route) -> dict[str, Any]:
    return {place: shape for place, shape in route.shapes.items() if shape.get("properties", shape)}


def _endpoint(each: Route | HttpCall) -> dict[str, Any]:
    kind = {"kind": "websocket"} if each.method == SOCKET else {"kind": "http", "method": each.method}
    return {**kind, "path": each.path, "file": each.file, "line": each.line}


def new_since(
    before: dict[str, list[dict[str, Any]]], now: dict[str, list[dict[str, Any]]]
) -> dict[str, list[dict[str, Any]]]:
    """The items of `now` that are new or have changed. Moving within a file is not a change."""

    def identity(item: dict[str, Any]) -> str:
        return str(item | {"line": 0})

    old = {identity(item) for items in before.values() for item in items}
    return {title: [item for item in items if identity(item) not in old] for title, items in now.items()}


def served_endpoints(sources: Sources) -> list[dict[str, Any]]:
    """The routes, as a contract writes them."""
    routes = [route for route in extract_traffic(sources).routes if route.method != ANY and not is_catch_all(route)]
    return list(
        {str(route): {"method": route.method, "path": route.path} | _shapes(route) for route in routes}.values()
    )
