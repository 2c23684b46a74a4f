"""Reads the imports and exports of JavaScript and TypeScript modules."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from gates.core.checkout import Checkout
from gates.languages.base.syntax_tree import ancestors, line_of, text, walk
from gates.languages.node.toolchain import NODE
from gates.languages.registry import parse

_ENDS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".json", ".vue", ".svelte", ".node")
_PLATFORMS = ("", ".native", ".ios", ".android", ".web")
_ONLY_TYPES = re.compile(r"\w+\s+type\s*[\w{*](?!rom\b)|\w+\s*\{(\s*type\s[^,}]+,?)+\s*\}")
_BOUND = ("identifier", "shorthand_property_identifier_pattern")


@dataclass(frozen=True)
class Import:
    source: str
    line: int
    names: list[str]
    only_types: bool = False


def imports(path: str, source: bytes) -> Iterator[Import]:
    """A file's imports, re-exports and `require` calls. Calls inside a `try` are optional, and are left out."""
    root = parse(path, source)
    for node in walk(root) if root else ():
        if node.type in ("import_statement", "export_statement") and (origin := text(node, "source")):
            names = [text(each, "name") for each in walk(node) if each.type in ("import_specifier", "export_specifier")]
            named = [name.strip("\"'") for name in names if name != "default"]
            yield Import(origin[1:-1], line_of(node), named, bool(_ONLY_TYPES.match(text(node))))
        elif node.type == "call_expression" and text(node, "function") in ("require", "import"):
            literal = re.fullmatch(r"""\(\s*["']([^"']+)["']\s*\)""", text(node, "arguments"))
            if literal and not any(each.type == "try_statement" for each in ancestors(node)):
                pattern = node.parent.child_by_field_name("name") if node.parent else None
                taken = pattern.named_children if pattern and pattern.type == "object_pattern" else []
                names = [text(each, "key") or text(each) for each in taken if re.match("shorthand|pair", each.type)]
                yield Import(literal[1], line_of(node), names)


def resolve(tree: Checkout, importer: str, source: str) -> str | None:
    """The file that a relative import leads to, by the rules of Node, TypeScript and the bundlers."""
    place = posixpath.normpath(posixpath.join(posixpath.dirname(importer), source.partition("?")[0]))
    stems = (place, re.sub(r"\.[cm]?jsx?$", "", place), f"{place}/index")
    options = (stem + platform + end for stem in stems for platform in _PLATFORMS for end in _ENDS)
    candidates = (posixpath.normpath(each) for each in (place, *options, f"{place}/package.json"))
    return next((each for each in candidates if each in tree.file_set), None)


def exports(tree: Checkout, path: str, seen: set[str] | None = None) -> set[str] | None:
    """The names that a module exports, or None where they cannot all be known."""
    seen = {*(seen or ()), path}
    source = tree.read(path)
    root = parse(path, source) if source is not None and path.endswith(NODE.suffixes) else None
    if not root or root.has_error or (path.endswith(".d.ts") or re.sub(r"\.\w+$", ".d.ts", path) in tree.file_set):
        return None
    statements = [node for node in root.named_children if node.type == "export_statement"]
    if not statements:
        return _common_js(root)
    names: set[str] = set()
    for node in statements:
        kinds = {child.type for child in node.children}
        if "=" in kinds:
            return None
        if "*" in kinds:
            origin = text(node, "source")[1:-1]
            target = resolve(tree, path, origin) if origin.startswith(".") else None
            passed_on = set() if target in seen else target and exports(tree, target, seen)
            if not isinstance(passed_on, set):
                return None
            names |= passed_on
        elif "default" not in kinds:
            names.update(name for child in node.named_children for name in _declared(child))
    return names


def _declared(node: Node) -> Iterator[str]:
    if node.type == "export_specifier":
        yield (text(node, "alias") or text(node, "name")).strip("\"'")
    elif node.type in ("namespace_export", "import_alias"):
        yield text(node.named_children[0]).strip("\"'")
    elif name := node.child_by_field_name("name"):
        yield from [text(each) for each in walk(name) if each.type in _BOUND] or [text(name)]
    else:
        for child in node.named_children:
            yield from _declared(child)


def _common_js(root: Node) -> set[str] | None:
    """The names that a CommonJS module exports.

    None unless every use of `exports` is `exports.name = ...` or `module.exports = { names }`.
    """
    names: set[str] = set()
    uses = len(re.findall(r"\bexports\b", text(root)))
    for node in walk(root):
        left, right = (node.child_by_field_name(side) for side in ("left", "right"))
        if node.type != "assignment_expression" or not right:
            continue
        if single := re.fullmatch(r"(?:module\.)?exports\.(\w+)", text(left)):
            names.add(single[1])
            uses -= 1
        elif text(left) == "module.exports" and right.type == "object" and not re.search(r"\.\.\.|\]\s*:", text(right)):
            names.update(
                (text(each, "key") or text(each, "name") or text(each)).strip("\"'") for each in right.named_children
            )
            uses -= 1
    return None if uses else names
