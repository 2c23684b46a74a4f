"""Reads the tests of one file: what each asserts, and what keeps it from running."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile

from tree_sitter import Node

from gates.languages.base.syntax_tree import ancestors, line_of, text, walk
from gates.languages.base.test_syntax import Dialect, attributes
from gates.languages.registry import parse, toolchain_of

_CALLS = ("call", "call_expression", "method_invocation", "invocation_expression", "macro_invocation")
_STATEMENTS = ("assert_statement", "raise_statement", "throw_statement")
_FUNCTIONS = re.compile(r"function|method|lambda|closure|func_literal")
_LITERAL = re.compile(r"""["'].*|\d.*|[Tt]rue|[Ff]alse|None|null|nil|undefined""", re.S)
_RELATION = re.compile(r"[=!]==?|[<>]=?|!|-|not|in|is|or|\|\||to[A-Z]\w*|assert\w+|\w*[eE]qual\w*|\w+(Error|Exception)")
_EXACT = re.compile(r"===?|is|to(Be|Equal|StrictEqual)|assert_eq|(?!\w*[nN]ot)\w*[eE]quals?")
_FRAME = re.compile(r"\W+|assert\w*|expect|self|t|ok|not|is|in|to[A-Z]\w*|\w*[eE]qual\w*")
_NEVER = re.compile(r"\(?(False|false|0|None|null|notTrue|!true)\)?|(False|false)(and|&&).*|.*(and|&&)(False|false)\)?")
_TABLE = re.compile(r"\b(parametrize|parameterized|param|each|expand)\b")
_HELPER_DEPTH = 3

Tokens = tuple[str, ...]


@dataclass(frozen=True)
class Assertion:
    tokens: Tokens

    @property
    def claim(self) -> Tokens:
        """The assertion's literals and comparisons, which stay the same when names in it are renamed."""
        return tuple(each for each in self.tokens if _LITERAL.fullmatch(each) or _RELATION.fullmatch(each))

    @property
    def exact(self) -> bool:
        return any(map(_EXACT.fullmatch, self.tokens)) and "isnotNone" not in "".join(self.tokens)


@dataclass(frozen=True)
class Test:
    line: int
    assertions: tuple[Assertion, ...]  # only those that can fail
    skips: tuple[str, ...]
    steps: Tokens  # all that it does beside asserting
    table: Tokens  # the plain values among its steps: rows of cases, and `expected = 3`
    source: str
    early_returns: tuple[int, ...]  # for each, how many assertions stand before it

    def does_the_same_as(self, other: "Test") -> bool:
        return (self.assertions, self.steps, self.table) == (other.assertions, other.steps, other.table)


@lru_cache(maxsize=256)
def outline(path: str, source: bytes | None) -> Mapping[str, Test]:
    """The tests in a file, keyed by name with any enclosing classes or groups first, as in `Class::test`."""
    toolchain = toolchain_of(path)
    dialect = toolchain.test_syntax if toolchain else None
    root = parse(path, source) if source else None
    return _OutlineReader(dialect, root).tests() if dialect and root else {}


def tokens(node: Node, without: frozenset[Node] = frozenset()) -> Tokens:
    """A node's tokens, in a form that formatting does not change: no comments, docstrings or semicolons.

    Each string becomes one token that starts with `"`. The nodes in `without` are left out.
    """
    found = []
    stack = [node]
    while stack:
        node = stack.pop()
        if "comment" in node.type or node in without:
            continue
        if "string" in node.type and text(node):
            alone = node.parent and node.parent.type == "expression_statement"  # a docstring
            found += [] if alone else ['"' + _content(node)]
        elif node.children:
            stack += reversed(node.children)
        elif node.type != ";":
            found.append(text(node))
    return tuple(found)


def _content(string: Node) -> str:
    """A string without its prefix, quotes and escapes. Strings that stand side by side are joined."""
    if string.type == "concatenated_string":
        return "".join(_content(part) for part in string.named_children if "comment" not in part.type)
    return re.sub(r"""^[uU](?=["'])|["'`\\]""", "", text(string))


def _with_quoted_keys(found: Tokens) -> Tokens:
    """`{a: 1}` reads as `{"a": 1}`, since formatters add and remove those quotes."""
    around = zip(("", *found), found, (*found[1:], ""), strict=False)
    return tuple(
        f'"{token}' if token.isidentifier() and before in ("{", ",") and after == ":" else token
        for before, token, after in around
    )


class _OutlineReader:
    def __init__(self, dialect: Dialect, root: Node) -> None:
        self.dialect = dialect
        self.root = root
        self.heading_of = cache(_heading)  # A group holds many tests, and reading it takes as long as reading them all.
        self.nodes = [node for node in walk(root) if node.is_named]
        defined = (node for node in self.nodes if _FUNCTIONS.search(node.type) and text(node, "name"))
        self.helpers = {text(node, "name"): node for node in defined if not dialect.test_name(node)}
        named = ((re.match(r"(?:const |let |var )?(\w+)[^=\n(]*=", text(node)), node) for node in root.named_children)
        self.constants = [(match[1], node) for match, node in named if match]

    def tests(self) -> dict[str, Test]:
        found: dict[str, Test] = {}
        top = [_code(node) for node in self.root.named_children if not re.search("definition|declaration", node.type)]
        for node in self.nodes:
            if name := self.dialect.test_name(node):
                groups = [outer for outer in ancestors(node) if self.dialect.group_name(outer)]
                key = "::".join([*(self.dialect.group_name(group) for group in reversed(groups)), name])
                while key in found and node.type != "function_definition":  # in Python the later one replaces it
                    key += "'"
                skips = [code[:40] for code in top if re.search(self.dialect.file_skip, code)]
                found[key] = self._test(node, groups, skips)
        return found

    def _test(self, node: Node, groups: list[Node], skips: list[str]) -> Test:
        headings = [each for owner in (node, *groups) for each in attributes(owner)]
        made = list(self._assertions(node, 0))
        code = [
            _code(node, without=frozenset(place for place, _ in made)),
            *map(_code, headings),
            *(self.heading_of(group) for group in groups if "call" in group.type),
        ]
        code += [
            _code(part) for group in groups for part in group.children if part.type in ("modifiers", "attribute_list")
        ]
        skips += [match[0] for each in code for match in re.finditer(self.dialect.skip, each)]
        passed = (sum(place.start_byte < each.end_byte for place, _ in made) for each in _own_returns(node))
        returns = tuple(count for count in passed if count < len(made))
        name = [node.child_by_field_name("name"), *_title(node)]
        hidden = frozenset([*(place for place, _ in made), *filter(None, name)])
        steps = [*tokens(node, hidden), *(token for each in attributes(node) for token in tokens(each))]
        used = set(tokens(node)).union(*map(tokens, headings))
        sources = [node, *headings, *(each for name, each in self.constants if name in used)]
        table = tuple(value for source in sources for value in _values(source, hidden))
        written = "\n".join([*map(text, reversed(attributes(node))), text(node)])
        return Test(
            line_of(node), tuple(each for _, each in made), tuple(skips), _plain(steps), table, written, returns
        )

    def _assertions(self, function: Node, depth: int) -> Iterator[tuple[Node, Assertion]]:
        """Each assertion in a function, with its node. Those of a helper in the same file count where it is called."""
        stack = list(reversed(function.named_children))
        while stack:
            node = stack.pop()
            callee = re.match(r"(?:self\.|this\.)?(\w+)\(", text(node)[:80]) if node.type in _CALLS else None
            helper = self.helpers.get(callee[1]) if callee and depth < _HELPER_DEPTH else None
            inner = [each for _, each in self._assertions(helper, depth + 1)] if helper else []
            if inner and not _disarmed(node, function):
                yield from ((node, Assertion(each.tokens + _plain(tokens(node)))) for each in inner)
            elif not helper and node.type in _CALLS + _STATEMENTS and re.match(self.dialect.assertion, _code(node)):
                checked = _checked(node)
                if not _vacuous(checked) and not _disarmed(node, function):
                    yield node, Assertion(_plain(_with_quoted_keys(checked)))
            else:
                stack += reversed(node.named_children)


def _code(node: Node, without: frozenset[Node] = frozenset()) -> str:
    return "".join('""' if token.startswith('"') else token for token in tokens(node, without))


def _heading(group: Node) -> str:
    """The code of a call such as `describe.skip(...)`, up to its body."""
    return _code(group).partition("{")[0][:200]


def _plain(found: Tokens | list[str]) -> Tokens:
    return tuple(token for token in found if token not in ("(", ")", ",", "await"))


def _values(source: Node, hidden: frozenset[Node]) -> Iterator[str]:
    """The literals in a node that serve as test data.

    A call's arguments are left out, because they follow the called code's interface, which may change.
    """
    stack = [(source, True)]
    while stack:
        node, is_data = stack.pop()
        if node in hidden or "comment" in node.type:
            continue
        if "string" in node.type or not node.children:
            yield from filter(_LITERAL.fullmatch, tokens(node) if is_data else ())
            continue
        if node.type in _CALLS:
            is_data = bool(_TABLE.search(text(node, "function")))
        stack += [(child, is_data or bool(_FUNCTIONS.search(child.type))) for child in node.children]


def _title(node: Node) -> list[Node]:
    arguments = node.child_by_field_name("arguments")
    return arguments.named_children[:1] if arguments else []


def _checked(node: Node) -> Tokens:
    """The tokens that decide whether an assertion fails. For `if got != want { t.Errorf(...) }`, its condition."""
    if re.match(r"\w+\.(Error|Fatal|Fail)|raise|throw|panic", text(node)):
        guard = next((each for each in list(ancestors(node))[:4] if each.type.startswith("if_")), None)
        if guard and (condition := guard.child_by_field_name("condition")):
            start = guard.child_by_field_name("initializer")
            return (*(tokens(start) if start else ()), *("==" if each == "!=" else each for each in tokens(condition)))
        return ("fail",)
    return tokens(node.named_children[0]) if node.type == "assert_statement" else tokens(node)


def _vacuous(checked: Tokens) -> bool:
    """Whether an assertion cannot fail: it checks only constants, has `or True`, or compares a thing with itself."""
    code = "".join(checked)
    constant = all(_LITERAL.fullmatch(each) or _FRAME.fullmatch(each) for each in checked)
    always_fails = re.fullmatch(r"False|0|.*\(false\)", code)
    itself = re.fullmatch(r"(.+)(==|is)\1|expect\((.+)\)\.to\w+\(\3\)|[\w.!]*([eE]qual|_eq!)\((.+),\5\)", code[:400])
    way_out = re.search(r"(or|\|\|)(True|true|1)\)*$|^(True|1)or|\(true\|\|", code)
    return bool((constant and not always_fails) or way_out or (itself and len(checked) < 40))


def _disarmed(node: Node, function: Node) -> bool:
    """Whether an assertion is in a branch that never runs, or in a block that swallows its failure."""
    inner = node
    for outer in takewhile(lambda each: each != function, ancestors(node)):
        condition = outer.child_by_field_name("condition")
        if condition and inner != outer.child_by_field_name("alternative") and _NEVER.fullmatch(_code(condition)):
            return True
        if inner == outer.child_by_field_name("body"):
            handlers = [_code(each) for each in outer.children if each.type in ("except_clause", "catch_clause")]
            catches = (
                each
                for each in handlers
                if re.match(r"catch|except(:|[^:]*Assertion|\(?([^:]*,)?(Base)?Exception)", each)
            )
            if any(not re.search("raise|throw|fail|assert|expect|done", each) for each in catches):
                return True
            if outer.type == "with_statement" and re.search(
                r"(suppress|raises)\((Base|Assertion|Exception)", text(outer.children[1])
            ):
                return True
        inner = outer
    return False


def _own_returns(test: Node) -> Iterator[Node]:
    """The `return` statements that end the test itself. In a test such as `it(...)`, those of its callback."""
    depth = int(test.type in _CALLS)
    for node in walk(test):
        if node.type in ("return_statement", "return_expression"):
            around = takewhile(lambda each: each != test, ancestors(node))
            if sum(bool(_FUNCTIONS.search(each.type)) for each in around) == depth:
                yield node
