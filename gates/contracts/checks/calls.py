"""Matches HTTP calls with routes. This needs no contract, but where there is one it decides who is at fault."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from gates.contracts.checks.violations import Violation
from gates.contracts.http.origins import OTHER_SERVERS, group_of, own_calls, served_by_files
from gates.contracts.http.paths import HOLE, outline, segments
from gates.contracts.http.route_matching import Server
from gates.contracts.schemas.compatibility import shape_differences
from gates.contracts.schemas.schema import Terms
from gates.contracts.sources import is_source
from gates.contracts.surface import HttpCall, Route
from gates.contracts.tree import InterfaceTree

_STATIC = re.compile(r"\.[a-z]\w{1,10}$")


class Calls:
    def __init__(self, tree: InterfaceTree, contracts: list[Terms], before: "Calls | None" = None) -> None:
        self.tree = tree
        self.before = before
        promised = [(endpoint.route(), terms) for terms in contracts for endpoint in terms.interface.endpoints]
        self._terms = {(route.method, outline(route.path)): terms for route, terms in promised}
        self._promised = Server(route for route, _ in promised)
        self._all = Server([*tree.server.routes, *self._promised.routes, *tree.traffic.unmounted])

    @cached_property
    def own(self) -> list[tuple[HttpCall, str]]:
        """The calls that are meant for this repository's routes, each with the path at which it arrives."""
        if not (requests := self.tree.traffic.requests):
            return []
        groups = {group_of(call) for call, _ in self.before.own} if self.before else set()
        return list(own_calls(requests, self._all, self.tree.sources, groups))

    @cached_property
    def served(self) -> dict[str, Route]:
        """The route for each call, by the call's method and path."""
        return {_key(call): route for call, path in self.own if (route := self.tree.server.serving(call, path))}

    @cached_property
    def _blind(self) -> list[str]:
        return [
            HOLE.sub("*", each).replace("[", "[[]")
            for each in (*self.tree.traffic.blind, *served_by_files(self.tree.sources))
        ]

    def is_unseen(self, path: str) -> bool:
        """Whether code that could not be followed may serve this path."""
        bare = path.rstrip("/")
        return any(fnmatchcase(form, each) for each in self._blind for form in (bare, f"{bare}/"))

    def violations(self) -> Iterator[Violation]:
        yield from self._shadowed()
        for call, path in self.own:
            route = self.served.get(_key(call))
            earlier = self.before.served.get(_key(call)) if self.before else None
            if route and not (earlier and _lost_own_route(path, earlier, route)):
                yield from self._misfits(call, route, earlier)
            elif earlier or not (self.is_unseen(path) or (_STATIC.search(path) and call.method == "GET")):
                yield from self._unserved(call, path, earlier)

    def _shadowed(self) -> Iterator[Violation]:
        for route in self.tree.traffic.routes:
            if route.shadowed_by:
                message = (
                    f"{route} is never reached: {route.shadowed_by} comes first and takes its requests. "
                    "Move it above that route, or give one of them another path."
                )
                yield Violation("shadowed_route", route.file, route.line, message, str(route), route.file)

    def _unserved(self, call: HttpCall, path: str, earlier: Route | None) -> Iterator[Violation]:
        others = [route for route in self.tree.server.at(path, call.generated) if route.method != call.method]
        kind = "wrong_method" if others else "unserved_call"
        culprit = call.file
        owner = ""
        renamed = self.tree.successor(earlier) if earlier else None
        nearest = renamed or (others[0] if others else self._all.nearest(call.method, path)[0])
        message = f"{call.file}:{call.line} calls {call.method} {path}, which no route serves"
        message += " with that method." if others else "."
        if nearest:
            message += f" The nearest is {nearest.located}"
            if nearest in self.tree.traffic.unmounted:
                message += ", on a router that no application mounts"
            message += "."
        promised = self._promised.serving(call, path)
        if not self.tree.server.routes and not earlier and (promised or self._may_be_served_by_hand(call, path)):
            return  # the server's framework is unknown, and `Conformance` checks its contract
        if promised:
            terms = self._terms[promised.method, outline(promised.path)]
            culprit = earlier.file if earlier else ""
            owner = terms.owner
            message += f" The call follows {terms}, so its owner must serve it."
        elif nearest and (governing := self._terms.get((nearest.method, outline(nearest.path)))):
            message += f" Call it as {governing} has it."
        elif earlier:
            culprit = earlier.file
            message += f" Before this change {earlier.located} served it: restore that route, or change the call too."
        else:
            message += " Change the call, or add the route."
        yield Violation(kind, call.file, call.line, message, _key(call), culprit, owner)

    def _may_be_served_by_hand(self, call: HttpCall, path: str) -> bool:
        """Whether the base made the call too, or a program that makes no calls has each word of its path."""
        if self.tree.base and any(_key(each) == _key(call) for each in self.tree.base.traffic.requests):
            return True
        words = {word for part in segments(HOLE.sub("", path)) for word in re.findall(rb"\w+", part.encode())}
        callers = {request.file for request in self.tree.traffic.requests}
        programs = (file for file in self.tree.sources.files if is_source(file) or file.endswith(OTHER_SERVERS))
        contents = (self.tree.sources.read(file) or b"" for file in programs if file not in callers)
        return any(words <= set(re.findall(rb"\w+", content)) for content in contents)

    def _misfits(self, call: HttpCall, route: Route, earlier: Route | None) -> Iterator[Violation]:
        def violation(kind: str, what: str, culprit: str) -> Violation:
            message = f"{call.file}:{call.line} calls {route.located}, where {what}. Make the two agree."
            return Violation(kind, call.file, call.line, message, f"{_key(call)}: {what}", culprit)

        terms = self._terms.get((route.method, outline(route.path)))
        promised = terms and self._promised.serving(call, route.path)
        request = (promised and promised.shapes.get("request")) or route.shapes.get("request", {})
        was_required = earlier.shapes.get("request", {}).get("required", ()) if earlier and not terms else None
        for name in request.get("required", ()) if call.sends is not None else ():
            if name not in (call.sends or ()):
                culprit = call.file if was_required is None or name in was_required else route.file
                yield violation("newly_required", f"the request field {name} is required, and is not sent", culprit)
        if earlier and not terms and earlier.shapes != route.shapes:
            for kind, what in shape_differences(earlier.shapes, route.shapes):
                checked = call.sends is not None and kind == "newly_required" and "request" in what
                if (
                    kind != "differs"
                    and not checked
                    and self._left_behind(call, kind, what.split(" is ")[0].split()[-1])
                ):
                    yield violation(kind, what, route.file)

    def _left_behind(self, call: HttpCall, kind: str, field: str) -> bool:
        """Whether the caller's side shows no sign of following a change to this field."""
        word = re.compile(rb"\b%s\b" % re.escape(field.rpartition(".")[2]).encode(), re.I)
        sources = self.tree.sources
        folder = call.file.rpartition("/")[0]
        if call.generated:
            return not any(path.startswith(folder) for path in self.tree.changed)
        if kind == "removed":
            return call.file not in self.tree.changed and bool(word.search(sources.read(call.file) or b""))
        python = call.file.endswith(".py")
        providers = {route.file for route in self.tree.traffic.routes}
        same_side = [path for path in self.tree.changed - providers if path.endswith(".py") == python]
        return not any(word.search(sources.read(path) or b"") for path in (call.file, *same_side))


def _key(call: HttpCall) -> str:
    return f"{call.method} {call.origin}{outline(call.path)}"


def _lost_own_route(path: str, earlier: Route, route: Route) -> bool:
    """Whether the call's own route is gone, and a route with a parameter now catches it by accident.

    For example, /users/me is removed, and /users/{id} is left to take `me` for an id.
    """
    parts = zip(segments(path), segments(earlier.path), segments(route.path), strict=False)
    return any(sent == was and "{" not in was and re.search(r"(id|pk|slug)\}$", now, re.I) for sent, was, now in parts)
