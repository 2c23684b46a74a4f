"""Python: ty lists the names that do not resolve, and each is then checked against the interpreter and manifests."""

import json
import posixpath
import re
import sys
from dataclasses import dataclass
from importlib.resources import files as package_files

from tree_sitter import Node

from gates.checks.hallucination.names import Guard, generated, invented, is_example
from gates.checks.hallucination.requirements import declares
from gates.checks.hallucination.undeclared_python import undeclared_imports
from gates.core.checkout import Checkout
from gates.core.projects import Project, is_test, owners
from gates.core.result import Finding
from gates.languages.base.project_shell import ProjectShell, upwards
from gates.languages.base.syntax_tree import ancestors, text, walk
from gates.languages.python.ruff import lent
from gates.languages.python.toolchain import PYTHON
from gates.languages.registry import parse
from harness.environment.project_environment import VENVS

# ty's findings on the attributes of objects are too noisy to block on.
_DIAGNOSTIC = re.compile(
    r"^(.+?):(\d+):(\d+): \w+\[(?:import-not-found|missing-module-member|missing-attribute)\] "
    r"(?:Cannot resolve imported module `([\w.]+)`|Module `([\w.]+)` has no member `(\w+)`)",
    re.M,
)
_EXPECTED = re.compile(r"\b(ImportError|ModuleNotFoundError|AttributeError|(Base)?Exception)\b|^except\s*:")
_EXTENDS_PATH = re.compile(r"\bsys\.(path|meta_path|modules)\b|syspath_?(prepend|insert)|addsitedir")
_CONDITIONAL = re.compile(
    r"hasattr|getattr|find_spec|version|platform|implementation|os\.name|\b(PY|HAS|HAVE|IS|WIN)[A-Z_\d]*\b"
)


@dataclass(frozen=True)
class Doubt:
    path: str
    line: int
    module: str  # empty for a top-level import
    name: str
    imported: bool  # the name is a module that was imported

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.module.strip(".") else self.module + self.name


class PythonGuard(Guard):
    def check(self, tree: Checkout, files: list[str]) -> list[Finding]:
        by_project: dict[Project, list[str]] = {}
        for path in files:
            by_project.setdefault(next(iter(owners(tree.projects, path)), Project(".", PYTHON)), []).append(path)
        found = []
        for project, own in by_project.items():
            project_shell = tree.project_shell(project, "hallucination_guard")
            doubts = _doubts(project_shell, own)
            verdicts = (
                self._judge(tree, project_shell, *each)
                for each in zip(doubts, _probe(project_shell, doubts), strict=True)
            )
            missing = [finding for finding in verdicts if finding]
            found += missing
            if tree is self.ctx.head:  # undeclared_imports makes its own comparison with the base
                reported = {(each.path, each.line) for each in missing}
                undeclared = undeclared_imports(tree, self.ctx.base, project_shell, own)
                found += [each for each in undeclared if (each.path, each.line) not in reported]
        return found

    def _judge(
        self, tree: Checkout, project_shell: ProjectShell, doubt: Doubt, installed: list[str] | None
    ) -> Finding | None:
        top = doubt.dotted.partition(".")[0]
        names = installed or []
        if doubt.name in names or (doubt.imported and not doubt.module and doubt.name in sys.stdlib_module_names):
            return None
        stem = _stem(doubt)
        if _files(tree, stem) and doubt.imported:
            return None  # it is in the repository, and how it gets on the path is the project's business
        if installed is None or not doubt.module:
            homes = _files(tree, posixpath.dirname(stem)) if doubt.module else []
            outer = [each for each in upwards(posixpath.dirname(stem), "") if each.strip("/")]
            nearest = homes or next(filter(None, (_files(tree, each.rstrip("/")) for each in outer)), [])
            if doubt.imported and any(b"sys.modules[" in (tree.read(home) or b"") for home in nearest):
                return None
            beside = [posixpath.join(posixpath.dirname(home), doubt.name) for home in homes if "__init__" in home]
            if any(generated(tree, f"{place}.py") for place in beside):
                return None
            sources = b"\n".join(tree.read(home) or b"" for home in homes if home.endswith(".py"))
            if re.search(rb"globals\(\)|sys\.modules\[|\bexec\(", sources):
                return None
            names += [
                name.decode() for name in re.findall(rb"^(?:async def |def |class )?(\w+)\s*[(:=]", sources, re.M)
            ]
            names += _modules(
                tree,
                [posixpath.dirname(place) for place in beside] or [project_shell.folder, project_shell.path("src")],
            )
        if not doubt.imported:
            fault = f"The module `{doubt.module}` has no member `{doubt.name}`"
        elif doubt.module and (installed is not None or not top or _files(tree, top)):
            fault = f"There is no module `{doubt.dotted}`"
        elif is_example(doubt.path):
            self.unchecked.add(top)
            return None
        elif not declares(tree, project_shell.folder, top):
            fault = f"The package `{top}` is not installed, and the project does not depend on it"
        elif _venv(project_shell) and self.ctx.base and not declares(self.ctx.base, project_shell.folder, top):
            fault = f"The package `{top}` is a new dependency, and is not installed"
        else:
            self.unchecked.add(top)
            return None
        return invented(doubt.path, doubt.line, doubt.name, fault, names)


def _venv(project_shell: ProjectShell) -> str:
    return next(iter(project_shell.shell.environment.nearest(project_shell.folder, VENVS)), "")


def _doubts(project_shell: ProjectShell, files: list[str]) -> list[Doubt]:
    """The imports and module members that ty cannot resolve, except those whose absence the code handles."""
    # Give ty an empty configuration, so that the tree being judged cannot turn the rules off.
    options = [
        "--config-file",
        str(project_shell.shell.give("ty.toml", "")),
        "--project",
        ".",
        "--output-format",
        "concise",
    ]
    options += [
        "--python",
        project_shell.shell.which("python", project_shell.folder) or "",
        "--python-platform",
        "all",
        "--ignore",
        "all",
    ]
    options += [f"--error={rule}" for rule in ("import-not-found", "missing-module-member", "missing-attribute")]
    found = []
    for batch in project_shell.batches(files):
        result = project_shell.run_whole([lent("ty"), "check", "--exit-zero", *options, *batch])
        if not result.ok:
            raise RuntimeError(project_shell.failure("ty", result).message)
        for local, line, column, imported, module, name in _DIAGNOSTIC.findall(result.output):
            if imported:
                dots = "." * (len(imported) - len(imported.lstrip(".")))
                module, _, name = imported.lstrip(".").rpartition(".")
                module = dots + module
            doubt = Doubt(project_shell.path(local), int(line), module, name, bool(imported))
            if not _provided_for(doubt, int(column), project_shell.read(doubt.path) or b""):
                found.append(doubt)
    return found


def _provided_for(doubt: Doubt, column: int, source: bytes) -> bool:
    """Whether the code handles the name's absence, or defines the name itself."""
    name = re.escape(doubt.name)
    top = re.escape(doubt.dotted.partition(".")[0])
    made = rf"\.{name}\s*=[^=]|attr\([\w.]+, [\"']{name}[\"']|importorskip\([\"']{top}\b|# /// script"
    flagged = rf"(?i:\b(has|have)_{top}\b|\b{top}_(available|installed)\b)"
    if re.search(f"{made}|{flagged}".encode(), source):
        return True
    root = parse(doubt.path, source)
    point = (doubt.line - 1, column - 1)
    node = root and root.descendant_for_point_range(point, point)
    if not node:
        return False
    around = list(ancestors(node))
    # A test may write a module, and put it on the path. Running the test shows whether it did.
    functions = (each for each in around if each.type == "function_definition")
    if is_test(doubt.path) and doubt.imported and any(_EXTENDS_PATH.search(text(each)) for each in functions):
        return True
    return any(map(_tolerates, around, [node, *around]))


def _tolerates(outer: Node, inner: Node) -> bool:
    if outer.type == "try_statement" and inner.type != "finally_clause":
        caught = [text(each).partition("\n")[0] for each in outer.children if each.type == "except_clause"]
        # A broad `except Exception` counts as handling a missing name only around a short block or an import.
        short = len(list(walk(outer.children[2]))) < 60 or "import" in text(outer.children[2])[:8]
        return any((match := _EXPECTED.search(line)) and (short or "Error" in match[0]) for line in caught)
    if outer.type == "with_statement":
        return bool(
            re.search(r"(suppress|[rR]aises)\(.*(Import|ModuleNotFound|Attribute)Error", text(outer.children[1]))
        )
    return outer.type in ("if_statement", "elif_clause") and bool(_CONDITIONAL.search(text(outer, "condition")))


def _probe(project_shell: ProjectShell, doubts: list[Doubt]) -> list[list[str] | None]:
    """The names in each doubt's module, where that is installed."""
    if not doubts:
        return []
    shell = project_shell.shell
    report = project_shell.shell.scratch / "members.json"
    probe = shell.give("python_probe.py", package_files(__package__).joinpath("python_probe.py").read_text())
    questions = shell.give("questions.json", json.dumps([[doubt.module, doubt.name] for doubt in doubts]))
    result = project_shell.run(
        ["python", "-I", "-B", str(probe), str(questions), str(report), str(shell.environment.origin)]
    )
    if not (written := shell.collect(report)):
        raise RuntimeError(project_shell.failure("listing the installed modules", result).message)
    return list(json.loads(written))


def _stem(doubt: Doubt) -> str:
    """The path, without a suffix, that the name would have as a module.

    For a relative import it starts with `/`, the tree's root. Otherwise it may lie under any folder.
    """
    dots = len(doubt.module) - len(doubt.module.lstrip("."))
    inner = doubt.dotted.lstrip(".").replace(".", "/")
    return "/" + posixpath.normpath(posixpath.join(doubt.path, "../" * dots, inner)) if dots else inner


def _files(tree: Checkout, stem: str) -> list[str]:
    """The files of the modules or packages of this name."""
    start = "" if stem.startswith("/") else "(.*/)?"
    pattern = re.compile(rf"{start}{re.escape(stem.strip('/'))}(\.(pyi?|pyx|c|.*so)|/[^/]+\.py)")
    last = stem.rpartition("/")[2]
    found = [path for path in tree.files if last in path and pattern.fullmatch(path)]
    return [path for path in found if "__init__" in path] or found


def _modules(tree: Checkout, folders: list[str]) -> set[str]:
    starts = [f"{folder}/" if folder not in (".", "") else "" for folder in folders]
    inside = (
        path[len(start) :] for start in starts for path in tree.files if path.startswith(start) and path.endswith(".py")
    )
    return {path.partition("/")[0].removesuffix(".py") for path in inside}
