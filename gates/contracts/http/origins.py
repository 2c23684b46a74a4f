"""Tells the calls that are meant for this repository's routes from those to outside services."""

import re
from collections.abc import Collection, Iterator

from gates.contracts.http.paths import segments
from gates.contracts.http.route_matching import Server
from gates.contracts.sources import Sources
from gates.contracts.surface import HttpCall

_NEAR = 0.6
_DEVELOPMENT = re.compile(
    r"(\w+:|\{host\}:?)?//(localhost|127\.0\.0\.1|0\.0\.0\.0)(:([345]00[01]|80(0[01]|80)?|\{host\}))?$"
)
_PLAIN_WORDS = {
    *("api", "base", "url", "uri", "root", "host", "origin", "server", "backend", "endpoint", "prefix", "address"),
    *(
        "vite",
        "react",
        "next",
        "nuxt",
        "vue",
        "expo",
        "public",
        "app",
        "client",
        "default",
        "http",
        "domain",
        "service",
    ),
}
_PROXY_FILE = re.compile(
    r"(^|/)((vite|vue|nuxt|next|webpack|proxy)[\w.]*\.(config|conf)[\w.]*|setupProxy\.\w+|[\w.]*\.conf)$"
)
_REWRITES = re.compile(rb"[rR]ewrite|proxy_pass\s+\S+//[^/\s]+/")
_FILE_ROUTE = re.compile(r"(?:^|/)(?:pages|app|server|routes)(/api/[\w-]*)")
OTHER_SERVERS = (".go", ".rb", ".java", ".kt", ".cs", ".php", ".rs", ".ex", ".controller.ts")

Group = tuple[str, str]


def group_of(request: HttpCall) -> Group:
    """A key shared by calls that go to the same server. A name like `base_url` may mean another in each file."""
    local = request.origin.startswith("{") and not request.origin.isupper()
    return request.origin, (request.via.rpartition("/")[0] if request.generated else request.via) if local else ""


def own_calls(
    requests: list[HttpCall], server: Server, sources: Sources, own_before: Collection[Group] = ()
) -> Iterator[tuple[HttpCall, str]]:
    """Each call that is meant for these routes, with the path at which it arrives."""
    groups: dict[Group, list[HttpCall]] = {}
    for request in requests:
        groups.setdefault(group_of(request), []).append(request)
    for group, calls in groups.items():
        paths = _arriving(group[0], {call.path for call in calls}, server, sources)
        if group in own_before or (server.routes and _is_own(group[0], list(paths.values()), server, sources)):
            yield from ((call, paths[call.path]) for call in calls)


def served_by_files(sources: Sources) -> list[str]:
    """The paths that Next, Nuxt and SvelteKit serve by where a file lies."""
    found = (_FILE_ROUTE.search(path) for path in sources.files if "/api/" in path and _is_handler(path))
    return sorted({f"{match[1].removesuffix('/index')}*" for match in found if match})


def _is_handler(path: str) -> bool:
    return bool(re.search(r"pages/api/|/route\.[jt]s$|/\+server\.[jt]s$|server/api/.*\.(get|post|put|delete)\.", path))


def _arriving(origin: str, paths: set[str], server: Server, sources: Sources) -> dict[str, str]:
    """Map each path that is called to the path at which it reaches the server.

    An unknown base URL may add a prefix, and a proxy may drop one. All calls to one origin are mapped alike.
    """
    readings = [
        {path: prefix + path for path in paths} for prefix in (server.prefixes(paths) if origin[:1] == "{" else [""])
    ]

    def served(reading: dict[str, str]) -> int:
        return sum(bool(server.at(path)) for path in reading.values())

    best = max(readings, key=served)
    dropped = {path: "/" + "/".join(segments(path)[1:]) for path in paths}
    if served(dropped) > served(best) and origin[:1] in ("", "{"):
        configs = (sources.read(path) or b"" for path in sources.files if _PROXY_FILE.search(path))
        return dropped if any(map(_REWRITES.search, configs)) else best
    return best


def _is_own(origin: str, paths: list[str], server: Server, sources: Sources) -> bool:
    served = sum(bool(segments(path) and server.at(path)) for path in paths)
    host = origin.rpartition("//")[2].partition(":")[0]
    if origin[:1] != "{" and "." in host and not re.fullmatch(r"[\d.]+", host):
        return served >= max(3, 0.75 * len(paths))  # such as the repository's own deployment
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", host)} - {"localhost"}
    if origin[:1] == "{" and words - _PLAIN_WORDS - {each for route in server.routes for each in segments(route.path)}:
        # The base URL's name suggests another service, so most of its paths must match routes here.
        return served == len(paths) or served >= max(3, 0.75 * len(paths))
    if 2 * sum(bool(server.at(path)) or server.nearest("", path)[1] >= _NEAR for path in paths) >= len(paths):
        return True
    says_so = (
        not origin
        or _DEVELOPMENT.match(origin)
        or (origin.isupper() and words & {"vite", "public", "backend", "react"})
    )
    return (
        bool(says_so) and (served > 0 or len(paths) < 3) and not any(p.endswith(OTHER_SERVERS) for p in sources.files)
    )
