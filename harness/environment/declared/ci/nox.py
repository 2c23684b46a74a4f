"""Reads the test session of a noxfile, as far as it is written with plain strings. The file is never run."""

import ast
import shlex
from contextlib import suppress
from pathlib import PurePosixPath

from harness.environment.declared.source_tree import SourceTree

_SESSIONS = ("tests", "test", "unit", "pytest")
_PREFIXES = {"install": ["pip", "install"], "run": [], "run_install": [], "run_always": []}


def as_script(tree: SourceTree, folder: PurePosixPath) -> str:
    """The shell commands that would do what the session does."""
    with suppress(SyntaxError, ValueError, RecursionError):
        functions = {
            each.name: each
            for each in ast.parse(tree.text(folder / "noxfile.py")).body
            if isinstance(each, ast.FunctionDef)
        }
        for name in (name for name in _SESSIONS if name in functions):
            calls = [node for node in ast.walk(functions[name]) if isinstance(node, ast.Call)]
            return "\n".join(map(_command, sorted(calls, key=lambda call: call.lineno)))
    return ""


def _command(call: ast.Call) -> str:
    if not isinstance(call.func, ast.Attribute) or call.func.attr not in _PREFIXES:
        return ""
    words: list[str] = []
    for argument in call.args:
        if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
            words.append(argument.value)
        elif not isinstance(argument, ast.Starred) and words and words[-1].startswith("-"):
            words.pop()  # an option whose value is computed
    return shlex.join([*_PREFIXES[call.func.attr], *words]) if words else ""
