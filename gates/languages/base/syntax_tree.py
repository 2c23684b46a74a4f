"""Reads tree-sitter's syntax trees."""

from collections.abc import Iterator

from tree_sitter import Node


def errors(root: Node) -> Iterator[Node]:
    """The outermost nodes that did not parse, in source order."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            yield node
        elif node.has_error:
            stack += reversed(node.children)


def walk(root: Node) -> Iterator[Node]:
    """Every node, in source order."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def text(node: Node | None, field: str = "") -> str:
    """The source of a node, or of one of its fields. Empty if there is none."""
    node = node.child_by_field_name(field) if node and field else node
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point.row + 1
