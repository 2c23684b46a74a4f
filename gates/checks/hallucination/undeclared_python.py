"""Finds source that imports a Python package which a plain install of the project would lack, or have only by luck."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution, distributions

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gates.checks.hallucination.names import is_shipped, undeclared
from gates.checks.hallucination.python_manifests import Declared, parsed, read_declared
from gates.checks.hallucination.requirements import may_provide
from gates.core.checkout import Checkout
from gates.core.result import Finding
from gates.languages.base.project_shell import ProjectShell
from harness.environment.project_environment import VENVS


def undeclared_imports(tree: Checkout, base: Checkout | None, project: ProjectShell, files: list[str]) -> list[Finding]:
    """A finding for each import, in shipped code, of a package that is not a declared run-time dependency.

    A package that the base's source already imports undeclared is not reported.
    """
    wanted = [
        (path, line, module)
        for path in files
        if is_shipped(path)
        for line, module in _required_imports(tree.read(path) or b"")
        if module not in sys.stdlib_module_names and not _is_in_tree(tree, module)
    ]
    declared = read_declared(tree, project.folder) if wanted else Declared()
    if not declared.manifest:
        return []
    installed = _installed(project)
    found = []
    for path, line, module in wanted:
        fault = _fault(module, declared, installed)
        was_so = (
            fault and base and _imports(base, module) and _fault(module, read_declared(base, project.folder), installed)
        )
        if fault and not was_so:
            found.append(undeclared(path, line, module, fault, declared.manifest))
    return found


def _fault(module: str, declared: Declared, installed: dict[str, Distribution]) -> str:
    providers = {name for name, distribution in installed.items() if module in _modules(distribution)}
    if not providers:  # it is not installed, so go by the names of the declared packages
        only_for_developers = may_provide(declared.development, module) and not may_provide(declared.runtime, module)
        return "is only a test or development dependency" if only_for_developers else ""
    if providers & _asked_for(declared, installed):
        return ""
    if providers & declared.development.keys():
        return "is only a test or development dependency"
    return f"(of `{min(providers)}`) is installed, but is no dependency of this project's own"


def _asked_for(declared: Declared, installed: dict[str, Distribution]) -> set[str]:
    """The run-time dependencies, plus the requirements of their chosen extras and of any that is a metapackage."""
    names = set(declared.runtime)
    for name in names & installed.keys():
        is_empty = not _modules(installed[name])
        for written in installed[name].requires or ():
            with suppress(InvalidRequirement):
                requirement = Requirement(written)
                extras = set(re.findall(r'extra == "([^"]+)"', str(requirement.marker)))
                if extras & declared.runtime[name] or (is_empty and not extras):
                    names.add(canonicalize_name(requirement.name))
    return names


def _installed(project: ProjectShell) -> dict[str, Distribution]:
    """The distributions in the project's virtual environment, by name. Only their metadata is read."""
    environment = project.shell.environment
    venvs = [environment.dependencies[place] for place in environment.nearest(project.folder, VENVS)[:1]]
    folders = [str(folder) for venv in venvs for folder in venv.glob("lib/*/site-packages")]
    return {canonicalize_name(each.name): each for each in distributions(path=folders) if each.metadata.get_all("Name")}


def _modules(distribution: Distribution) -> set[str]:
    record = distribution.read_text("RECORD") or ""
    listed = set(re.findall(r"^(\w+)(?:/[^,\n]*)?\.(?:py|[\w.-]*so),", record, re.M))
    return listed or set((distribution.read_text("top_level.txt") or "").split())


def _required_imports(source: bytes) -> Iterator[tuple[int, str]]:
    """The top-level names that are imported, but for those under a `try` or an `if`, which may be optional."""
    module = parsed(source)
    stack: list[ast.AST] = [module]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name.partition(".")[0]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.lineno, node.module.partition(".")[0]
        elif not isinstance(node, ast.Try | ast.If | ast.With | ast.expr):
            stack += reversed(list(ast.iter_child_nodes(node)))


def _is_in_tree(tree: Checkout, module: str) -> bool:
    return any(f"/{module}/" in f"/{path}" or f"/{path}".endswith(f"/{module}.py") for path in tree.files)


def _imports(tree: Checkout, module: str) -> bool:
    statement = re.compile(rb"^\s*(from|import) %s\b" % re.escape(module).encode(), re.M)
    sources = (path for path in tree.files if path.endswith(".py"))
    shipped = (path for path in sources if is_shipped(path) or "migrations/" in path)
    return any(statement.search(tree.read(path) or b"") for path in shipped)
