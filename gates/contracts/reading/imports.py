"""Finds the file that an import names."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from gates.contracts.sources import Sources

_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue")
_ALIAS = re.compile(r'"([^"*]+)\*?"\s*:\s*\[\s*"([^"*]*)\*?"')
_BASE_URL = re.compile(r'"baseUrl"\s*:\s*"([^"]*)"')


def _ancestors(path: str) -> Iterator[str]:
    """The folders above a file, nearest first, each with its slash."""
    while path:
        path = path.rpartition("/")[0]
        yield path and f"{path}/"


class Imports:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._files = sources.file_set
        self._aliases: dict[str, list[tuple[str, str]]] = {}

    def python(self, module: str, origin: str) -> str | None:
        name = module.lstrip(".").replace(".", "/")
        if level := len(module) - len(module.lstrip(".")):
            folder = [*_ancestors(origin), *[""] * level][level - 1]
            return self.python_file(f"{folder}{name}".rstrip("/"))
        folders = sorted(_ancestors(origin), key=lambda folder: f"{folder}__init__.py" in self._files)
        places = [f"{folder}{inner}{name}" for folder in folders for inner in ("", "src/")]
        places += [f"{root}{name}" for root in self._package_roots.get(name.partition("/")[0], ())]
        found = [path for place in places if (path := self.python_file(place)) and path != origin]
        return min(found, key=lambda path: path not in self._files, default=None)

    def python_file(self, stem: str) -> str | None:
        package = f"{stem}/__init__.py".lstrip("/")
        if package not in self._files and f"{stem}.py" in self._files:
            return f"{stem}.py"
        return package if stem in self._python_folders else None

    @cached_property
    def _python_folders(self) -> set[str]:
        folders = {path.rpartition("/")[0] for path in self._files if path.endswith(".py")}
        return {each.rstrip("/") for folder in folders for each in _ancestors(f"{folder}/")}

    @cached_property
    def _package_roots(self) -> dict[str, list[str]]:
        """Where each top-level package lies."""
        roots: dict[str, list[str]] = {}
        for folder in sorted(self._python_folders):
            above, slash, name = folder.rpartition("/")
            if f"{folder}/__init__.py" in self._files and f"{above}{slash}__init__.py" not in self._files:
                roots.setdefault(name, []).append(above + slash)
        return roots

    def javascript(self, specifier: str, origin: str) -> str | None:
        if specifier.startswith("."):
            return self.script(posixpath.join(posixpath.dirname(origin), specifier))
        places = [
            target + specifier.removeprefix(alias)
            for alias, target in self._aliases_of(self.package_of(origin))
            if specifier.startswith(alias)
        ]
        return next(filter(None, map(self.script, places)), None)

    def script(self, place: str) -> str | None:
        stem = posixpath.normpath(place)
        stems = stem, f"{stem}/index".removeprefix("./"), re.sub(r"\.[cm]?jsx?$", "", stem)
        names = [stem, *(each + ending for each in stems for ending in _ENDINGS)]
        return next((name for name in names if name in self._files), None)

    def package_of(self, path: str) -> str:
        return next((folder for folder in _ancestors(path) if f"{folder}package.json" in self._files), "")

    def _aliases_of(self, package: str) -> list[tuple[str, str]]:
        if package not in self._aliases:
            found = []
            for name in ("tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json"):
                config = (self._sources.read(package + name) or b"").decode(errors="replace")
                base = _BASE_URL.search(config)
                root = f"{package}{base[1]}/" if base else package
                found += [(alias, root + target) for alias, target in _ALIAS.findall(config.partition('"paths"')[2])]
                found += [("", root)] if base else []
            # What Vite, Vue, Nuxt and SvelteKit projects set up in code.
            found += [(alias, package + root) for alias in ("@/", "~/", "~~/") for root in ("src/", "", "app/")]
            self._aliases[package] = [*found, ("$lib", f"{package}src/lib"), ("src/", f"{package}src/")]
        return self._aliases[package]
