"""What a Python project declares that it needs to run, and what it needs only for development."""

import ast
import configparser
import re
import tomllib
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from packaging.utils import canonicalize_name

from gates.core.checkout import Checkout
from gates.languages.base.project_shell import upwards

_FOR_DEVELOPERS = re.compile(
    r"(?<![a-z])(dev\w*|test\w*|lint\w*|docs?|typ(es|ing)|ci|qa|local|mypy|cov\w*|bench\w*)\b", re.I
)
_REQUIREMENTS_FILE = re.compile(r"([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.(txt|in)")
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^]]*)\])?\s*(?:[<>=!~;@(#\\]|$)")


@dataclass
class Declared:
    """Canonical names of distributions, each with the extras that are asked of it."""

    runtime: dict[str, set[str]] = field(default_factory=dict)
    development: dict[str, set[str]] = field(default_factory=dict)
    manifest: str = ""  # the nearest file that lists run-time dependencies

    def add(self, file: str, group: str, requirements: Any) -> None:
        for_developers = _FOR_DEVELOPERS.search(group.replace("_", " "))
        if not for_developers:
            self.manifest = self.manifest or file
        for requirement in requirements:
            if named := _NAME.match(str(requirement)):
                names = self.development if for_developers else self.runtime
                extras = names.setdefault(canonicalize_name(named[1]), set())
                extras.update(re.findall(r"[\w.-]+", named[2] or ""))


def read_declared(tree: Checkout, folder: str) -> Declared:
    declared = Declared()
    readers = {"pyproject.toml": _pyproject, "Pipfile": _pipfile, "setup.cfg": _setup_cfg, "setup.py": _setup_py}
    for start in upwards(folder, ""):
        for name, reader in readers.items():
            with suppress(ValueError, TypeError, AttributeError, configparser.Error):  # the syntax gate reports those
                for group, requirements in reader(_text(tree, start + name)):
                    declared.add(start + name, group, requirements)
        for path in tree.files:
            if path.startswith(start) and _REQUIREMENTS_FILE.fullmatch(path[len(start) :]):
                declared.add(path, path[len(start) :], _text(tree, path).splitlines())
    return declared


def _text(tree: Checkout, path: str) -> str:
    content = tree.read(path) or b""
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")


def _pyproject(text: str) -> Iterator[tuple[str, Any]]:
    document = tomllib.loads(text)
    tools = document.get("tool", {})
    poetry = tools.get("poetry", {})
    if "project" in document:
        yield "", document["project"].get("dependencies", [])
        yield from document["project"].get("optional-dependencies", {}).items()
    if "dependencies" in poetry:
        yield "", _with_extras(poetry["dependencies"])
    development = [
        *document.get("dependency-groups", {}).values(),
        *tools.get("pdm", {}).get("dev-dependencies", {}).values(),
        *(group.get("dependencies", {}) for group in poetry.get("group", {}).values()),
        poetry.get("dev-dependencies", {}),
        tools.get("uv", {}).get("dev-dependencies", []),
    ]
    yield from (("dev", group) for group in development)


def _pipfile(text: str) -> Iterator[tuple[str, Any]]:
    return ((name, _with_extras(table)) for name, table in tomllib.loads(text).items() if name.endswith("packages"))


def _with_extras(table: dict[str, Any]) -> list[str]:
    extras: dict[str, list[str]] = {
        name: value.get("extras", []) if isinstance(value, dict) else [] for name, value in table.items()
    }
    return [f"{name}[{','.join(chosen)}]" for name, chosen in extras.items()]


def _setup_cfg(text: str) -> Iterator[tuple[str, Any]]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    if parser.has_option("options", "install_requires"):
        yield "", parser["options"]["install_requires"].splitlines()
    if parser.has_section("options.extras_require"):
        yield from ((name, listed.splitlines()) for name, listed in parser["options.extras_require"].items())


def _setup_py(text: str) -> Iterator[tuple[str, Any]]:
    """Each group of strings in a setup.py, with the name of its variable, keyword or key.

    The file is a program and is not run, so any list of strings may be a list of requirements.
    """
    for node in ast.walk(parsed(text.encode())) if "install_requires" in text else ():
        named: list[tuple[ast.AST | str | None, ast.expr]] = []
        if isinstance(node, ast.keyword):
            named = [(node.arg, node.value)]
        elif isinstance(node, ast.Assign):
            named = [(node.targets[0], node.value)]
        elif isinstance(node, ast.Dict):
            named = list(zip(node.keys, node.values, strict=True))
        for name, value in named:
            if not isinstance(value, ast.Dict) and not (isinstance(value, ast.Call) and value.keywords):
                strings = [each.value for each in ast.walk(value) if isinstance(each, ast.Constant)]
                lines = [line for string in strings if isinstance(string, str) for line in string.splitlines()]
                yield ast.unparse(name) if isinstance(name, ast.AST) else name or "", lines


def parsed(source: bytes) -> ast.Module:
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
    # The file may use newer syntax than this Python knows. Its unindented imports can still be read.
    imports = (re.match(rb"import [\w.]+|from [\w.]+(?= import)", line) for line in source.splitlines())
    lines = (b"import " + found[0].split()[1] if found and b" ." not in found[0] else b"" for found in imports)
    with suppress(SyntaxError):
        return ast.parse(b"\n".join(lines))
    return ast.Module([], [])
