"""Models the standard functions and methods of Python and JavaScript that code uses to build URLs."""

import re
from collections.abc import Callable
from contextlib import suppress

import re2

from gates.contracts.reading.scopes import Call
from gates.contracts.reading.values import (
    SPREAD,
    UNKNOWN,
    Builtin,
    Either,
    External,
    Text,
    Unknown,
    Value,
    each,
    entry,
    fallback,
    force,
    join,
    spread_into,
    vague,
)

ENVIRONMENTS = ("os.environ", "process.env", "import.meta")
_QUIET = re2.Options()
_QUIET.log_errors = False


def has_method(mapping: dict[str, Value], name: str) -> bool:
    return name in ("get", "items", "values", "keys", "update", "copy", "pop") and SPREAD not in mapping


def method(value: Value, name: str) -> Value:
    run = _of_list if type(value) is list else _of_dict if type(value) is dict else _of_string
    return Builtin(lambda call: run(value, name, call))


def as_piece(value: Value) -> Value:
    return value if type(value) in (str, Text, Unknown, Either) else UNKNOWN


def fill(template: Value, holes: str, values: Callable[[str, int], Value]) -> Value:
    """The template with each match of the regex `holes` replaced by `values(name, position)`.

    The regex's group captures the name.
    """
    parts = []
    count = 0
    for part in template.parts if type(template) is Text else (template,):
        for index, piece in enumerate(re.split(holes, part) if type(part) is str else [part]):
            if index % 2:
                value = as_piece(values(piece or "", count))
                piece = Unknown(piece or "") if value is UNKNOWN else value
                count = count + 1
            parts.append(piece)
    return join(*parts)


def _of_string(value: Value, name: str, call: Call) -> Value:
    parts = list(value.parts) if type(value) is Text else [value]
    first = call.arg(0)
    if name == "format":
        return fill(value, r"\{(\w*)[^{}]*\}", lambda key, at: call.arg(int(key) if key.isdigit() else at, key))
    if name in ("strip", "lstrip", "rstrip", "trim", "removeprefix", "removesuffix") and type(first or "") is str:
        for index, one_sided in ((0, ("lstrip", "removeprefix")), (-1, ("rstrip", "removesuffix"))):
            if type(parts[index]) is str and name in (*one_sided, "strip", "trim"):
                parts[index] = getattr(parts[index], name if name in one_sided else one_sided[0])(first or " ")
        return join(*parts)
    if name in ("replace", "replaceAll"):
        return _replace(parts, first, as_piece(call.arg(1)))
    if name.lower() in ("startswith", "endswith") and type(first) is str:
        end = parts[0 if name[0] == "s" else -1]
        return getattr(end, name.lower())(first) if type(end) is str else UNKNOWN
    if name in ("upper", "toUpperCase", "lower", "toLowerCase") and type(value) is str:
        return value.upper() if "pper" in name else value.lower()
    if name == "join" and type(first) is list:
        return _joined(value, first)
    if name == "concat":
        return join(value, *call.values())
    return value if name == "toString" else UNKNOWN


def _replace(parts: list[Value], old: Value, new: Value) -> Value:
    if type(old) is str and old:
        return fill(join(*parts), f"({re.escape(old)})", lambda *_: new if new is not UNKNOWN else Unknown(old))
    if type(old) is External and old.name.startswith("/") and type(new) is str:  # a regular expression
        pattern = old.name[1:].rpartition("/")[0]
        ends = range(len(parts))[-1 if pattern.endswith("$") else 0 : 1 if pattern.startswith("^") else None]
        with suppress(re2.error):
            compiled = re2.compile(pattern, _QUIET)
            changed = [
                compiled.sub(lambda _: new, p) if type(p) is str and i in ends else p for i, p in enumerate(parts)
            ]
            return UNKNOWN if "$" in new else join(*changed)
    return UNKNOWN


def _joined(separator: Value, items: list[Value]) -> Value:
    return join(*[piece for item in items for piece in (separator, force(item))][1:])


def _of_list(items: list[Value], name: str, call: Call) -> Value:
    walker = call.scope.unit.walker
    if name in ("forEach", "map") and len(items) <= 500:
        return [walker.evaluator.call(call.arg(0), call.with_args(item)) for item in list(items)]
    if name in ("append", "push", "extend") and len(items) < 5000:
        items += call.arg(0) if name == "extend" and type(call.arg(0)) is list else call.args
    elif name in ("insert", "unshift"):
        items[:0] = call.args[-1:]
    elif name == "join":
        return _joined(call.arg(0, default=","), items)
    elif name == "concat":
        return [*items, *(item for more in call.values() for item in (more if type(more) is list else [more]))]
    walker.hand_over(call)
    return UNKNOWN


def _of_dict(mapping: dict[str, Value], name: str, call: Call) -> Value:
    if name in ("get", "pop"):
        key = call.arg(0)
        return entry(mapping, key, default=call.arg(1)) if type(key) is str else UNKNOWN
    if name == "update":
        spread_into(mapping, call.arg(0, default=call.keywords))
    pairs = [[key, value] for key, value in mapping.items()]
    return {"items": pairs, "values": [*mapping.values()], "keys": [*mapping], "copy": {**mapping}}.get(name, UNKNOWN)


def _setting(call: Call) -> Value:
    name = call.arg(0)
    return fallback(Unknown(name if type(name) is str else "", setting=True), lambda: call.arg(1, "default"))


def _same(call: Call) -> Value:
    return call.arg(0, default=UNKNOWN)


def _merged(call: Call) -> Value:
    merged: dict[str, Value] = {}
    for value in (*call.values(), call.keywords):
        spread_into(merged, value)
    return merged


def _resolved(base: Value, address: Value) -> Value:
    """The address resolved against `base`, as a browser would resolve a link."""

    def resolve(base: Value) -> Value:
        first = address.parts[0] if type(address) is Text else address
        if base is None or (type(first) is str and "://" in first):
            return address
        if type(base) is str and type(first) is str:
            root = re.match(r"(\w+://[^/]*)?", base)
            assert root
            return join(root[0] if first.startswith("/") else base[: max(base.rfind("/"), root.end())] + "/", address)
        return join(Unknown("base") if vague(base) and type(base) is not Unknown else base, address)

    return each(base, resolve)


def _path(call: Call) -> Value:
    parts = [_of_string(each, "strip", call.with_args("/")) if type(each) is str else each for each in call.values()]
    return join("/" if str(call.arg(0)).startswith("/") else "", _joined("/", parts))


def _view_of(name: str) -> Callable[[Call], Value]:
    return lambda call: _of_dict(call.arg(0), name, call.with_args()) if type(call.arg(0)) is dict else UNKNOWN


def _partial(call: Call) -> Value:
    def run(later: Call) -> Value:
        whole = Call(later.node, later.scope, [*call.args[1:], *later.args], call.keywords | later.keywords)
        return call.scope.unit.walker.evaluator.call(call.arg(0), whole)

    return Builtin(run)


def _import_module(call: Call) -> Value:
    name = call.arg(0)
    evaluator = call.scope.unit.walker.evaluator
    path = type(name) is str and evaluator.imports.python(name, call.scope.unit.path)
    return evaluator.module(path) if path else UNKNOWN


CALLS: dict[str, dict[str, Callable[[Call], Value]]] = {
    "python": {
        **dict.fromkeys(("os.getenv", "decouple.config"), _setting),
        **dict.fromkeys(("str", "list", "tuple", "json.dumps", "urllib.parse.quote", "urllib.parse.quote_plus"), _same),
        "dict": _merged,
        "functools.partial": _partial,
        "importlib.import_module": _import_module,
        "os.path.join": _path,
        "posixpath.join": _path,
        "urllib.parse.urljoin": lambda call: _resolved(call.arg(0), call.arg(1)),
    },
    "javascript": {
        **dict.fromkeys(("String", "encodeURI", "encodeURIComponent", "JSON.stringify", "Object.freeze"), _same),
        "Object.assign": _merged,
        "Object.entries": _view_of("items"),
        "Object.keys": _view_of("keys"),
        "Object.values": _view_of("values"),
        "URL": lambda call: _resolved(call.arg(1), call.arg(0)),
        "url-join": _path,
    },
}
