"""What a tree provides and consumes."""

from dataclasses import dataclass, field
from typing import Any

Shape = dict[str, Any]
"""A JSON Schema. An empty one says nothing."""

ANY = "ANY"  # the method of a route that takes them all
SOCKET = "WEBSOCKET"
REST = ".*"  # the pattern of a parameter that takes slashes too
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE")


@dataclass(slots=True)
class Route:
    method: str
    path: str  # as /items/{id}
    file: str = ""
    line: int = 0
    patterns: dict[str, str] = field(default_factory=dict)  # the router's regex for each parameter
    accepts: dict[str, str] = field(default_factory=dict)  # the regex that the handler's types imply for each
    shapes: dict[str, Shape] = field(default_factory=dict)  # of request, response, query and headers, where known
    shadowed_by: str = ""
    app: str = ""  # what serves it, as file:name

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def located(self) -> str:
        return f"{self} ({self.file}:{self.line})" if self.file else str(self)


@dataclass(slots=True)
class HttpCall:
    method: str
    path: str
    file: str
    line: int
    origin: str = ""  # https://host, or {NAME} for a base URL that is not known; empty for the page's own
    via: str = ""  # the file that holds the call to the library
    generated: bool = False
    sends: list[str] | None = None  # the fields of its body, if all are known

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(slots=True)
class Symbol:
    kind: str  # function, class, model, type or value
    module: str
    name: str
    file: str
    line: int
    signature: str


@dataclass(frozen=True, slots=True)
class Unresolved:
    kind: str  # route, call or code
    file: str
    line: int
    reason: str


@dataclass
class Traffic:
    """The HTTP side of a tree."""

    routes: list[Route] = field(default_factory=list)
    requests: list[HttpCall] = field(default_factory=list)
    unresolved: list[Unresolved] = field(default_factory=list)
    unmounted: list[Route] = field(default_factory=list)  # on routers that no application includes
    blind: list[str] = field(default_factory=list)  # paths that unfollowed code may serve; * is any text
    marked: list[str] = field(default_factory=list)  # the files that may define a route or make a request
    wrappers: list[str] = field(default_factory=list)  # functions whose callers matter, in whatever file
    read: list[str] = field(default_factory=list)  # all the files on which this result depends
