"""tree-sitter grammars by file name. Each comes from its own wheel, so nothing is downloaded at run time."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

# suffix: (module, function)
GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), ("tree_sitter_python", "language")),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("tree_sitter_javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("tree_sitter_typescript", "language_typescript")),
    ".tsx": ("tree_sitter_typescript", "language_tsx"),
}


@cache
def _load(module: str, function: str) -> Language:
    return Language(getattr(import_module(module), function)())


def language_of(path: str) -> Language | None:
    grammar = GRAMMARS.get(PurePosixPath(path).suffix)
    return _load(*grammar) if grammar else None


def parse(path: str, source: bytes) -> Node | None:
    """The root node, or None for a language with no grammar."""
    language = language_of(path)
    return Parser(language).parse(source).root_node if language else None


def errors(root: Node) -> Iterator[Node]:
    """The outermost nodes that did not parse, in source order."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            yield node
        elif node.has_error:
            stack += reversed(node.children)
