"""Express."""

import re
from functools import partial

from gates.contracts.http.paths import Template, from_regex
from gates.contracts.http.routers import Router
from gates.contracts.reading.evaluator import Framework
from gates.contracts.reading.scopes import Call, Function, text
from gates.contracts.reading.script_modules import LOST
from gates.contracts.reading.values import (
    UNKNOWN,
    Builtin,
    External,
    Native,
    Text,
    Unknown,
    Value,
    items_of,
    options_of,
)
from gates.contracts.schemas.shapes import TYPES
from gates.contracts.surface import ANY, METHODS, REST, Route

_TOKEN = re.compile(r"(/?):(\w+)(?:\(([^)]*)\))?([?*+]?)|\*(\w*)|\{([^{}]*)\}|(.)", re.S)
_PASSES_ON = re.compile(r"\bnext\(\s*(\)|['\"]route)")
_ANSWER = re.compile(rb"\.(?:json|send)\(")
_REGEX = "\1"  # before a path, marks it as a regular expression


def _passes_on(handler: Value) -> bool:
    """Whether the handler may pass the request on to a later route by calling `next`."""
    if type(handler) is External and handler.call:  # such as asyncHandler(async (req, res) => ...)
        return not any(type(each) is Function for each in handler.call.values()) or any(
            map(_passes_on, handler.call.values()[-1:])
        )
    return type(handler) is not Function or bool(_PASSES_ON.search(text(handler.node)))


class ExpressRouter(Router):
    final_slash = False

    def templates(self, path: str) -> list[Template] | None:
        if path.startswith(_REGEX):
            return from_regex(path[1:])
        forms: list[Template] = [("", {})]
        for token in _TOKEN.finditer(path):
            slash, name, pattern, repeat, star, optional, plain = token.groups()
            options: list[Template] = [(plain, {})]
            if name:
                pattern = REST if repeat in ("*", "+") or pattern in ("*", ".*") else pattern
                options = [(f"{slash}{{{name}}}", {name: pattern} if pattern else {})]
                if repeat == "?":
                    options.append(("", {}))
            elif star is not None:
                options = [(f"{{{star or 'path'}}}", {star or "path": REST})]
            elif optional is not None:
                options = list(self.templates(optional) or [])
                if "*" not in optional:
                    options.append(("", {}))
            elif plain in "()?+[" or len(forms) > 16:
                return None
            forms = [(start + more, patterns | others) for start, patterns in forms for more, others in options]
        return forms

    def invoke(self, name: str, call: Call) -> Value:
        path = call.arg(0)
        if type(path) is External and path.name.startswith("/"):
            path = _REGEX + path.name[1:].rpartition("/")[0]
        if name == "route":
            return _Chain(self, path)
        if name == "use":
            self._use(call, path)
        elif len(call.args) > 1:  # with one argument, `app.get` reads a setting
            self.handle(name, call, path)
        return self

    def send(self, method: Unknown) -> Value:
        return Builtin(lambda call: self.add(call, call.arg(0), method))

    def handle(self, name: str, call: Call, path: Value) -> None:
        if call.args and (name == "all" or name.upper() in METHODS):
            handler = items_of(call.arg(len(call.args) - 1) or UNKNOWN)[-1]
            passes = _passes_on(handler)
            own = type(handler) is Function
            library = type(handler) is External and _is_middleware(handler)
            if not (passes and ((name == "all" and own) or (name in ("all", "options") and library))):  # middleware
                final = not passes and "*" not in str(path)
                self.add(
                    call, path, [ANY if name == "all" else name], final=final, describe=partial(_describe, handler)
                )

    def _use(self, call: Call, first: Value) -> None:
        values = [each for value in call.values() for each in items_of(value)]
        paths = [each for each in values if all(type(option) in (str, Text) for option in options_of(each))]
        routers = [each for each in values if any(isinstance(option, Router) for option in options_of(each))]
        if not paths and routers and type(first) is Unknown and len(values) > 1:
            written = text(call.node.named_children[-1].named_child(0))
            paths = [first] if re.search(r"(?i)path|prefix|url|base|route|api", written) else []
        for router in routers:
            self.mount(call, paths or "", router)
        last = values[-1] if values else None
        unseen = (
            type(last) in (Unknown, External) and paths not in ([], ["/"], ["*"], ["/*"]) and not _is_middleware(last)
        )
        if not routers and (last is LOST or unseen):
            self.mount(call, paths or "", last)


def _is_middleware(value: Value) -> bool:
    return bool(re.search(r"(?i)limit|cors|auth|pars|json|session|helmet|morgan|log|csrf|middleware", value.name))


class _Chain(Native):
    """What `router.route(path)` gives."""

    def __init__(self, router: ExpressRouter, path: Value) -> None:
        self._router = router
        self._path = path

    def invoke(self, name: str, call: Call) -> Value:
        self._router.handle(name if name != "all" else "", call, self._path)
        return self


def _describe(handler: Value, route: Route) -> None:
    """Set the route's response shape, if the handler's only successful response is an object literal."""
    if type(handler) is not Function:
        return
    unit = handler.scope.unit
    shapes = []
    for answer in _ANSWER.finditer(unit.source, handler.node.start_byte, handler.node.end_byte):
        if not re.search(rb"status\([45]\d\d\)\s*$", unit.source[max(0, answer.start() - 40) : answer.start()]):
            arguments = unit.root.named_descendant_for_byte_range(answer.end() - 1, answer.end())
            shapes.append(arguments.named_child(0) if arguments and arguments.named_child_count == 1 else None)
    if len(shapes) == 1 and shapes[0] and shapes[0].type == "object":
        parts = [each for each in shapes[0].named_children if not each.is_extra]
        names = [text(each.child(0) if each.child_count else each).strip("'\"") for each in parts]
        if all(name.isidentifier() for name in names):
            kinds = [each.named_children[-1].type if each.named_child_count else "" for each in parts]
            fields = {
                name: TYPES["string"] if kind == "string" else {} for name, kind in zip(names, kinds, strict=True)
            }
            route.shapes = {"response": {"type": "object", "properties": fields, "required": names}}


EXPRESS = Framework(
    "javascript",
    r"\b(?:express|Router)\(|\.(?:use|route|all|options)\(",
    {
        **dict.fromkeys(("express", "express.default"), partial(ExpressRouter, is_app=True)),
        **dict.fromkeys(("express.Router", "express-promise-router"), ExpressRouter),
    },
)
