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
    ".go": ("tree_sitter_go", "language"),
    ".rs": ("tree_sitter_rust", "language"),
    ".java": ("tree_sitter_java", "language"),
    ".cs": ("tree_sitter_c_sharp", "language"),
    ".rb": ("tree_sitter_ruby", "language"),
    ".swift": ("tree_sitter_swift", "language"),
    ".c": ("tree_sitter_c", "language"),
    **dict.fromkeys((".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), ("tree_sitter_cpp", "language")),
}
C_FAMILY = tuple(suffix for suffix, (module, _) in GRAMMARS.items() if module in ("tree_sitter_c", "tree_sitter_cpp"))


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
