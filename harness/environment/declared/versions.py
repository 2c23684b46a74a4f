"""The versions of Python, Node, package managers and linters that a project's own files name."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from harness.environment.declared.description import Fact
from harness.environment.declared.source_tree import SourceTree, Unreadable, listed, mapping
from harness.environment.runtimes.ranges import from_manifest

PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
NODE_PACKAGE_TOOLS = ("yarn", "pnpm", "bun")
_ALIASES = {"node": "nodejs", "python": "python", "nodejs": "nodejs"} | {name: name for name in NODE_PACKAGE_TOOLS}
_NODE_NAMES = {"fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}
_RECENT_NODE = ">=24"
_VERSION_FILES = {".python-version": "python", ".nvmrc": "nodejs", ".node-version": "nodejs", ".bun-version": "bun"}
_IMAGE = re.compile(r"(?:\S*/)?(python|node|javascript-node|typescript-node):(\S+)")

Found = Iterator[tuple[str, Fact]]


def runtime_range(tool: str, text: str) -> str:
    """The range of versions that a CI set-up step or a version file asks for.

    The patch number of a Python or Node version is dropped, because conda-forge lacks many patch releases.
    """
    text = text.strip().lower()
    if tool == "nodejs" and re.match(r"lts|latest|node$|current|stable", text):
        return _NODE_NAMES.get(text.removeprefix("lts/"), _RECENT_NODE)
    if text.startswith(tuple("<>^~")):
        return from_manifest(text)
    if not (found := re.match(r"(?:c?python[-@]?|v)?(\d+)(?:\.(\d+))?(\.\d+)?", text)):
        return ""
    major, minor, patch = found.groups("")
    if tool == "python":
        return f"{major}.{minor}" if minor else ""
    if tool == "nodejs":
        return f"{major},>={major}.{minor}" if minor.strip("0") else major
    return f"{major}.{minor}{patch}" if minor else major


def of_image(image: str, source: str) -> Found:
    """The runtime of a container image, such as `python:3.12-slim` or `devcontainers/javascript-node:1-22`."""
    if found := _IMAGE.match(image):
        tool = "python" if found[1] == "python" else "nodejs"
        tag = re.sub(r"^(\d|dev)-(?=\d)", "", found[2])
        if wanted := runtime_range(tool, tag):
            yield tool, Fact(value=wanted, source=source)


def of_devcontainer(tree: SourceTree, file: str) -> Found:
    data = tree.json(file)
    for feature, options in mapping(data.get("features")).items():
        tool = _ALIASES.get(feature.rpartition("/")[2].partition(":")[0])
        if tool and (wanted := runtime_range(tool, str(mapping(options).get("version", "")))):
            yield tool, Fact(value=wanted, source=file)
    yield from of_image(str(data.get("image", "")), file)


def of_version_files(tree: SourceTree, folder: PurePosixPath) -> Found:
    for file in tree.present(folder, [*_VERSION_FILES, ".tool-versions", "mise.toml", ".mise.toml"]):
        for tool, text in _named_in(tree, file):
            if wanted := runtime_range(tool, text):
                yield tool, Fact(value=wanted, source=file)


def _named_in(tree: SourceTree, file: str) -> list[tuple[str, str]]:
    text = re.sub(r"#.*", "", tree.text(file))
    if tool := _VERSION_FILES.get(PurePosixPath(file).name):
        return [(tool, word) for word in text.split()[:1]]
    lines = re.findall(r"""^\s*(\w+)[ \t=\["']+([^\s"',\]]+)""", text, re.M)
    return [(_ALIASES[name], version) for name, version in lines if name in _ALIASES]


def of_deployment(tree: SourceTree, folder: PurePosixPath) -> Found:
    """The runtimes that an application is deployed on, from its runtime.txt and Dockerfile.

    They matter because its pinned packages often have no build for another Python.
    """
    for file in tree.present(folder, ["runtime.txt"]):
        if wanted := runtime_range("python", tree.text(file)):
            yield "python", Fact(value=wanted, source=file)
    for file in tree.present(folder, ["Dockerfile"]):
        for image in re.findall(r"^FROM +(?:--\S+ +)?(\S+)", tree.text(file), re.M | re.I):
            yield from of_image(image, file)


def of_package_json(tree: SourceTree, folder: PurePosixPath) -> Found:
    """The tool versions that a package.json names. `packageManager` comes first, as it gives an exact version."""
    with suppress(Unreadable):  # the installer will report a malformed package.json
        file = str(folder / "package.json")
        manifest = tree.json(file)
        if pinned := re.match(r"(yarn|pnpm|bun)@(\d+\.\d+\.\d+)", str(manifest.get("packageManager"))):
            yield pinned[1], Fact(value=pinned[2], source=file)
        for name, version in mapping(manifest.get("volta")).items():
            if name in _ALIASES and (wanted := runtime_range(_ALIASES[name], str(version))):
                yield _ALIASES[name], Fact(value=wanted, source=file)
        if wanted := from_manifest(str(mapping(manifest.get("engines")).get("node", ""))):
            yield "nodejs", Fact(value=wanted, source=file)


def required_python(tree: SourceTree, folder: PurePosixPath) -> Fact | None:
    """The Python versions that the project allows. uv.lock is read first, as its range covers the whole workspace."""
    patterns = {
        "uv.lock": r'^requires-python = "(.*)"',
        "pyproject.toml": r"""^(?:requires-python|python) *= *["'](.*?)["']""",
        "Pipfile": r"""^python(?:_full)?_version *= *["'](\d+\.\d+)""",
        "setup.cfg": r"^python_requires *= *(.*)",
        "setup.py": r"""python_requires *= *["'](.*?)["']""",
    }
    for name, pattern in patterns.items():
        if (found := re.search(pattern, tree.text(folder / name), re.M)) and (wanted := from_manifest(found[1])):
            return Fact(value=wanted, source=str(folder / name))
    return None


def pinned_ruff(tree: SourceTree, folders: list[PurePosixPath]) -> Fact | None:
    for file in (file for folder in folders for file in tree.present(folder, PYTHON_LOCKS)):
        if found := re.search(r'^name = "ruff"\nversion = "([\d.]+)"', tree.text(file), re.M):
            return Fact(value=found[1], source=file)
    file = ".pre-commit-config.yaml"
    for repository in map(mapping, listed(tree.yaml(file).get("repos"))):
        if "ruff-pre-commit" in str(repository.get("repo")):
            revision = str(repository.get("rev"))
            frozen = re.search(rf"{re.escape(revision)}\W*# *frozen: *(\S+)", tree.text(file))
            if found := re.fullmatch(r"v?(\d+\.\d+\.\d+)", frozen[1] if frozen else revision):
                return Fact(value=found[1], source=file)
    return None
