"""How each language writes a test, an assertion and a skip. Patterns apply to code with no comments or spaces."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tree_sitter import Node

from gates.languages.base.syntax_tree import text

_QUOTED = re.compile(r"""\A(["'`])(.*)\1\Z""", re.S)


@dataclass(frozen=True)
class Dialect:
    test_name: Callable[[Node], str]  # returns a node's test name, or empty if it is not a test
    assertion: str  # matches the start of a call or statement that asserts
    skip: str  # matches a skip in a test, or on a class or group around it
    file_skip: str = "(?!)"  # matches a top-level statement that skips the file; by default, nothing
    group_name: Callable[[Node], str] = lambda node: text(node, "name") if "class" in node.type else ""


def attributes(node: Node) -> list[Node]:
    """The decorators and attributes that stand before a definition, outside its node."""
    found = []
    while (node := node.prev_named_sibling) and node.type in _BEFORE:  # type: ignore[assignment]
        found.append(node)
    return found


_BEFORE = ("decorator", "attribute_item", "comment", "line_comment")


def named(kind: str, pattern: str) -> Callable[[Node], str]:
    """A `test_name` reader for definitions of this kind whose name starts with the pattern: `def test_adds`."""
    return lambda node: name if node.type == kind and re.match(pattern, name := text(node, "name")) else ""


def marked(kind: str, pattern: str) -> Callable[[Node], str]:
    """A `test_name` reader for definitions of this kind with an attribute that matches the pattern: `@Test`."""

    def name(node: Node) -> str:
        if node.type != kind:
            return ""
        heading = [
            *attributes(node),
            *(child for child in node.children if child.type in ("modifiers", "attribute_list")),
        ]
        return text(node, "name") if any(re.search(pattern, text(each)) for each in heading) else ""

    return name


def titled(kind: str, field: str, pattern: str) -> Callable[[Node], str]:
    """A `test_name` reader for calls whose first argument is a title: `it("adds", ...)`."""

    def name(node: Node) -> str:
        arguments = node.child_by_field_name("arguments") if node.type == kind else None
        if not arguments or not arguments.named_children or not re.fullmatch(pattern, text(node, field), re.S):
            return ""
        title = arguments.named_children[0]
        outer = node.parent and node.parent.child_by_field_name(field) == node
        return "" if outer else _QUOTED.sub(r"\2", text(title))

    return name


def either(*readers: Callable[[Node], str]) -> Callable[[Node], str]:
    return lambda node: next(filter(None, (read(node) for read in readers)), "")


@dataclass(frozen=True)
class Trick:
    """A line that, once added, keeps tests from running or from failing."""

    files: str
    line: str
    effect: str
    in_tests: bool = False  # whether it counts only in test code
    in_new_files: bool = True


EXITS = "ends the process with success before tests can fail"
FORGES = "imitates the test runner's report"
SELECTS = "changes which tests run, or how they are judged"
DISARMS = "replaces the assertions"
