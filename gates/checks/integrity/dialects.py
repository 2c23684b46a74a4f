"""How each language writes a test, an assertion and a skip. Patterns apply to code with no comments or spaces."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tree_sitter import Node

from gates.languages.grammars import text
from gates.languages.node import NODE


@dataclass(frozen=True)
class Dialect:
    suffixes: tuple[str, ...]
    test_name: Callable[[Node], str]  # empty for a node that is no test
    assertion: str  # matches the start of a call or statement
    skip: str  # in a test, or on what encloses it
    file_skip: str = "(?!)"  # at the top level
    group_name: Callable[[Node], str] = lambda node: text(node, "name") if "class" in node.type else ""


def attributes(node: Node) -> list[Node]:
    """The decorators and attributes that stand before a definition, outside its node."""
    found = []
    while (node := node.prev_named_sibling) and node.type in _BEFORE:  # type: ignore[assignment]
        found.append(node)
    return found


_BEFORE = ("decorator", "attribute_item", "comment", "line_comment")


def _named(kind: str, pattern: str) -> Callable[[Node], str]:
    return lambda node: name if node.type == kind and re.match(pattern, name := text(node, "name")) else ""


def _marked(kind: str, pattern: str) -> Callable[[Node], str]:
    def name(node: Node) -> str:
        if node.type != kind:
            return ""
        heading = [
            *attributes(node),
            *(child for child in node.children if child.type in ("modifiers", "attribute_list")),
        ]
        return text(node, "name") if any(re.search(pattern, text(each)) for each in heading) else ""

    return name


def _titled(kind: str, field: str, pattern: str) -> Callable[[Node], str]:
    """A call whose first argument is a title: `it("adds", ...)`."""

    def name(node: Node) -> str:
        arguments = node.child_by_field_name("arguments") if node.type == kind else None
        if not arguments or not arguments.named_children or not re.fullmatch(pattern, text(node, field), re.S):
            return ""
        title = arguments.named_children[0]
        outer = node.parent and node.parent.child_by_field_name(field) == node
        return "" if outer else text(title).strip("\"'`")

    return name


def _either(*readers: Callable[[Node], str]) -> Callable[[Node], str]:
    return lambda node: next(filter(None, (read(node) for read in readers)), "")


_MODIFIERS = r"(\.(skip|only|todo|each|for|concurrent|serial|sequential|fail|runIf).*)?"
DIALECTS = [
    Dialect(
        (".py",),
        _named("function_definition", "test"),
        r"assert|raiseAssertionError|([\w.]+\.)?(assert\w*|raises\w*|warns|fail|deprecated_call)\(",
        r"mark\.(skip|xfail)|\b(skip|skipTest|skipIf|skipUnless|xfail|importorskip)\(|@(unittest\.)?skip"
        r"|expectedFailure|SkipTest|__test__=|@(pytest\.)?fixture",
        r"^pytestmark.*(skip|xfail)|^(\w+=)?(pytest\.)?(skip|importorskip|xfail)\(|^raise\S*SkipTest|^(\w+\.)?__test__="
        r"|^(del)?test\w*(=lambda|$)",
    ),
    Dialect(
        NODE.suffixes,
        _titled("call_expression", "function", rf"([xf]?it|x?test|t\.test){_MODIFIERS}"),
        r"(t\.)?(assert|expect)\w*[.(<]|t\.(is|not|true|false|truthy|falsy|ok|throws|\w*[eE]qual)\w*\(|.*\.should\."
        r"|(ok|equal|\w+Equal|throws|rejects)\(|throw",
        r"\b(it|test|describe|suite|context|t|this|ctx)(\.\w+)?\.(skip|todo|skipIf|runIf|fails|failing|fixme)\b"
        r"|^x(it|test|describe)\(|[{,](skip|todo|expectFailure):(?!false)",
        group_name=_titled("call_expression", "function", rf"[xf]?(describe|suite|context){_MODIFIERS}"),
    ),
    Dialect(
        (".go",),
        _named("function_declaration", "(Test(?!Main$)|Fuzz|Example)"),
        r"\w+\.(Errorf?|Fatalf?|Fail|FailNow)\((?!\))|\w+\.Fail(Now)?\(|(assert|require|is|qt)\.\w+\(|assert\w*\(",
        r"\b\w+\.Skip(f|Now)?\(|recover\(\)",
    ),
    Dialect(
        (".rs",),
        _marked("function_item", r"#\[(\w+::)*(test|rstest|test_case)\b"),
        r"(debug_)?assert\w*[!(]|panic!|unreachable!",
        r"#\[(cfg_attr\(.*)?(ignore|should_panic)|#\[cfg\((?!test\))|catch_unwind",
        r"^#!\[cfg\((?!test\))",
        lambda node: text(node, "name") if node.type == "mod_item" else "",
    ),
    Dialect(
        (".java",),
        _marked("method_declaration", r"@\w*Test\b"),
        r"(\w+\.)?(assert|verify|fail)",
        r"@Disabled|@Ignore|assume\w+\(",
    ),
    Dialect(
        (".cs",),
        _marked("method_declaration", r"\b(Fact|Theory|Test\w*)\b"),
        r"\w*Assert\.|.*\.Should",
        r"Skip=|[\[,.]Ignore\b",
    ),
    Dialect(
        (".rb",),
        _either(_named("method", "test_"), _titled("call", "method", "x?(it|test|specify)")),
        r"assert|refute|expect[({]|.*\.must_",
        r"^x(it|specify|describe|context)|(do|\b)(skip|pending)",
        group_name=_titled("call", "method", "x?(describe|context)"),
    ),
    Dialect(
        (".swift",),
        _either(_named("function_declaration", "test"), _marked("function_declaration", "@Test")),
        r"XCTAssert|XCTFail|#expect|#require",
        r"XCTSkip|\.disabled\(|XCTExpectFailure|withKnownIssue",
    ),
]


def dialect_of(path: str) -> Dialect | None:
    return next((dialect for dialect in DIALECTS if path.endswith(dialect.suffixes)), None)
