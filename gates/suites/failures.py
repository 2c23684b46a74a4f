"""Turns a runner's trace into a failed case, with its message, its line and the files that it involves."""

import posixpath
import re
from collections.abc import Iterator

from gates.core.test_results import Case
from gates.languages.base.project_shell import ProjectShell

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PYTHON_IMPORT = re.compile(
    rb"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+\(?\s*([\w, ]+)|import[ \t]+([\w.]+))", re.M
)
_SCRIPT_IMPORT = re.compile(rb"""(?:from|import|require)\s*\(?\s*["'](\.[^"']*)["']""")
SCRIPT_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")


def failed_case(project: ProjectShell, path: str, trace: str, line: int = 0) -> Case:
    trace = _COLOUR.sub("", trace)
    places = project.places(trace)
    lines = [each for each in trace.splitlines() if each.strip()]
    if path.endswith(SCRIPT_SUFFIXES):
        said = [each for each in lines if not each.lstrip().startswith("at ")][:15]
        imported = _script_imports(project, path)
    else:
        summary = [each[1:].strip() for each in lines if each.startswith("E ")]
        said = (summary[:12] or lines[-12:]) + [
            f"at {other}:{number}" for other, number in places[-1:] if other != path
        ]
        imported = _python_imports(project, path, trace)
    return Case(
        path=path,
        line=line or next((number for other, number in places if other == path), 0),
        outcome="failed",
        message="\n".join(said)[:1000],
        related=sorted({*imported, *(other for other, _ in places)} - {path}),
    )


def _script_imports(project: ProjectShell, path: str) -> Iterator[str]:
    for name in _SCRIPT_IMPORT.findall(project.read(path) or b""):
        stem = posixpath.normpath(posixpath.join(posixpath.dirname(path), name.decode(errors="replace")))
        yield next((stem + end for end in SCRIPT_SUFFIXES if stem + end in project.files), stem)


def _python_imports(project: ProjectShell, path: str, trace: str) -> Iterator[str]:
    """The project's modules that a file imports, with the likely paths of any that the trace says are missing."""
    missing = tuple(name.replace(".", "/") for name in re.findall(r"No module named '([\w.]+)'", trace))
    for origin, names, plain in _PYTHON_IMPORT.findall(project.read(path) or b""):
        module = (origin or plain).decode().strip(".").replace(".", "/")
        for stem in (module, *(f"{module}/{name.strip()}" for name in names.decode().split(",") if name.strip())):
            places = [project.path(f"{root}/{stem}{end}") for root in (".", "src") for end in (".py", "/__init__.py")]
            yield from (place for place in places if place in project.files or stem.startswith(missing))
