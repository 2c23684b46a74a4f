"""Finds code that must be walked though it shows no request: callers of wrappers, and subclasses of clients."""

import re
from bisect import insort
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import re2
from tree_sitter import Node

from gates.contracts.reading.scopes import Call, Class, Instance, Scope, plain, text
from gates.contracts.reading.values import Either, Lazy, Text, Value, force
from gates.contracts.sources import is_source
from gates.contracts.surface import METHODS

if TYPE_CHECKING:
    from gates.contracts.reading.evaluator import Evaluator

_WRAPPER = re.compile(r"_*(get|post|put|patch|del|delete|send|call|\w*(request|fetch|api|client|http)\w*)", re.I)
_EXTENDS = re.compile(rb"class (\w+)(?:(?:<[^\n{]*?>)?\s+extends\s+|\()(?:\w+\.)*(\w+)")


def name_of(function: Node) -> str:
    """Its own name, or the one that it is assigned to."""
    named = function.child_by_field_name("name") or (function.parent and function.parent.child(0))
    name = text(named).rpartition(".")[2]
    return name if name.isidentifier() and name.isascii() else ""


def call_pattern(names: Collection[str]) -> "re2._Regexp":
    """A regex for calls of these functions.

    A name such as `get` is too common to search for as a method. Such a call is marked anyway if it takes a path.
    """
    words = (rf"[^.\w]{name}" if name.upper() in METHODS else rf"\b{name}" for name in sorted(names))
    return re2.compile(rf"(?:{'|'.join(words)})(?:<[^()\n]*>)?\(".encode())


def mark_callers(evaluator: "Evaluator", names: Collection[str], language: str) -> Iterator[tuple[Node, Scope]]:
    """Mark the calls of these functions. Yields each top-level statement with a new mark, to be walked again."""
    pattern = call_pattern(names)
    for path in evaluator.sources.files:
        if not is_source(path) or evaluator.walker_of(path).language != language:
            continue
        if not pattern.search(evaluator.sources.code(path) or b"") or not (scope := evaluator.module(path).scope):
            continue
        unit = scope.unit
        statements = {}
        for match in pattern.finditer(unit.source):
            node = unit.root.named_descendant_for_byte_range(match.end() - 1, match.end())
            if node and node.type.startswith("argument") and node.parent and not unit.marked(node.parent):
                insort(unit.marks, match.end() - 1)
                while node.parent and node.parent != unit.root:
                    node = node.parent
                    evaluator.visited.discard(node.id)
                statements[node] = scope
        yield from statements.items()


def may_send(call: Call) -> bool:
    """Whether the function may route or send something. A wrapper such as `get("tags")` needs no slash."""
    wrapper = bool(_WRAPPER.fullmatch(call.name)) or call.name in call.scope.unit.walker.evaluator.wrappers
    return any(_matters(value, wrapper) for value in (*call.args, *call.keywords.values()))


def _matters(value: Value, any_text: bool, depth: int = 0) -> bool:
    kind = type(value)
    if kind is str:
        return any_text or "/" in value
    if kind in (dict, list, Text, Either):
        inner = value.parts if kind is Text else value.options if kind is Either else value
        return depth < 2 and any(_matters(v, any_text, depth + 1) for v in (inner.values() if kind is dict else inner))
    if kind is Instance and not value.native:  # one of a list of controllers
        return bool(depth) and value.of.scope.unit.marked(value.of.node)
    return kind is not Lazy and hasattr(plain(value), "entries")


def subclasses_of(base: Class) -> list[Class]:
    """The concrete subclasses of an abstract class, whose own values may be placeholders. Empty for other classes."""
    if not (base.node.type.startswith("abstract") or "abc.ABC" in base.libraries()):
        return []
    evaluator = base.scope.unit.walker.evaluator
    if (subclasses_of, base) not in evaluator.memo:
        found = evaluator.memo[subclasses_of, base] = []
        for path, name in _subclasses(evaluator).get(base.name, ()):
            heir = (scope := evaluator.module(path).scope) and force(scope.names.get(name))
            if type(heir) is Class and heir is not base and base in heir.lineage():
                found += subclasses_of(heir) or [heir]
    return list(evaluator.memo[subclasses_of, base])


def _subclasses(evaluator: "Evaluator") -> dict[str, list[tuple[str, str]]]:
    """The file and name of each class, by the name of its first base."""
    found: dict[str, list[tuple[str, str]]] = evaluator.memo.setdefault(_subclasses, {})
    for path in () if found else filter(is_source, evaluator.sources.files):
        for name, base in _EXTENDS.findall(evaluator.sources.code(path) or b""):
            found.setdefault(base.decode(), []).append((path, name.decode()))
    return found
