"""Files, scopes, and the functions, classes and calls that are written in them."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tree_sitter import Node

from gates.contracts.reading.values import External, Lazy, Native, SourceLocation, Value, force

if TYPE_CHECKING:
    from gates.contracts.reading.walker import Walker


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@dataclass(slots=True, eq=False)
class Unit:
    """One parsed file."""

    path: str
    source: bytes
    root: Node
    marks: list[int]  # the offsets at which something may be served or called
    walker: "Walker"

    def marked(self, node: Node) -> bool:
        """Whether the node contains a mark: text that may define a route or make a request."""
        index = bisect_left(self.marks, node.start_byte)
        return index < len(self.marks) and self.marks[index] < node.end_byte

    def location(self, node: Node) -> SourceLocation:
        return SourceLocation(self.path, node.start_point[0] + 1)


@dataclass(slots=True, eq=False)
class Scope:
    unit: Unit
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    eager: bool = False  # it holds a router or an address, so statements with no mark matter too
    owner: "Class | None" = None  # the class whose body or method this is
    function: Node | None = None
    returns: list[Value] = field(default_factory=list)

    def bind(self, name: str, value: Value) -> None:
        if name in self.names:
            self.names = self.names.copy()  # lazy values made earlier must still see the old binding
        self.names[name] = value

    def holder(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope

    def later(self, node: Node | None) -> Lazy:
        """The node's value, evaluated when first needed, but with the names and the call stack as they are now."""
        evaluator = self.unit.walker.evaluator
        names = self.names
        stack = evaluator.stack

        def evaluate() -> Value:
            scope = self if self.names is names else Scope(self.unit, self.parent, names, owner=self.owner)
            outer = evaluator.stack
            evaluator.stack = stack
            value = self.unit.walker.value(node, scope)
            evaluator.stack = outer
            return value

        return Lazy(evaluate)

    def value(self, node: Node | None) -> Value:
        return self.unit.walker.value(node, self)


@dataclass(slots=True, eq=False)
class Module:
    path: str  # its file; for a Python package with no __init__.py, the path that file would have
    scope: Scope | None = None
    stars: list[Value] = field(default_factory=list)  # the modules that it imports or re-exports with `*`


@dataclass(slots=True, eq=False)
class Function:
    node: Node
    scope: Scope
    owner: "Class | None" = None
    receiver: Value = None  # self, or this
    decorators: tuple[Node, ...] = ()

    def bound(self, receiver: Value) -> "Function":
        return Function(self.node, self.scope, self.owner, receiver, self.decorators)

    def decorated(self) -> list[External]:
        """Its decorators that come from libraries."""
        values = (self.scope.value(each) for each in self.decorators if not self.scope.unit.marked(each) or self.owner)
        return [value for value in values if type(value) is External]


@dataclass(slots=True, eq=False)
class Class:
    name: str
    node: Node
    scope: Scope
    bases: list[Value]
    body: Lazy = field(init=False)  # its members, by name
    instances: list["Instance"] = field(default_factory=list)

    def lineage(self, depth: int = 0) -> Iterator[Value]:
        """The class, then its ancestors. A library's class is included, but not that class's own ancestors."""
        yield self
        for base in map(force, self.bases if depth < 12 else ()):
            yield from base.lineage(depth + 1) if type(base) is Class else (base,)

    def find(self, name: str, inherited: bool = False) -> Value:
        """A member, or None."""
        for each in self.lineage():
            if type(each) is Class and not (inherited and each is self):
                members = each.body.force()
                if type(members) is dict and name in members:
                    return force(members[name])
        return None

    def libraries(self) -> list[str]:
        return [each.name for each in self.lineage() if type(each) is External]


@dataclass(slots=True, eq=False)
class Instance:
    of: Class
    attributes: dict[str, Value] = field(default_factory=dict)
    native: Native | None = None  # the framework object behind it, if its class extends a framework's


@dataclass(slots=True, eq=False)
class Declaration:
    """A TypeScript interface or type."""

    node: Node
    scope: Scope


@dataclass(slots=True, eq=False)
class Call:
    node: Node
    scope: Scope
    args: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)
    name: str = ""  # the last word of what is called

    @property
    def location(self) -> SourceLocation:
        """The location of the call's arguments, which in a chain of calls is on this call's own line."""
        arguments = self.node.child_by_field_name("arguments")
        return self.scope.unit.location(arguments or self.node)

    def arg(self, position: int | None, *names: str, default: Value = None) -> Value:
        if position is not None and position < len(self.args):
            return plain(self.args[position])
        for name in names:
            if name in self.keywords:
                return plain(self.keywords[name])
        return default

    def written(self, keyword: str) -> Node | None:
        arguments = self.node.child_by_field_name("arguments") if keyword in self.keywords else None
        for each in arguments.named_children if arguments else ():
            if each.type == "keyword_argument" and text(each.child(0)) == keyword:
                return each.child_by_field_name("value")
        return None

    def values(self, start: int = 0) -> list[Value]:
        return [plain(each) for each in self.args[start:]]

    def with_args(self, *args: Value) -> "Call":
        return Call(self.node, self.scope, list(args))


def plain(value: Value) -> Value:
    """The evaluated value. An instance of a subclass of a framework's class gives the framework's object."""
    value = force(value)
    return value.native if type(value) is Instance and value.native else value


@dataclass(slots=True)
class Parameter:
    name: str
    target: Node | None = None  # a pattern that takes the argument apart
    annotation: Node | None = None
    default: Node | None = None
    stars: int = 0  # 1 takes the remaining arguments, 2 the remaining keywords
    keyword_only: bool = False
    optional: bool = False
    is_attribute: bool = False  # TypeScript's `constructor(private x)`
