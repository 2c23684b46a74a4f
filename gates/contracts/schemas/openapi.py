"""Endpoints to and from OpenAPI 3."""

from typing import Any

from gates.contracts.http.paths import HOLE
from gates.contracts.schemas.schema import Endpoint, Terms
from gates.contracts.schemas.shapes import fields_of, nullable
from gates.contracts.surface import METHODS, Shape

_JSON = "application/json"
_PLACES = {"query": "query", "headers": "header"}
_MAX_VALUES = 200_000  # with references expanded


def to_openapi(contracts: list[Terms], title: str) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for terms in contracts:
        for endpoint in (each for each in terms.interface.endpoints if each.method in METHODS):
            operation = {"tags": [terms.name or terms.id], **_operation(endpoint)}
            deprecated = {"deprecated": True} if terms.deprecated else {}
            paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation | deprecated
    version = str(max((terms.version for terms in contracts), default=1))
    return {"openapi": "3.1.0", "info": {"title": title, "version": version}, "paths": paths}


def _operation(endpoint: Endpoint) -> dict[str, Any]:
    shapes = endpoint.shapes
    parameters = [{"name": name, "in": "path", "required": True, "schema": {}} for name in HOLE.findall(endpoint.path)]
    for own, place in _PLACES.items():
        required = shapes.get(own, {}).get("required", ())
        for name, shape in fields_of(shapes.get(own, {})).items():
            parameters.append({"name": name, "in": place, "required": name in required, "schema": shape})
    response = {"content": {_JSON: {"schema": shapes["response"]}}} if "response" in shapes else {}
    operation = {
        "description": endpoint.description,
        "parameters": parameters,
        "requestBody": "request" in shapes and {"required": True, "content": {_JSON: {"schema": shapes["request"]}}},
        "responses": {"200": {"description": "Success", **response}},
        "x-examples": endpoint.examples,
    }
    return {key: value for key, value in operation.items() if value}


def from_openapi(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Its endpoints, as a contract writes them. Raises ValueError."""
    if not str(document.get("openapi", "")).startswith("3"):
        raise ValueError("it has no `openapi: 3.x` line. Convert Swagger 2 to OpenAPI 3 first")
    try:
        server = str((document.get("servers") or [{}])[0].get("url", ""))
        prefix = ("/" + server.partition("//")[2].partition("/")[2] if "//" in server else server).rstrip("/")
        if not prefix.startswith("/"):
            prefix = ""
        paths = _Expander(document).expand(document.get("paths") or {}, ())
        return [
            _endpoint(method.upper(), prefix + path, operation, item.get("parameters", []))
            for path, item in paths.items()
            if path.startswith("/")
            for method, operation in item.items()
            if method.upper() in METHODS
        ]
    except (AttributeError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"it is not laid out as OpenAPI 3 asks ({type(error).__name__}: {error})") from error


def _endpoint(method: str, path: str, operation: dict[str, Any], shared: list[Any]) -> dict[str, Any]:
    endpoint = {"method": method, "path": path, "description": operation.get("description") or operation.get("summary")}
    for own, place in _PLACES.items():
        listed = [each for each in (*shared, *operation.get("parameters", [])) if each["in"] == place]
        named = {each["name"].lower() if place == "header" else each["name"]: each for each in listed}
        required = [name for name, each in named.items() if each.get("required")]
        properties = {name: each.get("schema", {}) for name, each in named.items()}
        endpoint[own] = named and {"type": "object", "properties": properties, "required": required}
    success = [each for code, each in operation.get("responses", {}).items() if str(code).startswith("2")]
    endpoint |= {
        "request": _content(operation.get("requestBody", {})),
        "response": _content(success[0] if success else {}),
    }
    endpoint["examples"] = isinstance(operation.get("x-examples"), list) and operation["x-examples"]
    return {key: value for key, value in endpoint.items() if value}


def _content(body: dict[str, Any]) -> Shape:
    kinds = body.get("content", {})
    shape: Shape = (kinds.get(_JSON) or next(iter(kinds.values()), None) or {}).get("schema", {})
    # `$schema` keeps the shape from being read as a contract's short form.
    return shape and {"$schema": "https://json-schema.org/draft/2020-12/schema", **shape}


class _Expander:
    """Writes out references within the document, and turns 3.0's dialect into JSON Schema. Nothing is fetched."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._left = _MAX_VALUES

    def expand(self, value: Any, inside: tuple[str, ...]) -> Any:
        self._left -= 1
        if self._left < 0:
            raise ValueError(f"with its references written out it has more than the limit of {_MAX_VALUES:,} values")
        if isinstance(value, list):
            return [self.expand(each, inside) for each in value]
        if not isinstance(value, dict):
            return value
        if isinstance(reference := value.get("$ref"), str):
            if not reference.startswith("#/"):
                raise ValueError(f"it refers to {reference}, which is outside it. Bundle it into one file first")
            target = self._document
            for step in reference[2:].split("/"):
                target = target[step.replace("~1", "/").replace("~0", "~")]
            cut = reference in inside or len(inside) > 6
            return {"type": "object"} if cut else self.expand(target, (*inside, reference))
        shape = {key: self.expand(each, inside) for key, each in value.items()}
        for bound in ("exclusiveMinimum", "exclusiveMaximum"):
            if isinstance(shape.get(bound), bool):
                del shape[bound]
        for part in shape.pop("allOf") if isinstance(shape.get("allOf"), list) else ():
            merged: Shape = {"properties": fields_of(shape) | fields_of(part)} if "properties" in part else {}
            merged |= (
                {"required": [*dict.fromkeys(shape.get("required", []) + part["required"])]}
                if "required" in part
                else {}
            )
            shape = part | shape | merged
        return nullable(shape) if shape.get("nullable") is True else shape
