"""One tree under check: its traffic, which is cached, and its symbols, which are looked up when asked for."""

import re
from collections.abc import Collection
from functools import cached_property

from pydantic import TypeAdapter

from gates.contracts.extraction import extract_traffic, marked_files
from gates.contracts.frameworks import FRAMEWORKS
from gates.contracts.http.route_matching import Server
from gates.contracts.reading.evaluator import Evaluator
from gates.contracts.reading.reach import call_pattern
from gates.contracts.reading.scopes import Module
from gates.contracts.reading.values import Unknown, Value, force
from gates.contracts.sources import Sources, is_source
from gates.contracts.surface import Route, Traffic
from gates.core.checkout import Cache, Checkout

_TRAFFIC = TypeAdapter(Traffic)
_RENAMED = 0.5  # how alike the two paths must be


class InterfaceTree:
    def __init__(
        self, checkout: Checkout, cache: Cache, base: "InterfaceTree | None" = None, changed: Collection[str] = ()
    ) -> None:
        self.sources = Sources(checkout.files, checkout.read)
        self.base = base
        self.changed = frozenset(changed)
        self._cache = cache
        self._key = f"traffic {checkout.id}"

    @cached_property
    def traffic(self) -> Traffic:
        if stored := self._cache.get(self._key):
            return _TRAFFIC.validate_json(stored)
        traffic = self._since(self.base) if self.base else extract_traffic(self.sources)
        self._cache[self._key] = _TRAFFIC.dump_json(traffic).decode()
        return traffic

    def _since(self, base: "InterfaceTree") -> Traffic:
        """This tree's traffic, reusing the base's if the change cannot affect it.

        Otherwise it is extracted again, but only the changed files are searched for marks.
        """
        before = base.traffic
        marked = marked_files(self.sources, self.changed)
        added = self.changed - base.sources.file_set
        wrapped = before.wrappers and any(
            call_pattern(before.wrappers).search(self.sources.code(path) or b"") for path in self.changed
        )
        if not marked and not wrapped and self.changed.isdisjoint(before.read) and not any(map(is_source, added)):
            return before
        return extract_traffic(self.sources, [*(path for path in before.marked if path not in self.changed), *marked])

    @cached_property
    def server(self) -> Server:
        return Server(self.traffic.routes)

    def successor(self, gone: Route) -> Route | None:
        """The new route that is most like one that the base had: a rename, most likely."""
        before = {str(route) for route in self.base.traffic.routes} if self.base else set()
        new = Server(route for route in self.traffic.routes if str(route) not in before)
        route, likeness = new.nearest(gone.method, gone.path)
        return route if likeness > _RENAMED else None

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.sources, FRAMEWORKS)

    def module(self, name: str) -> Module | None:
        """The module with this dotted name or path, if any. The folders above a project's root may be left out."""
        stem = (
            name.removeprefix("./").removeprefix("@/") if "/" in name else re.sub(r"\.py$", "", name).replace(".", "/")
        )
        imports = self.evaluator.imports
        path = imports.script(name) or imports.python(stem.removesuffix(".py").replace("/", "."), "")
        if path not in self.sources.file_set:
            ending = re.compile(rf"(^|/){re.escape(stem)}(/__init__|/index)?(\.\w+)?$")
            found = [each for each in self.sources.files if stem in each and ending.search(each) and is_source(each)]
            path = imports.script(stem) or min(found, key=len, default=None)
        return self.evaluator.module(path) if path else None

    def symbol(self, module: Module, name: str) -> Value:
        """The value that the module exports under this name, or None if it does not export it."""
        if not (scope := module.scope):
            return None
        found = scope.unit.walker.exported(module, name, scope)
        if module.path.endswith(".py"):
            return None if type(found) is Unknown and name not in scope.names else found or Unknown(name)
        if type(found) is not Unknown and found is not None:
            return found
        exports = force(scope.names["module"].get("exports"))
        own = force(scope.names.get(name))
        default = scope.unit.walker.exported(module, "default", scope)
        return own if own is default else Unknown(name) if type(exports) is not dict or name in exports else None
