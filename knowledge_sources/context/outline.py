"""The definitions in a source file, by tree-sitter, in any language that the gates have a grammar for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node

from blackboard.model.events import digest
from gates.languages.registry import parse

# The grammars name their nodes alike, so two patterns serve for all of them.
_HOLDERS = re.compile(r"(class|interface|trait|impl|module|mod|namespace|protocol|record|struct|enum)(_[a-z]+)?")
_LEAVES = re.compile(
    r"\w*(function|method|constructor)(_definition|_declaration|_item|_signature)?|type_(spec|item|alias\w*)"
)
_BINDINGS = ("variable_declarator", "assignment", "const_spec", "const_item")
_DEEPEST = 12
_WIDTH = 110


class Definition(NamedTuple):
    name: str
    line: int
    last_line: int
    heading: str
    holders: tuple[int, ...]  # the lines of the definitions that it stands in


@dataclass(frozen=True)
class _Blob:
    """A file's content as a cache key. It is compared by digest, and emptied once parsed to save memory."""

    suffix: str
    digest: str
    unparsed: list[bytes] = field(compare=False)


def outline(path: str, source: bytes) -> tuple[Definition, ...]:
    """The definitions in a source file. A worker parses each content once, whatever its path, workspace or run."""
    return _outline(_Blob(PurePosixPath(path).suffix, digest(source), [source]))


@lru_cache(maxsize=4096)
def _outline(blob: _Blob) -> tuple[Definition, ...]:
    root = parse(f"file{blob.suffix}", source := blob.unparsed.pop())
    return tuple(_symbols(root, source, (), 0)) if root else ()


def _symbols(parent: Node, source: bytes, holders: tuple[int, ...], depth: int) -> Iterator[Definition]:
    for node in parent.named_children if depth < _DEEPEST else ():
        holds = _HOLDERS.fullmatch(node.type)
        binds = node.type in _BINDINGS
        if (holds or binds or _LEAVES.fullmatch(node.type)) and (name := _name(node)):
            line = node.start_point.row + 1
            if not (binds and (holders or name.startswith(("{", "[")))):  # no field, and no unpacked import
                yield Definition(name, line, node.end_point.row + 1, _heading(node, source), holders)
            if holds:
                yield from _symbols(node, source, (*holders, line), depth + 1)
        elif not node.type.endswith("expression") and (depth < 3 or node.end_point.row > node.start_point.row):
            yield from _symbols(node, source, holders, depth + 1)


def _name(node: Node) -> str:
    for role in ("name", "declarator", "left", "type"):
        if child := node.child_by_field_name(role):
            return _name(child) if role == "declarator" and child.child_count else _text(child.text)
    return ""


def _heading(node: Node, source: bytes) -> str:
    body = node.child_by_field_name("body")
    text = source[node.start_byte : min(body.start_byte if body else node.end_byte, node.start_byte + 400)]
    lines = re.sub(rb"\(\s*\n\s*", b"(", text) if body else text.partition(b"\n")[0]
    heading = " ".join(_text(lines).split()).rstrip(":{ ")
    return heading if len(heading) <= _WIDTH else heading[: _WIDTH - 3] + "..."


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")
