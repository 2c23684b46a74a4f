"""Walks tree-sitter's syntax trees."""

from collections.abc import Iterator

from tree_sitter import Node


def descendants(root: Node) -> Iterator[Node]:
    """The node and all below it, in source order."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.children)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
