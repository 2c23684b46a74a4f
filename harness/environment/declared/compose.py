"""Reads the services of compose files, and the variables that they give the project's own container."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from harness.environment.declared import services
from harness.environment.declared.description import DeclaredService, Fact
from harness.environment.declared.source_tree import SourceTree, listed, mapping
from harness.environment.declared.variables import EXAMPLE_FILES, as_facts, expanded, read_block, read_env_file

_FILE = r"(docker-)?compose([.-][\w.-]+)?\.ya?ml|local\.ya?ml"
_BASE = re.compile(r"(docker-)?compose\.ya?ml")
_LAYERS = ("override", "test", "ci", "local", "dev")  # the first found is merged over the base file


def usual_files(tree: SourceTree, folder: PurePosixPath) -> list[str]:
    """The compose files in a folder that a developer would use, the base first."""
    inside = "" if folder == PurePosixPath() else re.escape(f"{folder}/")
    files = tree.matching(f"{inside}({_FILE})")
    base = [file for file in files if _BASE.fullmatch(PurePosixPath(file).name)]
    layers = [file for layer in _LAYERS for file in files if layer in PurePosixPath(file).name]
    return base[:1] + layers[:1]


class Compose:
    def __init__(self, tree: SourceTree, files: Sequence[str], known: Mapping[str, str] = {}) -> None:
        """`known` are the variables that a CI job sets, which compose would fill in."""
        self._tree = tree
        self._folder = PurePosixPath(files[0] if files else "").parent
        env_files = tree.present(self._folder, [".env", *EXAMPLE_FILES])
        self._known = (read_env_file(tree, env_files[0]) if env_files else {}) | dict(known)
        self._blocks: dict[str, dict[str, Any]] = {}
        for file in files:
            for name, block in mapping(tree.yaml(file).get("services")).items():
                old = self._blocks.get(name, {"source": file, "environment": {}})
                environment = old["environment"] | self._variables(mapping(block))
                self._blocks[name] = old | mapping(block) | {"environment": environment, "source": old["source"]}

    def services(self, names: Sequence[str] = ()) -> list[DeclaredService]:
        """The services in `names`, or else all databases and caches.

        The services that the named ones depend on are included. With no names, those that the project's containers
        depend on are.
        """
        named = [name for name in names if name in self._blocks]
        waited_for = {each for name in named or self._own() for each in self._blocks[name].get("depends_on") or ()}
        found = []
        for name, block in self._blocks.items():
            image = expanded(str(block.get("image", "")), self._known)
            if "build" in block:  # a database image may be built locally, to add a script or two
                image = name if services.named_in(name) == services.named_in(str(block["build"])) != "" else ""
            wanted = name in named or name in waited_for or (not named and services.named_in(image))
            if image and wanted:
                ports = listed(block.get("ports"))
                ports = [expanded(each, self._known) if isinstance(each, str) else each for each in ports]
                found.append(services.of_image(image, block["source"], block["environment"], ports, name))
        return found

    def env(self, names: Sequence[str] = ()) -> dict[str, Fact]:
        """The variables of the project's own container: the one that is named, or else the first."""
        own = [name for name in self._own() if name in names or not names]
        if not own:
            return {}
        block = self._blocks[own[0]]
        values = {name: value for name, value in block["environment"].items() if value and name != "NODE_ENV"}
        return as_facts(values, block["source"])

    def own_containers(self) -> list[dict[str, Any]]:
        """The blocks of the containers that are built from the project. `source` has the file of each."""
        return [self._blocks[name] for name in self._own()]

    def _own(self) -> list[str]:
        built = [name for name, block in self._blocks.items() if "build" in block and not services.named_in(name)]
        return sorted(built, key=lambda name: not self._blocks[name].get("depends_on"))

    def _variables(self, block: dict[str, Any]) -> dict[str, str]:
        values: dict[str, str] = {}
        for entry in listed(block.get("env_file")):
            path = posixpath.normpath(self._folder / str(entry.get("path") if isinstance(entry, dict) else entry))
            files = [file for file in (path, f"{path}.example", f"{path}.sample") if file in self._tree.files]
            values |= read_env_file(self._tree, files[0]) if files else {}
        own = read_block(block.get("environment"))
        return values | {name: expanded(value, self._known) for name, value in own.items()}
