"""What the routers of all server frameworks share, and how a tree of routers is turned into routes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gates.contracts.http.paths import HOLE, Table, Template, segments, takes, takes_rest
from gates.contracts.reading.evaluator import Evaluator
from gates.contracts.reading.scopes import Call, text
from gates.contracts.reading.values import Lazy, Native, SourceLocation, Text, Unknown, Value, items_of, options_of
from gates.contracts.surface import ANY, METHODS, REST, SOCKET, Route, Traffic, Unresolved

GAP = "\0"
"""Stands in a path for a part that is not known."""


@dataclass(eq=False)
class RouterEntry:
    """A route, if it has methods. Otherwise a mount, of `router` or of something that could not be followed."""

    location: SourceLocation
    forms: list[Template]
    methods: list[str] = field(default_factory=list)
    router: "Router | None" = None
    describe: Callable[[Route], None] | None = None  # fills in the route's shapes from its handler
    final: bool = True  # it never passes a request on to a later route
    own_prefix: bool = True  # the mounted router's prefix applies
    supposed: bool = False  # its path comes from a parameter, and may be known from a caller


class Router(Native):
    # Which route wins. "by method": the first that matches path and method. "by path": the first that matches the
    # path, whatever its method. "equals": the most specific, and the first among equals.
    order = "by method"
    final_slash = True  # whether a route at "/" under a prefix ends in a slash

    def __init__(self, call: Call, prefix: Value = "", is_app: bool = False) -> None:
        self.evaluator = call.scope.unit.walker.evaluator
        self.location = call.location
        self.prefix = self.forms(prefix or "")
        self.is_app = is_app
        self.entries: list[RouterEntry] = []
        self.handed_over = False
        self.name = ""
        self.maker = call.scope.function and text(call.scope.function.child_by_field_name("name"))
        self.evaluator.found.append(self)

    def templates(self, path: str) -> list[Template] | None:
        return [(path, {})]

    def forms(self, path: Value) -> list[Template]:
        found = []
        for option in (option for item in items_of(path) for option in options_of(item)):
            parts = option.parts if type(option) is Text else [option]
            found += self.templates("".join(p if type(p) is str else GAP for p in parts)) or [(GAP, {})]
        return found

    def assign(self, name: str, value: Value) -> None:
        self.handed_over = self.handed_over or name == "handed_over"

    def entry(self, call: Call, path: Value, methods: Value = (), **fields: Any) -> RouterEntry:
        names = [each.upper() if type(each) is str else "" for each in items_of(methods)] if methods else []
        entry = RouterEntry(call.location, self.forms(path), names, **fields)
        parts = path.parts if type(path) is Text else [path]
        entry.supposed = any(type(part) is Unknown and part.given for part in (*parts, methods))
        entry.final = entry.final and not self.evaluator.doubt
        return entry

    def add(self, call: Call, path: Value, methods: Value, **fields: Any) -> None:
        if methods:
            self.entries.append(self.entry(call, path, methods, **fields))

    def mount(self, call: Call, path: Value, routers: Value, **fields: Any) -> None:
        for each in options_of(routers):
            router = each if isinstance(each, Router) else None
            entry = self.entry(call, path, router=router, **fields)
            entry.supposed = entry.supposed or (type(each) is Unknown and each.given)
            self.entries.append(entry)


def collect_routes(evaluator: Evaluator, traffic: Traffic) -> None:
    routers = [each for each in evaluator.found if isinstance(each, Router)]
    mounts = [entry for router in routers for entry in router.entries if not entry.methods]
    mounted = {entry.router for entry in mounts}
    with_app = {type(each) for each in routers if each.is_app}
    roots = sorted((each for each in routers if each not in mounted), key=lambda each: not each.is_app)
    seen: set[tuple[str, str, SourceLocation]] = set()
    sites: set[SourceLocation] = set()  # where the entries are that gave a known route
    reached: set[SourceLocation] = set()  # where all the entries are that an application leads to
    unsure: list[tuple[str, list[RouterEntry]]] = []
    for root in roots:
        served = root.is_app or not with_app
        table = Table()
        trails: dict[int, list[RouterEntry]] = {}
        app = _name_of(root)
        for (path, patterns), trail in _walk(root, ("", {}), []):
            entry = trail[-1]
            path = "/" + path.lstrip("/")
            if root.is_app:
                reached.add(entry.location)
            elif entry.location in reached:
                continue  # the same router, made again by a walk of its function with no caller
            if GAP in path or not entry.methods or not set(entry.methods) <= {*METHODS, ANY, SOCKET}:
                below = path if entry.methods else f"{path.rstrip('/')}/{GAP}"
                unsure.append((below if served else GAP + below, trail))
                continue
            sites.update(each.location for each in trail)
            for method in entry.methods:
                route = Route(method, path, *entry.location, patterns, app=app)
                if (key := (method, path.rstrip("/"), entry.location)) in seen:
                    continue
                seen.add(key)
                if entry.describe:
                    entry.describe(route)
                if not served:
                    lost = root.handed_over or any(not each.router and not each.supposed for each in mounts)
                    traffic.blind += ["*" + path] if lost else []
                    traffic.unmounted.append(route)
                    continue
                for other in table.near(segments(path)):
                    if not route.shadowed_by and _shadows(root, other, trails[id(other)], route, trail):
                        route.shadowed_by = other.located
                table.add(route)
                trails[id(route)] = trail
                traffic.routes.append(route)
    for path, trail in unsure:
        served = trail[-1].location in sites
        if served and any(each.supposed for each in trail):
            continue
        traffic.blind.append(path.replace(GAP, "*"))
        if served and len(trail) > 1 and any(GAP in form for form, _ in trail[0].forms):
            traffic.unresolved.append(Unresolved("route", *trail[0].location, "the prefix of this mount is not known"))
        else:
            what = "its path or method" if trail[-1].methods else "what is mounted here"
            traffic.unresolved.append(
                Unresolved("route", *trail[-1].location, f"{what} is not known: {traffic.blind[-1]}")
            )
    for route in traffic.unmounted:
        traffic.unresolved.append(Unresolved("route", route.file, route.line, f"no application mounts {route}"))


def _walk(router: Router, above: Template, trail: list[RouterEntry]) -> Iterator[tuple[Template, list[RouterEntry]]]:
    for prefix in router.prefix if not trail or trail[-1].own_prefix else [("", {})]:
        start = _joined(router, above, prefix)
        for entry in router.entries:
            for form in entry.forms:
                if not entry.router:
                    yield _joined(router, start, form), [*trail, entry]
                elif entry not in trail and len(trail) < 12:
                    yield from _walk(entry.router, _joined(router, start, form), [*trail, entry])


def _joined(router: Router, first: Template, second: Template) -> Template:
    if not second[0] or (second[0] == "/" and first[0] and not router.final_slash):
        return first
    glue = router.order == "by path" or GAP in (first[0][-1:], second[0][0])  # Django joins them as they are
    path = first[0] + second[0] if glue else f"{first[0].rstrip('/')}/{second[0].lstrip('/')}"
    return path, first[1] | second[1]


def _shadows(
    root: Router, first: Route, first_trail: list[RouterEntry], second: Route, second_trail: list[RouterEntry]
) -> bool:
    """Whether the first route takes every request that the second would.

    True only where that is certain, which needs their order to be set within one file.
    """
    parted = next(((a, b) for a, b in zip(first_trail, second_trail, strict=False) if a is not b), None)
    if (
        not parted
        or parted[0].location.file != parted[1].location.file
        or first_trail[-1].location == second_trail[-1].location
    ):
        return False
    if not all(each.final for each in first_trail[first_trail.index(parted[0]) :]):
        return False
    if first.method not in (second.method, ANY) and (
        root.order != "by path" or SOCKET in (first.method, second.method)
    ):
        return False
    if root.final_slash and (len(second_trail[-1].forms) > 1 or first.path.endswith("/") != second.path.endswith("/")):
        return any(takes_rest(each, first) for each in segments(first.path)) and root.order != "equals"
    for mine, theirs in zip(segments(first.path), segments(second.path), strict=False):
        if "{" in mine and "{" in theirs:
            own, other = (
                [route.patterns.get(name) for name in HOLE.findall(s)] for route, s in ((first, mine), (second, theirs))
            )
            wider = HOLE.fullmatch(mine) and own == [None] and not takes_rest(theirs, second) and root.order != "equals"
            if not wider and (own, HOLE.sub("{}", mine)) != (other, HOLE.sub("{}", theirs)):
                return False
        elif "{" in mine and (root.order == "equals" or not takes(mine, theirs, first.patterns)):
            return False
    # In Flask a second rule for the same files is a way to give them a second name.
    return root.order != "equals" or REST not in first.patterns.values()


def _name_of(app: Router) -> str:
    """The top-level name under which an application can be imported."""
    if app.name:
        return app.name
    modules = [app.evaluator.modules[app.location.file], *app.evaluator.modules.values()] if app.is_app else []
    for module in modules:
        for name, value in module.scope.names.items() if module.scope else ():
            if (value.known if type(value) is Lazy else value) is app:
                return f"{module.path}:{name}"
    return f"{app.location.file}:{app.maker}()" if app.is_app and app.maker else ""
