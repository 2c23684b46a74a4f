"""The shapes of data: the short form that contracts use, and whether one shape can stand in for another."""

import re
from collections.abc import Iterator
from typing import Any

from gates.contracts.surface import Shape

_NAMES = {
    "string": "str string EmailStr HttpUrl AnyUrl SecretStr",
    "integer": "int integer PositiveInt NonNegativeInt",
    "number": "float number",
    "boolean": "bool boolean",
    "object": "dict Dict object",
    "array": "list List array",
    "null": "None null",
}
_FORMATS = {"uuid": "uuid", "UUID": "uuid", "UUID4": "uuid", "date": "date", "datetime": "date-time"}
TYPES: dict[str, Shape] = {name: {"type": kind} for kind, names in _NAMES.items() for name in names.split()}
TYPES |= {name: {"type": "string", "format": form} for name, form in _FORMATS.items()}
_JSON_TYPES = _NAMES.keys()
_KEYWORDS = {"type", "properties", "required", "items", "additionalProperties", "enum", "format", "pattern", "const"}
_KEYWORDS |= {"title", "description", "default", "examples", "example", "nullable", "$defs", "definitions"}
_KEYWORDS |= {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"}
_LIST = re.compile(r"(?:list|List|array|Array)[\[<](.+)[\]>]|(.+)\[\]")


def types_of(shape: Shape) -> set[str]:
    """The JSON types that a shape allows. Empty if it allows any."""
    named = shape.get("type") or (["object"] if "properties" in shape else [])
    return {named} if isinstance(named, str) else set(named)


def nullable(shape: Shape) -> Shape:
    return shape | {"type": sorted({*types_of(shape), "null"})} if types_of(shape) else shape


def is_json_schema(written: dict[str, Any]) -> bool:
    """Whether a shape is written as JSON Schema, rather than in the short form.

    For example, `{type: string, id: int}` is the short form of an object that has a field named `type`.
    """
    if {"$schema", "$ref", "anyOf", "oneOf", "allOf"} & written.keys():
        return True
    kind = written.get("type")
    typed = all(isinstance(each, str) and each in _JSON_TYPES for each in (kind if isinstance(kind, list) else [kind]))
    if isinstance(written.get("properties"), dict) and (typed or kind is None):
        return all(isinstance(each, dict) for each in written["properties"].values())
    prose = all(str(written.get(key)) not in TYPES for key in ("title", "description", "format", "default"))
    return typed and prose and all(key in _KEYWORDS or str(key).startswith("x-") for key in written)


def shape_of(written: Any) -> Shape:
    """A contract's shape, in either form, as JSON Schema. A word that names no type allows anything."""
    if isinstance(written, list):
        return {"type": "array", "items": shape_of(written[0]) if written else {}}
    if isinstance(written, dict):
        if is_json_schema(written):
            return written
        optional = {name for name, each in written.items() if "?" in (str(name)[-1:], str(each)[-1:])}
        return {
            "type": "object",
            "properties": {str(name).rstrip("?"): shape_of(each) for name, each in written.items()},
            "required": [str(name) for name in written if name not in optional],
        }
    word = str(written).strip().rstrip("?") if written is not None else ""
    if listed := _LIST.fullmatch(word):
        return {"type": "array", "items": shape_of(listed[1] or listed[2])}
    if null := re.fullmatch(r"(.+?)\s*\|\s*(?:null|None)", word):
        return nullable(shape_of(null[1]))
    return TYPES.get(word, {})


def fields_of(shape: Shape) -> dict[str, Shape]:
    return {name: each if isinstance(each, dict) else {} for name, each in shape.get("properties", {}).items()}


def lists_all(shape: Shape) -> bool:
    """Whether the shape lists all of an object's fields."""
    return "properties" in shape and not shape.get("additionalProperties")


def misfits(promised: Shape, actual: Shape, inbound: bool, at: str = "") -> Iterator[tuple[str, str]]:
    """Each field in which `actual` would break a consumer that relies on `promised`, with what is wrong.

    `inbound` data is sent by the consumer, and other data is read by it. What either shape leaves open is ignored.
    """
    expected = types_of(promised)
    found = types_of(actual)
    given, taken = (expected, found) if inbound else (found, expected)
    # Nullability is ignored, because shapes too often leave it out.
    if given and taken and not given - {"null"} <= taken | ({"integer"} if "number" in taken else set()):
        yield at, f"is {' or '.join(sorted(found))}, not {' or '.join(sorted(expected))}"
        return
    if isinstance(promised.get("enum"), list) and isinstance(actual.get("enum"), list):
        sent, known = (promised, actual) if inbound else (actual, promised)
        if odd := [value for value in sent["enum"] if value not in known["enum"]]:
            yield at, f"{'no longer takes' if inbound else 'may also be'} {odd[0]!r}"
    if isinstance(promised.get("items"), dict) and isinstance(actual.get("items"), dict):
        yield from misfits(promised["items"], actual["items"], inbound, f"{at}[]")
    before = fields_of(promised)
    now = fields_of(actual)
    prefix = f"{at}." if at else ""
    for name, shape in before.items():
        if name in now:
            yield from misfits(shape, now[name], inbound, prefix + name)
        elif lists_all(actual):
            yield prefix + name, "is missing"
    for name in actual.get("required", ()) if inbound and lists_all(promised) else ():
        if name not in promised.get("required", ()):
            yield prefix + name, "is newly required"


def brief(shape: Shape) -> str:
    """Its fields on a line, the optional ones marked. Empty if it has none."""
    if isinstance(shape.get("items"), dict):
        return f"[{inner}]" if (inner := brief(shape["items"])) else ""
    names = [name if name in shape.get("required", ()) else f"{name}?" for name in fields_of(shape)]
    if len(names) > 12:
        names[12:] = ["..."]
    return f"{{{', '.join(names)}}}" if names else ""
