"""Python projects: uv where there is a uv.lock, and otherwise pip."""

import json
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers.recipe import Recipe
from harness.environment.project_environment import PYTHON_MANIFESTS, is_plain_module

_PIP = "python -m pip install --no-input"
_LENT = ("pytest", "ruff", "ty")  # a project that needs no more than these needs no install
_FOR_TESTS = ("test", "tests", "testing")
_FOR_WORK = ("dev", "develop", "development", "local")  # taken where there is nothing for tests, as they are often huge
_LISTS = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt")
_INCLUDE = re.compile(r"^(?:-r|-c|--requirement|--constraint)[ =]*(\S+)", re.M)
_COMPILES = re.compile(r"Extension\b|ext.modules|maturin|scikit.build|mesonpy|setuptools.rust")
_NATIVE = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", "Cargo.toml")
_LOCKED_PYTHON = re.compile(r'^requires-python = "(.*)"', re.M)
_URL = re.compile(r"https?://[^\s\"'\\]+")


def recipes(tree: SourceTree) -> Iterator[Recipe]:
    lists = [file for file in tree.files if file.endswith(".txt") and re.search(r"(^|/)requirements/[^/]+$", file)]
    markers = frozenset(f"{file.rpartition('requirements/')[0]}requirements.txt" for file in lists)
    names = [*PYTHON_MANIFESTS, *(form.format(name) for form in _LISTS for name in (*_FOR_TESTS, *_FOR_WORK))]
    covered: set[str] = set()
    manifests = {file for file in tree.files if not is_plain_module(file, tree.read)}
    for folder in SourceTree(markers | manifests, tree.read).folders_with(*names):
        if str(folder / "pyproject.toml") in covered:
            continue
        try:
            recipe = _Project(tree, folder).recipe()
        except (tomllib.TOMLDecodeError, AttributeError, TypeError):  # pip says what is wrong with it
            state = {str(folder / "pyproject.toml"): tree.text(folder / "pyproject.toml")}
            recipe = Recipe(str(folder), "pip", [f"{_PIP} --editable ."], state, "")
        if recipe:
            covered.update(recipe.state)
            yield recipe


class _Project:
    def __init__(self, tree: SourceTree, folder: PurePosixPath) -> None:
        self._tree = tree
        self._folder = folder
        self._data = tomllib.loads(tree.text(folder / "pyproject.toml"))
        self._project = self._data.get("project", {})
        self._tools = self._data.get("tool", {})
        self._extras = self._project.get("optional-dependencies", {})
        self._groups = self._data.get("dependency-groups", {})
        legacy = tree.present(folder, ["setup.py", "setup.cfg"] if tree.present(folder, ["setup.py"]) else [])
        self._legacy = {file: tree.text(file) for file in legacy}

    def recipe(self) -> Recipe | None:
        folder = self._folder
        tree = self._tree
        if tree.present(folder, ["uv.lock"]):
            members = self._tools.get("uv", {}).get("workspace", {}).get("members", [])
            inner = [each for each in tree.folders_with("pyproject.toml") if any(each.match(m) for m in members)]
            files = [str(folder / "uv.lock"), *(str(each / "pyproject.toml") for each in inner)]
            tool = "uv"
            commands = [self._uv_sync()]
            declared = {file: tree.text(file) for file in files}
        else:
            declared = self._read_lists(lists := self._lists())
            tool = "pip"
            commands = self._pip(lists, declared.values())
        if not commands:
            return None
        sources = json.dumps([self._requirements(), self._tools.get("uv")], default=str)
        lines = [line for text in declared.values() for line in text.splitlines() if not line.lstrip().startswith("#")]
        locked = _LOCKED_PYTHON.search(declared.get(str(folder / "uv.lock"), ""))  # of the whole workspace
        python = locked[1] if locked else str(self._project.get("requires-python", ""))
        urls = _URL.findall("\n".join([sources, *lines]))
        return Recipe(str(folder), tool, commands, self._state() | declared, python, urls)

    def _uv_sync(self) -> str:
        """Not `--frozen`: an agent has no network, so it can add a dependency but cannot lock it."""
        chosen = [f"--extra={name}" for name in _for_tests(self._extras)]
        chosen += [f"--group={name}" for name in _for_tests(self._groups)]
        return shlex.join(["uv", "sync", "--all-packages", "--compile-bytecode", *chosen])

    def _pip(self, lists: list[str], texts: Iterable[str]) -> list[str]:
        wanted = self._requirements()
        legacy = "".join(self._legacy.values())
        lines = [line.partition("#")[0].strip() for text in texts for line in text.splitlines()]
        dynamic = self._project.get("dynamic", [])
        poetry = set(self._tools.get("poetry", {}).get("dependencies", {})) - {"python"}
        # Only a build can tell what these need.
        opaque = poetry or "dependencies" in dynamic or re.search(r"(install|extras)_require", legacy)
        packaged = "build-system" in self._data or legacy
        built = packaged and (dynamic or self._project.keys() & {"scripts", "entry-points"} or self._compiles())
        if not (opaque or built) and all(map(_is_lent, filter(None, [*wanted, *lines]))):
            return []
        # Lists come first: they pin versions, and a list with hashes cannot be mixed with anything else.
        commands = [f"{_PIP} -r {shlex.quote(posixpath.relpath(file, self._folder))}" for file in lists]
        if opaque:
            named = self._extras or re.findall(r"\w+", legacy.partition("extras_require")[2])
            wanted += ["--editable", f".[{','.join(_for_tests(named))}]".removesuffix("[]")]
        commands += [f"{_PIP} {shlex.join(wanted)}"] * bool(wanted)
        # Many an application names a build system and cannot be built, yet its tests run.
        own = f"{_PIP} --no-deps --editable ." + " || true" * (not self._compiles())
        return commands + [own] * bool(packaged and not opaque)

    def _requirements(self) -> list[str]:
        """What pyproject.toml lists, with groups and the project's own extras spelt out."""
        poetry = self._tools.get("poetry", {})
        groups = poetry.get("group", {}) | (
            {"dev": {"dependencies": old}} if (old := poetry.get("dev-dependencies")) else {}
        )
        pending: list[Any] = [
            *self._project.get("dependencies", []),
            *(entry for name in _for_tests(self._extras) for entry in self._extras[name]),
            *(entry for name in _for_tests(self._groups) for entry in self._groups[name]),
            *(name for group in _for_tests(groups) for name in groups[group].get("dependencies", {})),
        ]
        own = canonicalize_name(self._project.get("name", ""))
        found = []
        for entry in pending:
            if isinstance(entry, dict):
                more = self._groups.get(entry.get("include-group"), [])
            elif (parsed := _parse(entry)) and canonicalize_name(parsed.name) == own:
                more = [each for extra in sorted(parsed.extras) for each in self._extras.get(extra, [])]
            else:
                found.append(entry)
                continue
            pending += [each for each in more if each not in pending]
        return list(dict.fromkeys(found))

    def _lists(self) -> list[str]:
        def present(*names: str) -> list[str]:
            forms = [*_LISTS, "requirements/{}.txt"]
            return self._tree.present(self._folder, [form.format(name) for name in names for form in forms])

        main = self._tree.present(self._folder, ["requirements.txt"]) or present("base", "common", "main")
        return main + (present(*_FOR_TESTS) or present(*_FOR_WORK))

    def _read_lists(self, lists: list[str]) -> dict[str, str]:
        texts = {}
        pending = list(lists)
        for file in pending:
            if file not in texts:
                texts[file] = self._tree.text(file)
                included = _INCLUDE.findall(texts[file])
                pending += [posixpath.normpath(posixpath.join(posixpath.dirname(file), name)) for name in included]
        return texts

    def _compiles(self) -> bool:
        return bool(
            _COMPILES.search("".join([self._tree.text(self._folder / "pyproject.toml"), *self._legacy.values()]))
        )

    def _state(self) -> dict[str, str]:
        """Without the settings of linters and test runners, which agents often change."""
        tools = {name: self._tools.get(name) for name in ("uv", "poetry", "setuptools", "hatch", "pdm", "maturin")}
        state = {str(self._folder / "pyproject.toml"): json.dumps(self._data | {"tool": tools}, default=str)}
        inside = (file for file in self._tree.files if PurePosixPath(file).is_relative_to(self._folder))
        native = [file for file in inside if file.endswith(_NATIVE)] if self._compiles() else []
        return state | self._legacy | {file: self._tree.text(file) for file in native}


def _for_tests(names: Iterable[str]) -> list[str]:
    known = set(names)
    return [name for name in _FOR_TESTS if name in known] or [name for name in _FOR_WORK if name in known]


def _parse(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def _is_lent(text: str) -> bool:
    wanted = _parse(text)
    return bool(wanted and wanted.name in _LENT and not wanted.extras and version(wanted.name) in wanted.specifier)
