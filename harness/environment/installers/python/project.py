"""A Python project, as every installer reads it."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from packaging.utils import canonicalize_name

from harness.environment.declared.description import DeclaredEnvironment
from harness.environment.declared.source_tree import SourceTree
from harness.environment.declared.versions import required_python
from harness.environment.installers.python.ci_installs import CiInstalls, name_of, parse_requirement
from harness.environment.installers.recipe import Lock, Recipe
from harness.environment.project_environment import PYTHON_MANIFESTS, is_plain_module

PIP = "python -m pip install --no-input"
FOR_TESTS = ("test", "tests", "testing")
FOR_WORK = ("dev", "develop", "development", "local")  # used only if there is none for tests, as these are often huge
LISTS = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt")
_COMPILES = re.compile(r"Extension\b|ext.modules|maturin|scikit.build|mesonpy|setuptools.rust")
_NATIVE = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", "Cargo.toml")
_URL = re.compile(r"https?://[^\s\"'\\]+")


def python_projects(tree: SourceTree, declared: DeclaredEnvironment) -> Iterator["PythonProject"]:
    lists = [file for file in tree.files if file.endswith(".txt") and re.search(r"(^|/)requirements/[^/]+$", file)]
    markers = frozenset(f"{file.rpartition('requirements/')[0]}requirements.txt" for file in lists)
    names = [*PYTHON_MANIFESTS, "tox.ini", *(form.format(name) for form in LISTS for name in (*FOR_TESTS, *FOR_WORK))]
    manifests = {file for file in tree.files if not is_plain_module(file, tree.read)}
    folders = SourceTree(markers | manifests, tree.read).folders_with(*names)
    if not folders and declared.installs:  # only its CI says what it needs
        folders = [PurePosixPath()]
    return (PythonProject(tree, folder, declared, folders) for folder in folders)


def for_tests(names: Iterable[str]) -> list[str]:
    """The extras or groups that tests usually need."""
    known = set(names)
    return [name for name in FOR_TESTS if name in known] or [name for name in FOR_WORK if name in known]


class PythonProject:
    def __init__(
        self, tree: SourceTree, folder: PurePosixPath, declared: DeclaredEnvironment, others: list[PurePosixPath]
    ) -> None:
        self.tree = tree
        self.folder = folder
        self.declared = declared
        self.manifest = str(folder / "pyproject.toml")
        self.is_inner = any(parent in others for parent in folder.parents)
        self.ci = CiInstalls.of(tree, folder, declared.installs, others)
        # Many a setup.cfg holds only the settings of linters.
        is_legacy = tree.present(folder, ["setup.py"]) or "[options]" in tree.text(folder / "setup.cfg")
        legacy = tree.present(folder, ["setup.py", "setup.cfg"] if is_legacy else [])
        self.legacy = {file: tree.text(file) for file in legacy}

    @cached_property
    def data(self) -> dict[str, Any]:
        return self.tree.toml(self.manifest)

    @property
    def metadata(self) -> Any:
        return self.data.get("project", {})

    @property
    def extras(self) -> Any:
        return self.metadata.get("optional-dependencies", {})

    @property
    def groups(self) -> Any:
        return self.data.get("dependency-groups", {})

    def tool(self, name: str) -> Any:
        return self.data.get("tool", {}).get(name, {})

    def has(self, name: str) -> bool:
        return str(self.folder / name) in self.tree.files

    def text(self, name: str) -> str:
        return self.tree.text(self.folder / name)

    def compiles(self) -> bool:
        return bool(_COMPILES.search("".join([self.text("pyproject.toml"), *self.legacy.values()])))

    def chosen_extras(self, known: Iterable[str]) -> list[str]:
        """Of these extras, those that its CI installs, and those named for tests."""
        return _chosen(known, self.ci.extras, self.ci.all_extras, bool(self.ci.groups))

    def chosen_groups(self, known: Iterable[str]) -> list[str]:
        return _chosen(known, self.ci.groups, self.ci.all_groups, bool(self.ci.extras))

    def requirements(self) -> list[str]:
        """What pyproject.toml lists for tests, with groups and the project's own extras spelt out."""
        pending: list[Any] = [
            *self.metadata.get("dependencies", []),
            *(entry for name in self.chosen_extras(self.extras) for entry in self.extras[name]),
            *(entry for name in self.chosen_groups(self.groups) for entry in self.groups[name]),
            *self._hatch_requirements(),
            *self._development_requirements(),
        ]
        own = canonicalize_name(self.metadata.get("name", ""))
        found = []
        for entry in pending:
            if isinstance(entry, dict):
                more = self.groups.get(entry.get("include-group"), [])
            elif (parsed := parse_requirement(entry)) and canonicalize_name(parsed.name) == own:
                more = [each for extra in sorted(parsed.extras) for each in self.extras.get(extra, [])]
            else:
                found.append(entry)
                continue
            pending += [each for each in more if each not in pending]
        return list(dict.fromkeys(found))

    def _development_requirements(self) -> list[str]:
        """What uv's and PDM's own tables list, which are older than dependency groups."""
        groups = self.tool("pdm").get("dev-dependencies", {})
        listed = [entry for name in self.chosen_groups(groups) for entry in groups[name]]
        return [entry for entry in (*self.tool("uv").get("dev-dependencies", []), *listed) if parse_requirement(entry)]

    def _hatch_requirements(self) -> list[str]:
        environments = self.tool("hatch").get("envs", {})
        name = next((name for name in ("hatch-test", *FOR_TESTS) if name in environments), "default")
        block = environments.get(name, {})
        if name != "hatch-test" and not block.get("detached"):  # It inherits what it does not set.
            block = environments.get(block.get("template", "default"), {}) | block
        listed = [*block.get("dependencies", []), *block.get("extra-dependencies", [])]
        listed += [entry for extra in block.get("features", []) for entry in self.extras.get(extra, [])]
        return [entry for entry in listed if parse_requirement(entry)]

    def lock(self, name: str, update: str, regardless: str = "", manifests: Iterable[str] = ()) -> Lock | None:
        follows = {file: _dependencies(self.tree.toml(file)) for file in manifests or [self.manifest]}
        return Lock(str(self.folder / name), follows, update, regardless) if self.has(name) else None

    def beside_lock(self, name: str) -> list[str]:
        """A command that installs the test dependencies which only tox.ini or the CI lists, and the lock lacks."""
        locked = {canonicalize_name(each) for each in re.findall(r'"([\w.-]+)"', self.text(name))}
        missing = [each for each in self.ci.packages if name_of(each) not in locked]
        return [f"{PIP} {shlex.join(missing)} || true"] if missing else []

    def complete(self, recipe: Recipe) -> Recipe:
        """Return the recipe with the fields that all Python installers share filled in.

        `recipe.state` must already hold the text of its lock or requirements files, by path.
        """
        sources = [self.requirements(), self.tool("uv"), self.tool("poetry").get("source"), self.tool("pdm")]
        texts = recipe.state.values()
        lines = [line for text in texts for line in text.splitlines() if not line.lstrip().startswith("#")]
        urls = _URL.findall("\n".join([json.dumps(sources, default=str), *lines]))
        python = required_python(self.tree, self.folder)
        return replace(
            recipe,
            state=recipe.state | self._state(),
            python=python.value if python else "",
            urls=sorted({"/".join(url.split("/")[:3]) for url in urls}),
        )

    def _state(self) -> dict[str, str]:
        """The manifests and native sources that decide what is installed, by path.

        The settings of linters and test runners are left out, as agents often change them.
        """
        tools = {name: self.tool(name) for name in ("uv", "poetry", "setuptools", "hatch", "pdm", "maturin")}
        state = {self.manifest: json.dumps(self.data | {"tool": tools}, default=str)}
        inside = (file for file in self.tree.files if PurePosixPath(file).is_relative_to(self.folder))
        native = [file for file in inside if file.endswith(_NATIVE)] if self.compiles() else []
        return state | self.legacy | {file: self.tree.text(file) for file in native}


def _chosen(known: Iterable[str], by_ci: list[str], everything: bool, ci_names_others: bool) -> list[str]:
    names = list(known)
    wanted = {canonicalize_name(name) for name in by_ci}
    named = [name for name in names if everything or canonicalize_name(name) in wanted]
    usual = [name for name in for_tests(names) if name in FOR_TESTS or not (named or ci_names_others)]
    return list(dict.fromkeys(named + usual))


def _dependencies(data: dict[str, Any]) -> str:
    """The tables of a pyproject.toml or Pipfile that list dependencies."""
    tools = data.get("tool", {})
    tables = [data, data.get("project", {}), *(tools.get(name, {}) for name in ("poetry", "pdm", "uv"))]
    lists = re.compile(r".*dependenc.*|group|requires-python|(dev-)?packages")
    found = [{key: value for key, value in table.items() if lists.fullmatch(key)} for table in tables]
    for table in found[1:]:
        table.pop("packages", None)  # outside a Pipfile, `packages` lists the project's own code
    return json.dumps(found, sort_keys=True, default=str)
