"""Flask, with the resources of Flask-RESTful and Flask-RESTX."""

import re
from collections.abc import Callable
from functools import cached_property, partial

from gates.contracts.http.paths import Template
from gates.contracts.http.routers import Router
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call, Class, Function, Instance, Module
from gates.contracts.reading.values import UNKNOWN, Builtin, Native, Unknown, Value, fallback, vague
from gates.contracts.schemas.annotations import literal_response
from gates.contracts.surface import METHODS, REST, Route

_CONVERTERS = {"int": r"\d+", "float": r"[\d.]+", "uuid": r"[0-9a-fA-F-]{36}", "path": REST}
_PARAMETER = re.compile(r"<(?:(\w+)(?:\(.*?\))?:)?(\w+)>")


def angled(path: str) -> list[Template]:
    """The template for a path such as /items/<int:id>, in Flask or Django.

    A custom converter gets a pattern of its own, so that it is not taken for a plain parameter.
    """
    typed = [(name, kind) for kind, name in _PARAMETER.findall(path) if kind not in ("", "str", "string")]
    return [
        (_PARAMETER.sub(r"{\2}", path), {name: _CONVERTERS.get(kind, f"(?P<{kind}>[^/]+)") for name, kind in typed})
    ]


def handled(view: Class) -> list[str]:
    return [method for method in METHODS if view.find(method.lower()) is not None]


def _describe(view: Value, route: Route) -> None:
    handler = view.find(route.method.lower()) if type(view) is Class else view
    if type(handler) is Function:
        route.shapes = {"response": literal_response(handler)}


class _Config(Native):
    def __init__(self) -> None:
        self._layers: list[Callable[[str], Value]] = []

    def member(self, name: str) -> Value:
        if not name.isupper():
            return super().member(name)
        found = (value for layer in reversed(self._layers) if not vague(value := layer(name)))
        return next(found, Unknown(name, setting=True))

    def assign(self, name: str, value: Value) -> None:
        self._layers.append({name: value}.get)

    def invoke(self, name: str, call: Call) -> Value:
        evaluator = call.scope.unit.walker.evaluator
        source = call.arg(0, default=call.keywords)
        if name == "get" and type(source) is str:
            return fallback(self.member(source), lambda: call.arg(1))
        if name in ("from_object", "from_mapping", "update") and type(source) in (Class, Instance, Module, dict):
            self._layers.append(lambda key: evaluator.member(source, key, call.scope))
        return UNKNOWN


class Blueprint(Router):
    order = "equals"  # Werkzeug tries the most specific rule first

    @cached_property
    def _config(self) -> _Config:
        return _Config()

    def member(self, name: str) -> Value:
        return self._config if name == "config" else super().member(name)

    def templates(self, path: str) -> list[Template]:
        return angled(path)

    def invoke(self, name: str, call: Call) -> Value:
        if name == "route" or name.upper() in METHODS:
            methods = call.arg(None, "methods") if name == "route" else [name]
            return Builtin(lambda applied: self._rule(call, call.arg(0, "rule"), applied.arg(0), methods))
        if name == "add_url_rule":
            self._rule(call, call.arg(0, "rule"), call.arg(2, "view_func"), call.arg(None, "methods"))
        elif name in ("register_blueprint", "register_blueprints"):
            prefix = call.arg(None, "url_prefix")
            self.mount(call, prefix or "", call.arg(0, "blueprint"), own_prefix=prefix is None)
        return UNKNOWN

    def _rule(self, call: Call, path: Value, handler: Value, methods: Value) -> Value:
        view = handler.of if type(handler) is Instance else handler
        if not methods and type(view) is Class:
            methods = view.find("methods") or handled(view)
        elif not methods and type(view) is not Function and view is not None:
            methods = UNKNOWN
        self.add(call, path, methods or ["GET"], describe=partial(_describe, view))
        return handler


class Resources(Blueprint):
    """An `Api`, or one of its namespaces."""

    def invoke(self, name: str, call: Call) -> Value:
        if name == "route":
            return Builtin(lambda applied: self._rule(call, call.values(), applied.arg(0), call.arg(None, "methods")))
        if name == "add_resource":
            self._rule(call, call.values(1), call.arg(0), call.arg(None, "methods"))
        elif name == "init_app" and isinstance(app := call.arg(0, "app"), Router):
            app.mount(call, "", self)
        elif name in ("add_namespace", "register_blueprint"):
            path = call.arg(1, "path", "url_prefix")
            self.mount(call, path or "", call.arg(0, "ns"), own_prefix=path is None)
        elif name == "namespace":
            self.mount(call, "", namespace := _namespace(call))
            return namespace
        return UNKNOWN


def _api(call: Call) -> Resources:
    api = Resources(call, call.arg(None, "prefix"))
    api.invoke("init_app", call)
    return api


def _namespace(call: Call) -> Resources:
    return Resources(call, call.arg(2, "path") or call.arg(0, "name"))


FLASK = Framework(
    "python",
    r"\b(?:Flask|Blueprint|Namespace)\b|\.(?:route|register_blueprint|add_url_rule|add_resource|add_namespace)\(",
    {
        **dict.fromkeys(("flask.Flask", "flask.app.Flask", "quart.Quart"), partial(Blueprint, is_app=True)),
        **dict.fromkeys(
            ("flask.Blueprint", "flask.blueprints.Blueprint", "flask_smorest.Blueprint", "quart.Blueprint"),
            lambda call: Blueprint(call, call.arg(5, "url_prefix")),
        ),
        **{f"flask_{name}.Api": _api for name in ("restful", "restx", "restplus", "smorest")},
        **{f"flask_{name}.Namespace": _namespace for name in ("restx", "restplus")},
    },
)
