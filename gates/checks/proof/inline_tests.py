"""Tests that stand in a code file: test modules, as in Rust, and doctests."""

import re

from gates.languages.base.syntax_tree import ancestors, text, walk
from gates.languages.base.test_syntax import attributes
from gates.languages.registry import parse, toolchain_of

_EXAMPLE = re.compile(r"^[ \t]*>>> .*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*", re.M)


def code_and_tests(path: str, source: bytes | None) -> tuple[bytes, bytes]:
    """The file without its top-level items that hold tests, and those items."""
    toolchain = toolchain_of(path)
    source = source or b""
    if not toolchain or not toolchain.inline_tests or not toolchain.test_syntax or not (root := parse(path, source)):
        return source, b""
    code = b""
    tests = b""
    position = 0
    for item in root.named_children:
        if any(map(toolchain.test_syntax.test_name, walk(item))):
            start = min(node.start_byte for node in (item, *attributes(item)))
            code += source[position:start]
            tests += source[start : item.end_byte] + b"\n"
            position = item.end_byte
    return code + source[position:], tests


def doctest_of(id: str, source: bytes | None) -> list[str]:
    """The examples, each with its expected output, of the doctest that a runner calls `id`."""
    path, _, name = id.partition("::")
    root = parse(path, source) if source and path.endswith(".py") else None
    if not root:
        return _examples((source or b"").decode(errors="replace"))
    found = {}
    for node in walk(root):
        if node.type == "string_content" and ">>>" in text(node):
            owners = [text(outer, "name") for outer in ancestors(node) if outer.type.endswith("_definition")]
            found[".".join(reversed(owners))] = _examples(text(node))
    own = max((owner for owner in found if f".{name}".endswith(f".{owner}")), key=len, default="")
    return found.get(own, [])


def _examples(prose: str) -> list[str]:
    return ["\n".join(line.strip() for line in example.splitlines()) for example in _EXAMPLE.findall(prose)]
