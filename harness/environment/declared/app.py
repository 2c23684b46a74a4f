"""Finds how the app is started: in the config, or else in manage.py, a Procfile, package scripts or compose."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePosixPath

from harness.environment.declared.compose import Compose, usual_files
from harness.environment.declared.description import CONFIG, DeclaredApp, DeclaredCommand
from harness.environment.declared.source_tree import SourceTree, Unreadable, listed, mapping
from harness.sandbox.settings import AppSettings

_ROOT = PurePosixPath()
_PAGE_SERVERS = {
    r"vite( dev| serve)?( -.*)?$": 5173,
    r"(next|nuxt|nuxi) dev\b|next$|react-scripts start\b": 3000,
    r"astro dev\b": 4321,
    r"ng serve\b": 4200,
    r"vue-cli-service serve\b|webpack serve\b|webpack-dev-server\b": 8080,
}
"""The commands that serve a front end in development, each with its usual port."""

_NODE_ENTRY = re.compile(r"\b(?:node|nodemon|tsx|ts-node|bun)(?: (?:watch|run|-\S+))* (\S+)")
_PORT_OPTION = re.compile(r"(?:--port[ =]|-p |\bPORT=|(?:--bind|-b)[ =]\S*:|runserver (?:\S*:)?)(\d{2,5})\b")
_PORT_IN_CODE = re.compile(r"(?:\.listen\(\s*|\bport\b[^\n;\d]{0,50}?(?:[:=]|\|\||\?\?)\s*['\"]?)(\d{4,5})\b", re.I)
_RUNS_HERE = re.compile(r"(python3?|uvicorn|gunicorn|hypercorn|fastapi|flask|node|npm|yarn|pnpm|bun|go run)\b")


@dataclass(frozen=True)
class _Server:
    process: DeclaredCommand
    port: int

    @classmethod
    def of(cls, command: str, folder: PurePosixPath | str, source: PurePosixPath | str, port: int) -> "_Server":
        return cls(DeclaredCommand(command=command, folder=str(folder), source=str(source)), port)

    @property
    def url(self) -> str:
        return f"http://localhost:{self.port}"


def declared_app(tree: SourceTree, settings: AppSettings) -> DeclaredApp | None:
    """The configured app, or else the first back end and the first front end that the project declares."""
    if not settings.enabled:
        return None
    given = settings.model_dump(include={"url", "api", "timeout", "step_timeout"})
    if settings.start:
        processes = [DeclaredCommand(command=command, source=CONFIG) for command in listed(settings.start)]
        return DeclaredApp(processes=processes, **given)
    front = next(_front_ends(tree), None)
    back = next(chain(_django(tree), _procfile(tree), _node_servers(tree), _containers(tree)), None)
    if front and back and (back.port == front.port or _is_same_package(front, back)):
        back = None
    servers = [server for server in (back, front) if server]
    if not servers:
        return None
    given["url"] = settings.url or servers[-1].url
    given["api"] = settings.api or servers[0].url
    return DeclaredApp(processes=[server.process for server in servers], **given)


def _is_same_package(front: _Server, back: _Server) -> bool:
    """Whether the back end, as a Procfile or compose has it, is one of the front end's own scripts."""
    is_script = back.process.source != front.process.source and re.search(r"\b(npm|yarn|pnpm)\b", back.process.command)
    return bool(is_script) and front.process.folder == back.process.folder


def _django(tree: SourceTree) -> Iterator[_Server]:
    for folder in tree.folders_with("manage.py"):
        if "DJANGO_SETTINGS_MODULE" in tree.text(folder / "manage.py"):
            command = "python manage.py migrate --noinput && python manage.py runserver --noreload 8000"
            yield _Server.of(command, folder, folder / "manage.py", 8000)


def _procfile(tree: SourceTree) -> Iterator[_Server]:
    for file in tree.present(_ROOT, ["Procfile.dev", "Procfile"]):
        commands = dict(re.findall(r"^(web|release):[ \t]*(\S.*)", tree.text(file), re.M))
        if web := commands.get("web"):
            port = _port_in(_PORT_OPTION, web) or 5000
            script = "; ".join(filter(None, [f"export PORT={port}", commands.get("release"), web]))
            yield _Server.of(script, _ROOT, file, port)


def _packages(tree: SourceTree) -> Iterator[tuple[PurePosixPath, dict[str, str]]]:
    """Each Node package's folder, with its scripts."""
    for folder in tree.folders_with("package.json")[:20]:
        with suppress(Unreadable):
            scripts = mapping(tree.json(folder / "package.json").get("scripts"))
            yield folder, {name: str(script) for name, script in scripts.items()}


def _front_ends(tree: SourceTree) -> Iterator[_Server]:
    for folder, scripts in _packages(tree):
        for name in ("dev", "start", "serve"):
            script = scripts.get(name, "").rpartition("&&")[2].strip()
            usual = next((port for tool, port in _PAGE_SERVERS.items() if re.match(rf"(\w+=\S+ )*({tool})", script)), 0)
            if usual:
                configs = tree.present(folder, [f"vite.config.{suffix}" for suffix in ("ts", "js", "mts", "mjs")])
                configured = _port_in(re.compile(r"\bserver:\s*\{[^{}]*\bport:\s*(\d+)"), *map(tree.text, configs))
                port = _port_in(_PORT_OPTION, script) or configured or usual
                yield _Server.of(f"npm run {name}", folder, folder / "package.json", port)


def _node_servers(tree: SourceTree) -> Iterator[_Server]:
    """The scripts that run a file which listens on a port."""
    for folder, scripts in _packages(tree):
        for name in ("start", "dev"):
            entry = _NODE_ENTRY.search(scripts.get(name, ""))
            path = posixpath.normpath(folder / entry[1]) if entry else ""
            code = tree.text(path) or tree.text(f"{path}.js") or tree.text(posixpath.normpath(f"{path}/index.js"))
            if entry and ".listen(" in code:
                port = _port_in(_PORT_OPTION, scripts[name]) or _port_in(_PORT_IN_CODE, code) or 3000
                yield _Server.of(f"PORT={port} npm run {name}", folder, folder / "package.json", port)


def _containers(tree: SourceTree) -> Iterator[_Server]:
    """The project's own containers that open a port, and whose command can run outside its image."""
    if not (files := usual_files(tree, _ROOT)):
        return
    with suppress(Unreadable, TypeError, AttributeError, ValueError):  # Detection of services names such a file.
        for block in Compose(tree, files).own_containers():
            build = mapping(block["build"]) or {"context": block["build"]}
            dockerfile = posixpath.normpath(
                PurePosixPath(build.get("context", "."), build.get("dockerfile", "Dockerfile"))
            )
            written = block.get("command", "")
            command = shlex.join(written) if isinstance(written, list) else written.replace("$$", "$")
            opened = [each.get("target", "") if isinstance(each, dict) else each for each in listed(block.get("ports"))]
            port = _port_in(re.compile(r"(\d+)(?:/tcp)?$"), *opened)
            if port and _RUNS_HERE.match(command):
                yield _Server.of(command, PurePosixPath(dockerfile).parent, block["source"], port)


def _port_in(pattern: re.Pattern[str], *texts: str) -> int:
    """The first port that the pattern's group finds, or 0."""
    ports = (int(match[1]) for text in texts for match in pattern.finditer(text))
    return next((port for port in ports if port < 2**16), 0)
