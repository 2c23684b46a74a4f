"""Finds the functions that a change added or altered, and empties them. For Python, JavaScript and TypeScript."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from gates.checks.integrity.outline import tokens
from gates.languages.base.syntax_tree import ancestors, line_of, text, walk
from gates.languages.node.toolchain import NODE
from gates.languages.registry import parse

_FUNCTIONS = (
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "generator_function",
    "method_definition",
    "arrow_function",
)
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_LIST_OF_EXPORTS = re.compile(r"__all__\b|module\.exports = \{[\w\s,$]*\}")
_NO_VALUE = ("None", "undefined")
_EMPTY_STATEMENTS = ("pass", "...", "return", "return None", "return undefined")


@dataclass(frozen=True)
class Edit:
    """Text to insert at a byte offset of a file."""

    offset: int
    text: str


@dataclass(frozen=True)
class Function:
    path: str
    name: str
    line: int
    code: tuple[str, ...]  # its tokens, without those of the functions inside it
    body: tuple[int, int]  # its first byte, and the one after its last
    is_empty: bool
    to_empty: tuple[Edit, ...]  # make it return at once, with no value
    to_constant: tuple[Edit, ...]  # make it return a true value at once; none if it never returns a value

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"


def can_be_emptied(path: str) -> bool:
    return path.endswith((".py", *NODE.suffixes)) and not path.endswith((".d.ts", ".d.mts", ".d.cts"))


@lru_cache(maxsize=256)
def functions_of(path: str, source: bytes | None) -> tuple[Function, ...]:
    root = parse(path, source) if source and can_be_emptied(path) else None
    if not root:
        return ()
    nodes = _function_nodes(root)
    inner = frozenset(map(_with_decorators, nodes))
    return tuple(_function(path, node, inner - {_with_decorators(node)}) for node in nodes)


def changed_functions(path: str, old: bytes | None, new: bytes | None) -> list[Function]:
    """The functions that are new or altered in `new`. A change of place, comments or layout does not count."""
    unchanged = Counter(function.code for function in functions_of(path, old))
    changed = []
    for function in functions_of(path, new):
        if unchanged[function.code]:
            unchanged[function.code] -= 1
        else:
            changed.append(function)
    return changed


def outside_functions(path: str, source: bytes | None) -> tuple[str, ...]:
    """The file's tokens outside its functions, and without its imports and lists of exports."""
    root = parse(path, source) if source and can_be_emptied(path) else None
    if not root:
        return tuple((source or b"").decode(errors="replace").split())
    wiring = [node for node in root.named_children if _is_wiring(node)]
    return tokens(root, frozenset([*wiring, *map(_with_registration, _function_nodes(root))]))


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    for edit in sorted(edits, key=lambda edit: -edit.offset):
        source = source[: edit.offset] + edit.text.encode() + source[edit.offset :]
    return source


def _function_nodes(root: Node) -> list[Node]:
    """The nodes of all the functions in a file.

    A callback that is one expression, such as `(item) => item.id`, counts as part of the function around it.
    """
    found = []
    for node in walk(root):
        body = node.child_by_field_name("body") if node.type in _FUNCTIONS else None
        if body and (body.type.endswith("block") or not _function_around(node)):
            found.append(node)
    return found


def _with_decorators(node: Node) -> Node:
    return node.parent if node.parent and node.parent.type == "decorated_definition" else node


def _with_registration(node: Node) -> Node:
    """The function with its decorators, or with the call that it is handed to, as in `app.get("/total", () => {})`.

    A test that needs only the registration shows nothing of what the function does.
    """
    if node.parent and node.parent.type == "arguments" and node.parent.parent:
        return node.parent.parent
    return _with_decorators(node)


def _is_wiring(node: Node) -> bool:
    if node.type == "export_statement":
        return not node.child_by_field_name("declaration") and not node.child_by_field_name("value")
    return "import" in node.type or bool(_LIST_OF_EXPORTS.match(text(node)))


def _function(path: str, node: Node, others: frozenset[Node]) -> Function:
    body = node.child_by_field_name("body")
    assert body
    statements = [each for each in body.named_children if tokens(each)]  # A comment or a docstring has no tokens.
    is_block = body.type.endswith("block")
    empty, constant = _python_edits(node, statements) if path.endswith(".py") else _script_edits(path, node, body)
    return Function(
        path=path,
        name=_qualified_name(node),
        line=line_of(node),
        code=tokens(_with_decorators(node), others),
        body=(body.start_byte, body.end_byte),
        is_empty=is_block and all(" ".join(tokens(each)) in _EMPTY_STATEMENTS for each in statements[:1]),
        to_empty=empty,
        to_constant=constant if not is_block or _returns_a_value(node) else (),
    )


# Both kinds of edit put a `return` before the body and leave the body in place. So a generator stays a generator,
# a docstring keeps its doctests, and TypeScript still finds every name used and every type right.


def _python_edits(function: Node, statements: list[Node]) -> tuple[tuple[Edit, ...], tuple[Edit, ...]]:
    if not statements:
        return (), ()
    first = statements[0]
    line_start = first.start_byte - first.start_point.column - function.start_byte
    lead = (function.text or b"")[max(line_start, 0) : first.start_byte - function.start_byte].decode(errors="replace")
    separator = f"\n{lead}" if lead.isspace() else "; "
    return (Edit(first.start_byte, f"return{separator}"),), (Edit(first.start_byte, f"return True{separator}"),)


def _script_edits(path: str, function: Node, body: Node) -> tuple[tuple[Edit, ...], tuple[Edit, ...]]:
    typed = path.endswith(_TYPESCRIPT)
    always = "(true as boolean)" if typed else "true"
    cast = " as never" if typed else ""

    def returning(value: str) -> tuple[Edit, ...]:
        if body.type != "statement_block":
            return Edit(body.start_byte, f"{always} ? ({value}{cast}) : ("), Edit(body.end_byte, ")")
        return (Edit(body.start_byte + 1, f" if ({always}) return {value}{cast};"),)

    if text(function, "name") == "constructor" or any(child.type == "set" for child in function.children):
        # A constructor or setter must not return a value, and a constructor must call `super` first.
        calls = [each for each in body.named_children if text(each).startswith("super(")]
        return (Edit(calls[0].end_byte if calls else body.start_byte + 1, f"; if ({always}) return;"),), ()
    return returning("undefined"), returning("true")


def _returns_a_value(function: Node) -> bool:
    returns = (node for node in walk(function) if node.type == "return_statement" and node.named_children)
    return any(text(node.named_children[0]) not in _NO_VALUE and _function_around(node) == function for node in returns)


def _function_around(node: Node) -> Node | None:
    return next((outer for outer in ancestors(node) if outer.type in _FUNCTIONS), None)


def _qualified_name(node: Node) -> str:
    around = [outer for outer in ancestors(node) if outer.type in _FUNCTIONS or outer.type.startswith("class")]
    names = [name for outer in reversed(around) if (name := _own_name(outer))]
    return ".".join([*names, _own_name(node) or f"(the function at line {line_of(node)})"])


def _own_name(node: Node) -> str:
    """Its own name, or the one that it is assigned to."""
    if name := text(node, "name"):
        return name
    if node.type not in _FUNCTIONS or not node.parent:
        return ""
    return next(filter(None, (text(node.parent, field) for field in ("name", "key", "left", "property"))), "")[:80]
