"""Which route serves a request."""

import re
from collections.abc import Iterable
from functools import lru_cache

from gates.contracts.http.paths import HOLE, Table, is_catch_all, outline, segments, takes, takes_rest
from gates.contracts.surface import ANY, SOCKET, HttpCall, Route

_IDENTIFIES = re.compile(r"(id|pk|slug|name|email|key|token|number|code)$|^param$", re.I)


class Server:
    """A set of routes to match calls against. Catch-all routes are left out, as they would match every call."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self.routes = [route for route in routes if not is_catch_all(route)]
        self._table = Table(self.routes)
        self._prefixes: dict[str, set[str]] = {}
        for parts in (segments(route.path) for route in self.routes):
            for index, part in enumerate(parts[:5]):
                if "{" in part:
                    break
                self._prefixes.setdefault(part, set()).add("".join(f"/{each}" for each in parts[:index]))

    def at(self, path: str, exact: bool = False) -> list[Route]:
        """The routes for this path, of any method, the closest first. `exact` pairs parameters with parameters."""
        parts = segments(path)
        found = [route for route in self._table.near(parts, loose=not exact) if _agrees(route, parts, exact)]
        return sorted(found, key=lambda route: outline(route.path) != outline(path))

    def serving(self, request: HttpCall, path: str) -> Route | None:
        methods = {request.method}
        if request.method == "HEAD":
            methods.add("GET")
        if request.method != SOCKET:
            methods.add(ANY)
        return next((route for route in self.at(path, request.generated) if route.method in methods), None)

    def prefixes(self, paths: Iterable[str]) -> list[str]:
        """What a base URL would have to end in for one of these paths to be served, shortest first."""
        found = {prefix for path in paths for first in segments(path)[:1] for prefix in self._prefixes.get(first, ())}
        return sorted(found | {""}, key=lambda prefix: (len(prefix), prefix))

    def nearest(self, method: str, path: str) -> tuple[Route | None, float]:
        """The route most like this method and path, and how alike the two paths are, from 0 to 1."""
        own = _pairs(path)

        def likeness(route: Route) -> float:
            other = _pairs(route.path)
            return 2 * len(own & other) / (len(own) + len(other) or 1)

        best = max(
            self.routes, key=lambda route: likeness(route) + (0.1 if route.method == method else 0), default=None
        )
        return best, likeness(best) if best else 0


@lru_cache(maxsize=8192)
def _pairs(path: str) -> frozenset[str]:
    plain = outline(path).replace("{}", "*")
    return frozenset(plain[index : index + 2] for index in range(len(plain) - 1))


def _agrees(route: Route, parts: list[str], exact: bool) -> bool:
    for own, part in zip(segments(route.path), parts, strict=False):
        if takes_rest(own, route):
            return True
        if "{" in own:
            if (exact and "{" not in part) or not takes(own, part, route.patterns | route.accepts):
                return False
        # `/{action}` may be `/publish`, but `/{id}` is never `/me`.
        elif "{" in part and (any(map(_IDENTIFIES.search, HOLE.findall(part))) or not takes(part, own, {})):
            return False
    return True
