"""Checks that the code of each contract's owner provides what the contract states."""

from collections.abc import Iterator
from difflib import get_close_matches

from gates.contracts.checks.calls import Calls
from gates.contracts.checks.violations import Violation
from gates.contracts.http.origins import OTHER_SERVERS
from gates.contracts.http.paths import outline, segments
from gates.contracts.reading.scopes import Class
from gates.contracts.reading.values import SourceLocation, Value
from gates.contracts.schemas.annotations import model_shape
from gates.contracts.schemas.compatibility import shape_differences
from gates.contracts.schemas.schema import ChannelMessage, CodeSymbol, Endpoint, Terms
from gates.contracts.schemas.shapes import fields_of, lists_all, misfits, shape_of
from gates.contracts.schemas.signatures import Difference, differences, parts_of, written
from gates.contracts.sources import is_source
from gates.contracts.surface import ANY, Route
from gates.contracts.symbols import exported_symbols
from gates.contracts.tree import InterfaceTree

_NOWHERE = SourceLocation("", 0)


def route_for(tree: InterfaceTree | None, endpoint: Endpoint) -> Route | None:
    found = (route for route in (tree.traffic.routes if tree else ()) if route.method in (endpoint.method, ANY))
    return next((route for route in found if outline(route.path) == outline(endpoint.path)), None)


def find_symbol(tree: InterfaceTree | None, module: str, name: str) -> tuple[Value, SourceLocation]:
    """A module's exported symbol, or None if it is missing, and the location where it is or should be."""
    if not tree or not (found := tree.module(module)):
        return None, _NOWHERE
    value = tree.symbol(found, name)
    return value, value.scope.unit.location(value.node) if hasattr(value, "node") else SourceLocation(found.path, 1)


class Conformance:
    def __init__(self, calls: Calls, terms: Terms) -> None:
        self.calls = calls
        self.tree = calls.tree
        self.terms = terms
        self.unchecked: list[str] = []

    def violations(self) -> Iterator[Violation]:
        for item in self.terms.interface.items.values():
            if isinstance(item, Endpoint):
                location, found = self._endpoint(item)
            else:
                location, found = self._symbol(item) if isinstance(item, CodeSymbol) else self._message(item)
            for kind, what in found:
                if kind != "missing" or not self.terms.deprecated:
                    yield self._violation(item, location, kind, what)

    def _violation(
        self, item: Endpoint | CodeSymbol | ChannelMessage, location: SourceLocation, kind: str, what: str
    ) -> Violation:
        stated = f"`{' '.join(item.signature.split())}` in {item.module}" if isinstance(item, CodeSymbol) else item
        message = (
            f"The {self.terms} has {stated}, but {what}. Make the code fit the contract. To change the interface, "
            f"its owner, {self.terms.owner}, must first publish version {self.terms.version + 1}."
        )
        about = f"{self.terms.id} {item.key}" + ("" if kind == "missing" else f": {what}")
        return Violation(kind, *location, message, about, location.file, self.terms.owner)

    def _endpoint(self, endpoint: Endpoint) -> tuple[SourceLocation, list[Difference]]:
        route = route_for(self.tree, endpoint)
        earlier = route_for(self.tree.base, endpoint)
        if not route:
            if not earlier and (self.calls.is_unseen(endpoint.path) or self._written_by_hand(endpoint)):
                self.unchecked.append(str(endpoint))
                return _NOWHERE, []
            renamed = self.tree.successor(endpoint.route()) if self.tree.base else None
            nearest = renamed or self.tree.server.nearest(endpoint.method, endpoint.path)[0]
            what = "no route serves it" + (f" (the nearest is {nearest.located})" if nearest else "")
            return SourceLocation(earlier.file, earlier.line) if earlier else _NOWHERE, [("missing", what)]
        found = list(shape_differences(endpoint.shapes, route.shapes))
        if earlier:
            unstated = {place: shape for place, shape in earlier.shapes.items() if place not in endpoint.shapes}
            found += shape_differences(unstated, route.shapes)
            for place, shape in endpoint.shapes.items():
                now = route.shapes.get(place, {})
                before = earlier.shapes.get(place, {})
                added = fields_of(now).keys() - fields_of(before) - fields_of(shape).keys()
                if lists_all(shape) and lists_all(before) and not found:
                    found += [
                        ("unversioned_change", f"this change adds {name} to its {place}") for name in sorted(added)
                    ]
        return SourceLocation(route.file, route.line), found

    def _written_by_hand(self, endpoint: Endpoint) -> bool:
        """Whether a server in an unsupported framework may serve the endpoint.

        That is assumed if a source file that is not a known caller contains every fixed segment of its path.
        """
        traffic = self.tree.traffic
        sources = self.tree.sources
        words = [part.encode() for part in segments(endpoint.path) if "{" not in part]
        callers = {request.file for request in traffic.requests}
        readable = traffic.routes or traffic.unmounted
        programs = [
            path
            for path in sorted(sources.files, key=lambda path: path not in self.tree.changed)
            if path.endswith(OTHER_SERVERS) or (not readable and is_source(path) and path not in callers)
        ]
        return any(all(word in (sources.read(path) or b"") for word in words) for path in programs)

    def _symbol(self, symbol: CodeSymbol) -> tuple[SourceLocation, list[Difference]]:
        promised = symbol.parsed
        value, location = find_symbol(self.tree, symbol.module, promised.name)
        earlier, earlier_site = find_symbol(self.tree.base, symbol.module, promised.name)
        if value is None:
            return self._missing(symbol.module, promised.name, location, earlier_site if earlier else _NOWHERE)
        actual = written(promised.name, value)
        if actual.kind == "value" and promised.kind != "value":
            self.unchecked.append(f"the signature of {symbol}")
        found = list(differences(promised, actual))
        if earlier and not found and (promised.kind == "function" or promised.fields):
            added = parts_of(actual) - parts_of(written(promised.name, earlier)) - parts_of(promised)
            found += [("unversioned_change", f"this change adds {part}") for part in sorted(added)]
        return location, found

    def _missing(
        self, module: str, name: str, location: SourceLocation, earlier: SourceLocation
    ) -> tuple[SourceLocation, list[Difference]]:
        if not location.file:
            return earlier, [("missing", f"there is no module {module}")]
        names = [each.name for each in exported_symbols(self.tree.sources, [location.file])]
        nearest = "".join(f" (the nearest is {each})" for each in get_close_matches(name, names, 1, 0.3))
        return location, [("missing", f"{location.file} does not export {name}{nearest}")]

    def _message(self, message: ChannelMessage) -> tuple[SourceLocation, list[Difference]]:
        module, _, name = message.model.rpartition(".")
        if not name:
            return _NOWHERE, []
        value, location = find_symbol(self.tree, module, name)
        if value is None:
            return self._missing(module, name, location, _NOWHERE)
        if type(value) is Class and location.file.endswith(".py"):
            shape = model_shape(value)
        else:
            declared = written(name, value)
            fields = {own if required else f"{own}?": kind for own, (kind, required) in declared.fields.items()}
            # TypeScript's `number` may also be an integer, so leave that type open.
            fields = {own: "" if kind == "number" else kind for own, kind in fields.items()}
            shape = {"type": "object"} | (shape_of({**fields, "": "?"}) if declared.complete and fields else {})
        both = dict.fromkeys([*misfits(message.shape, shape, True), *misfits(message.shape, shape, False)])
        return location, [("differs", f"in {name} the field {own} {how}") for own, how in both]
