"""FastAPI, and the Starlette routes beneath it."""

import re
from functools import partial

from gates.contracts.http.paths import HOLE, Template
from gates.contracts.http.routers import Router, RouterEntry
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.parameters import python_parameters
from gates.contracts.reading.scopes import Call, Function, text
from gates.contracts.reading.values import UNKNOWN, Builtin, External, Value, items_of
from gates.contracts.schemas.annotations import annotation_shape, literal_response, markers_of, object_shape
from gates.contracts.surface import METHODS, REST, SOCKET, Route, Shape

_UUID = r"[0-9a-fA-F-]{32,36}"
_CONVERTERS = {"int": r"\d+", "float": r"[\d.]+", "uuid": _UUID, "path": REST}
_TYPED = re.compile(r"\{(\w+):(\w+)\}")
_PLACES = {"Query": "query", "Header": "headers", "Body": "request", "Form": "request", "File": "request"}
_SCALARS = ("string", "integer", "number", "boolean")


class ApiRouter(Router):
    def __init__(self, call: Call, is_app: bool = False) -> None:
        super().__init__(call, call.arg(None, "prefix"), is_app)
        self.entries += [each for each in items_of(call.arg(None, "routes")) if isinstance(each, RouterEntry)]

    def templates(self, path: str) -> list[Template]:
        patterns = {name: _CONVERTERS[kind] for name, kind in _TYPED.findall(path) if kind in _CONVERTERS}
        return [(_TYPED.sub(r"{\1}", path), patterns)]

    def member(self, name: str) -> Value:
        return self if name == "router" else super().member(name)

    def invoke(self, name: str, call: Call) -> Value:
        if name.upper() in METHODS or name in ("api_route", "route", "websocket", "websocket_route"):
            return Builtin(lambda applied: self._route(name, call, applied.arg(0)))
        if name in ("add_api_route", "add_route", "add_api_websocket_route", "add_websocket_route"):
            self._route(name, call, call.arg(1, "endpoint", "route"))
        elif name == "include_router":
            self.mount(call, call.arg(None, "prefix", default=""), call.arg(0, "router"))
        elif name == "mount":
            app = call.arg(1, "app")
            if isinstance(app, Router) or call.arg(0, "path") not in ("", "/"):  # at "/" it is the front end
                self.mount(call, call.arg(0, "path"), app)
        return UNKNOWN

    def _route(self, name: str, call: Call, handler: Value) -> Value:
        methods = [name] if name.upper() in METHODS else call.arg(None, "methods") or ["GET"]
        describe = partial(_describe, call, handler) if type(handler) is Function else None
        self.add(call, call.arg(0, "path"), [SOCKET] if "websocket" in name else methods, describe=describe)
        return handler


def _listed(kind: str, call: Call) -> Value:
    """The router entry for a `Route`, `WebSocketRoute` or `Mount` in `routes=[...]`."""
    router = ApiRouter(call)
    router.evaluator.found.remove(router)
    if kind == "Mount":
        inner = router if router.entries else call.arg(1, "app")
        known = isinstance(inner, Router)
        path = call.arg(0, "path")
        return router.entry(call, path, router=inner if known else None) if known or path != "/" else None
    router.invoke("add_websocket_route" if kind == "WebSocketRoute" else "add_route", call)
    return router.entries[0]


def _describe(call: Call, handler: Function, route: Route) -> None:
    places: dict[str, dict[str, tuple[Shape, bool]]] = {"query": {}, "headers": {}, "request": {}}
    complete = _parameters(handler, route, places, 0)
    body = list(places["request"].values())
    route.shapes = {place: object_shape(fields, complete) for place, fields in places.items()}
    embedded = "embed" in text(handler.node.child_by_field_name("parameters"))
    if len(body) == 1 and body[0][0].get("type") not in _SCALARS and not embedded:
        route.shapes["request"] = body[0][0]
    if model := call.written("response_model"):
        response = annotation_shape(model, call.scope)
    else:
        response = annotation_shape(handler.node.child_by_field_name("return_type"), handler.scope)
        response = response if response.keys() - {"type"} else literal_response(handler) or response
    route.shapes["response"] = response


def _parameters(handler: Function, route: Route, places: dict[str, dict[str, tuple[Shape, bool]]], depth: int) -> bool:
    """Sort a handler's parameters into `places`: query, headers and body. Returns False if some may be missing."""
    complete = True
    in_path = HOLE.findall(route.path)
    for parameter in python_parameters(handler.node):
        name = parameter.name
        default = handler.scope.value(parameter.default)
        markers = [default, *markers_of(parameter.annotation, handler.scope)]
        marker = next((m for m in markers if type(m) is External and m.call and m.name.startswith("fastapi")), None)
        kind = marker.name.rpartition(".")[2] if marker else ""
        if marker and marker.call and kind in ("Depends", "Security"):
            needed = marker.call.arg(0, "dependency")
            known = type(needed) is Function and depth < 3 and _parameters(needed, route, places, depth + 1)
            complete = complete and known
            continue
        shape = annotation_shape(parameter.annotation, handler.scope)
        required = not parameter.optional
        if marker and marker.call:
            alias = marker.call.arg(None, "alias")
            name = alias if type(alias) is str else name.replace("_", "-") if kind == "Header" else name
            name = name.lower() if kind == "Header" else name
            unset = marker.call.arg(0, "default", "default_factory", default=Ellipsis) is Ellipsis
            required = unset if marker is default else required
        if name in in_path:
            pattern = _UUID if shape.get("format") == "uuid" else r"-?\d+" if shape.get("type") == "integer" else ""
            route.accepts |= {name: pattern} if pattern else {}
        elif kind in _PLACES or (not kind and (shape or not parameter.annotation) and name != "self"):
            plain = shape.get("type") not in ("object", "array")
            places[_PLACES.get(kind, "query" if plain else "request")][name] = shape, required
        elif not kind:
            complete = False  # such as the request itself, from which anything may be read
    return complete


FASTAPI = Framework(
    "python",
    r"\b(?:FastAPI|APIRouter|Starlette)\b|Router\(|\.include_router\(|\.add_\w*route\("
    r"|@[\w.]+\.(?:get|delete|head|options|api_route|websocket)\(",
    {
        **dict.fromkeys(
            ("fastapi.FastAPI", "fastapi.applications.FastAPI", "starlette.applications.Starlette"),
            partial(ApiRouter, is_app=True),
        ),
        **dict.fromkeys(("fastapi.APIRouter", "fastapi.routing.APIRouter", "starlette.routing.Router"), ApiRouter),
        **{f"starlette.routing.{kind}": partial(_listed, kind) for kind in ("Route", "WebSocketRoute", "Mount")},
    },
)
