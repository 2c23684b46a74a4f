"""Path templates, such as /items/{id}: making them from regular expressions, and matching one with another."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import re2

from gates.contracts.surface import REST, Route

HOLE = re.compile(r"\{([^{}/]*)\}")
Template = tuple[str, dict[str, str]]
"""A path, with the patterns of those parameters that have one."""

_QUIET = re2.Options()
_QUIET.log_errors = False
_TOKEN = re.compile(
    r"\((?:\?P?<(?P<name>\w+)>|\?:)?(?P<group>(?:\\.|\[(?:\\.|[^]\\])*\]|[^()\\\[]|\((?:\\.|[^()\\])*\))*)\)(?P<optional>\??)"
    r"|(?P<bare>(?:\\[dwS]|\.|\[[^]]*\])[*+])|\\(?P<escaped>\W)|(?P<plain>[^\\()\[\]{}*+?|])(?P<maybe>\??)"
)


def segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]


def outline(path: str) -> str:
    """The path without its parameters' names or a trailing slash, for comparing paths."""
    return "/" + "/".join(segments(HOLE.sub("{}", path)))


def from_regex(pattern: str) -> list[Template] | None:
    """A template for each form of path that a regex allows. None if it is not a plain sequence of text and groups."""
    forms: list[Template] = [("", {})]
    pattern = re.sub(r"^\^|(\$|\\Z)$", "", pattern)
    position = 0
    while position < len(pattern):
        if not (token := _TOKEN.match(pattern, position)) or len(forms) > 16:
            return None
        position = token.end()
        group = token["group"] if token["bare"] is None else token["bare"]
        if group is None:
            options: list[Template] | None = [(token["escaped"] or token["plain"], {})]
        elif not token["name"] and (token[0].startswith("(?:") or "(?P<" in group or token["optional"]):
            inner = [from_regex(each) for each in ([group] if "(" in group else group.split("|"))]
            options = None if None in inner else [form for each in inner for form in each or ()]
        else:
            name = token["name"] or f"arg{len(forms[0][1]) + 1}"
            options = [(f"{{{name}}}", {name: REST if group in (".*", ".+", ".*?", ".+?") else group})]
        if options is None:
            return None
        options += [("", {})] if token["optional"] or token["maybe"] else []
        forms = [(path + more, patterns | others) for path, patterns in forms for more, others in options]
    return forms


@lru_cache(maxsize=4096)
def fits(pattern: str, text: str) -> bool:
    """Whether the text matches the pattern. One that RE2 cannot read matches everything.

    The pattern comes from the project, so it is run by RE2, which cannot take exponential time.
    """
    try:
        return bool(re2.fullmatch(pattern, text, _QUIET))
    except re2.error:
        return True


def takes(segment: str, other: str, patterns: dict[str, str]) -> bool:
    """Whether a route's segment with parameters takes another segment, which may have placeholders."""
    if "{" in other:
        return bool(HOLE.fullmatch(segment)) or HOLE.sub("", segment) == HOLE.sub("", other)
    pieces = enumerate(HOLE.split(segment))
    return fits("".join(f"(?:{patterns.get(p, '.+')})" if i % 2 else re.escape(p) for i, p in pieces), other)


def takes_rest(segment: str, route: Route) -> bool:
    return any(route.patterns.get(name) == REST for name in HOLE.findall(segment))


def is_catch_all(route: Route) -> bool:
    """Whether the route matches almost any path, as one that serves the front end or a "not found" page does."""
    parts = segments(route.path)
    return bool(parts) and takes_rest(parts[-1], route) and (len(parts) == 1 or route.method == "ANY")


class Table:
    """Routes in a tree, indexed by the segments of their paths."""

    def __init__(self, routes: Iterable[Route] = ()) -> None:
        self._fixed: dict[str, Table] = {}
        self._open: Table | None = None
        self._ending: list[Route] = []
        self._rest: list[Route] = []
        for route in routes:
            self.add(route)

    def add(self, route: Route) -> None:
        table = self
        for segment in segments(route.path):
            if "{" not in segment:
                table = table._fixed.get(segment) or table._fixed.setdefault(segment, Table())
            elif takes_rest(segment, route):
                table._rest.append(route)
                return
            else:
                table._open = table._open or Table()
                table = table._open
        table._ending.append(route)

    def near(self, parts: list[str], loose: bool = False) -> Iterator[Route]:
        """The routes whose fixed segments agree. With `loose`, a placeholder may stand for a fixed segment."""
        yield from self._rest
        if not parts:
            yield from self._ending
            return
        fixed = self._fixed.values() if loose and "{" in parts[0] else [self._fixed.get(parts[0])]
        for table in (*fixed, self._open):
            if table:
                yield from table.near(parts[1:], loose)
