"""What walking Python and JavaScript have in common: statements, branches, and entering functions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, ClassVar

import re2
from tree_sitter import Node

from gates.contracts.reading import builtins
from gates.contracts.reading.conditions import truth
from gates.contracts.reading.reach import may_send, subclasses_of
from gates.contracts.reading.scopes import Call, Class, Function, Instance, Module, Parameter, Scope, plain, text
from gates.contracts.reading.values import (
    SPREAD,
    UNKNOWN,
    Either,
    External,
    Lazy,
    Native,
    Text,
    Unknown,
    Value,
    each,
    either,
    force,
    join,
    vague,
)

if TYPE_CHECKING:
    from gates.contracts.reading.evaluator import Evaluator

Step = Callable[[], bool | None]
"""Walks statements, and says whether they end the function."""

_GROWS = re.compile(rb"[\w.]+\.(?:push|append|extend|insert|unshift|update)\(|super\b")
_CONFIGURED = re.compile(r"base|host|origin|root|prefix|version|api", re.I)
_MAX_TURNS = 500


class Walker(ABC):
    """Evaluates one language's syntax trees, as far as is needed to find routes and requests.

    A regex marks the places that may define a route or make a request. Only marked statements are walked, and other
    assignments are put off until their value is needed.
    """

    language: ClassVar[str]
    common_marks: ClassVar[str]
    receiver: ClassVar[str]
    constructor: ClassVar[str]

    def __init__(self, evaluator: "Evaluator") -> None:
        self.evaluator = evaluator
        own = [framework for framework in evaluator.frameworks if framework.language == self.language]
        self.pattern = "|".join([self.common_marks, *(framework.marks for framework in own if framework.marks)])
        self._calls = builtins.CALLS[self.language] | {name: run for each in own for name, run in each.calls.items()}
        self._objects = {name: make for each in own for name, make in each.objects.items()}
        self._modules = {name: cache(find) for each in own for name, find in each.modules.items()}
        self._types = {name: make for each in own for name, make in each.types.items()}
        self._claims = [framework.claim for framework in own if framework.claim]
        self._strays = [framework.stray for framework in own if framework.stray]
        self.libraries = {name.partition(".")[0] for each in own for name in (*each.calls, *each.objects)}
        self._parameters = cache(self.parameters)
        self.expressions: dict[str, Callable[[Node, Scope], Value]] = {}
        self.statements: dict[str, Callable[[Node, Scope], bool | None]] = {}

    @cached_property
    def _marks(self) -> "re2._Regexp":
        return re2.compile(self.pattern.encode())

    def has_marks(self, source: bytes) -> bool:
        return bool(self._marks.search(source))

    def marks(self, source: bytes) -> list[int]:
        return [match.end() - 1 for match in self._marks.finditer(source)]

    @abstractmethod
    def load(self, scope: Scope) -> None: ...
    @abstractmethod
    def exported(self, module: Module, name: str, scope: Scope) -> Value: ...
    @abstractmethod
    def parameters(self, function: Node) -> list[Parameter]: ...
    @abstractmethod
    def assign(self, target: Node | None, value: Value, scope: Scope) -> None: ...
    @abstractmethod
    def is_getter(self, function: Function) -> bool: ...
    @abstractmethod
    def takes_receiver(self, function: Function) -> bool: ...

    def fields(self, of: Class) -> list[str]:
        """The fields that a class with no constructor takes as positional arguments."""
        return []

    def value(self, node: Node | None, scope: Scope) -> Value:
        evaluate = node and self.expressions.get(node.type)
        if node and evaluate:
            return force(evaluate(node, scope))
        self.skim(node, scope)
        return UNKNOWN

    def skim(self, node: Node | None, scope: Scope) -> None:
        """Look for marked calls inside something whose own value is of no use."""
        for child in node.named_children if node and scope.unit.marked(node) else ():
            if scope.unit.marked(child):
                self.statement(child, scope)

    def soon(self, node: Node | None, scope: Scope) -> Value:
        """The node's value: computed now if it may matter to a route or request, and lazily otherwise."""
        return self.value(node, scope) if node and (scope.eager or scope.unit.marked(node)) else scope.later(node)

    def statement(self, node: Node | None, scope: Scope) -> bool | None:
        if not node:
            return False
        if walk := self.statements.get(node.type):
            return walk(node, scope)
        if scope.eager or scope.unit.marked(node) or _GROWS.match(scope.unit.source, node.start_byte):
            self.value(node, scope)
        return False

    def block(self, node: Node, scope: Scope) -> bool:
        return any(self.statement(child, scope) for child in node.named_children)

    def leave(self, node: Node, scope: Scope) -> bool:
        scope.returns.append(self.soon(node.named_child(0), scope) if node.named_child_count else None)
        return True

    def choose(self, condition: Node | None, scope: Scope, yes: Step, no: Step) -> bool:
        self.skim(condition, scope) if condition and condition.type != "call" else self.statement(condition, scope)
        known = truth(condition, scope)
        return self.branch(text(condition), scope, [yes, no]) if known is None else bool((yes if known else no)())

    def branch(self, condition: str, scope: Scope, steps: Sequence[Step]) -> bool:
        """Walk every branch, and return whether they all end the function.

        A name that the branches give different values becomes an Either.
        """
        before = scope.names
        outcomes = []
        self.evaluator.doubt += 1
        for step in steps:
            scope.names = before.copy()
            if not step():
                outcomes.append(scope.names)
        self.evaluator.doubt -= 1
        scope.names = outcomes[0].copy() if outcomes else before
        for name in {name for names in outcomes[1:] for name in names if names[name] is not outcomes[0].get(name)}:
            values = [names[name] for names in outcomes if name in names]
            scope.names[name] = Lazy(lambda values=values: either(condition, map(force, values)))  # type: ignore[misc]
        return not outcomes

    def conditional(self, condition: Node | None, yes: Node | None, no: Node | None, scope: Scope) -> Value:
        if (known := truth(condition, scope)) is not None:
            return self.value(yes if known else no, scope)
        return either(text(condition).strip("()"), [self.value(yes, scope), self.value(no, scope)])

    def loop(self, target: Node | None, over: Value, scope: Scope, body: Step) -> None:
        def turn(item: Value) -> None:
            self.assign(target, item, scope)
            body()

        if type(over) in (list, dict) and 0 < len(over) <= _MAX_TURNS:
            for item in list(over):
                turn(force(item))
        else:
            self.branch("loop", scope, [lambda: turn(UNKNOWN), lambda: False])

    def name(self, node: Node, scope: Scope) -> Value:
        name = text(node)
        if not (holder := scope.holder(name)):
            return self.unbound(name, scope)
        value = force(holder.names[name])
        return Unknown(name) if type(value) is Unknown and not (value.given or value.setting) else value

    def unbound(self, name: str, scope: Scope) -> Value:
        while scope.parent:
            scope = scope.parent
        for module in map(force, self.evaluator.modules[scope.unit.path].stars):
            if type(module) is Module and not vague(found := self.exported(module, name, scope)):
                return found
        return self.external(name, scope)

    def external(self, name: str, scope: Scope) -> Value:
        if name in self._modules:
            return self._modules[name](self.evaluator)
        if name in self._objects:
            key = self._objects[name], self.evaluator.imports.package_of(scope.unit.path)
            return self.evaluator.memo.get(key) or self.evaluator.memo.setdefault(key, self._objects[name]())
        return Unknown(name, setting=True) if name in builtins.ENVIRONMENTS else External(name)

    def handler(self, name: str) -> Callable[[Call], Value] | None:
        return self._calls.get(name)

    def piece(self, node: Node | None, scope: Scope) -> Value:
        """The node's value as part of a string.

        A number such as an id, or an attribute that defaults to "", becomes a placeholder rather than a constant.
        """
        value = self.value(node, scope)
        name = text(node).rpartition(".")[2]

        def written(value: Value) -> Value:
            if type(value) is int and (name.isupper() or _CONFIGURED.search(name) or "port" in name.lower()):
                return str(value)
            unset = value == "" and node and node.child_count and name.isidentifier() and not _CONFIGURED.search(name)
            if type(value) in (str, Text, Unknown) and not (unset and not name.isupper()):
                return value
            return Unknown(name if name.isidentifier() else "")

        return each(value, written)

    def add(self, left: Node | None, right: Node | None, scope: Scope) -> Value:
        first = self.value(left, scope)
        if type(first) is list or (type(first) is Either and type(first.options[0]) is list):
            second = self.value(right, scope)
            return each(first, lambda one: [*one, second] if type(one) is list and vague(second) else _sum(one, second))
        second = self.piece(right, scope)
        return join(first if type(first) in (str, Text, Either, Unknown) else _named(left), second)

    def augment(self, node: Node, scope: Scope) -> None:
        before = Scope(scope.unit, scope.parent, scope.names.copy(), owner=scope.owner)
        left = node.child_by_field_name("left")
        right = node.child_by_field_name("right")
        total = Lazy(lambda: self.add(left, right, before) if node.children[1].type == "+=" else UNKNOWN)
        self.assign(left, total.force() if scope.unit.marked(node) else total, scope)

    def item(self, container: Value, key: Value, scope: Scope) -> Value:
        if type(key) is str:
            return self.evaluator.member(container, key, scope)
        if type(container) is list and type(key) is int and -len(container) <= key < len(container):
            return force(container[key])
        if type(container) is dict and len(container) <= 20:
            return either(f"key {id(container)}", map(force, container.values()))
        return container if type(container) in (Class, External) else UNKNOWN  # a generic type is that type

    def set_member(self, holder: Value, name: str, value: Value) -> None:
        members = holder.attributes if type(holder) is Instance else holder
        members = holder.body.force() if type(holder) is Class else members
        if type(members) is dict:
            old = members.get(name)
            members[name] = value if old is None else Lazy(lambda: old if vague(force(value)) else value)
        if isinstance(native := plain(holder), Native):
            native.assign(name, force(value))

    def bind(self, name: str, value: Value, scope: Scope) -> None:
        scope.bind(name, value)
        self.notice(value, scope)

    def notice(self, value: Value, scope: Scope) -> None:
        scope.eager = scope.eager or (type(value) is not Lazy and hasattr(plain(value), "entries"))

    def invoke(self, call: Call, receiver: Node | None, callee: Node | None) -> Value:
        """Evaluate a call: of the method `call.name` if there is a `receiver`, and otherwise of `callee`."""
        scope = call.scope
        if any(claim(call) for claim in self._claims):
            return UNKNOWN
        target = self.value(receiver or callee, scope)
        function = self.evaluator.member(target, call.name, scope) if receiver else target
        if type(function) is Unknown:
            for stray in self._strays:
                stray(call, target if receiver else None)
        return self.evaluator.call(function, call)

    def hand_over(self, call: Call) -> None:
        """Handle a call into code that cannot be followed, which may run a callback or mount a router it is given."""
        for value in (*call.args, *call.keywords.values()):
            if type(value) is Function and not value.owner and value.scope.unit.marked(value.node):
                if value.scope is call.scope and value.scope.parent:  # a closure may use its outer arguments
                    if not self.evaluator.stack:
                        self.evaluator.visited.add(value.node.id)
                    self.evaluator.doubt += 1
                    self.enter(value, None)
                    self.evaluator.doubt -= 1
            elif isinstance(value, Native):
                value.assign("handed_over", True)

    def visit(self, function: Function) -> None:
        """Walk a function with no caller. A method is walked for a few instances of each class that has it."""
        if not (owner := function.owner):
            self.enter(function, None)
            return
        by_class: dict[Class, list[Instance]] = {}
        for instance in owner.instances or [self.construct(heir, None) for heir in subclasses_of(owner) or [owner]]:
            by_class.setdefault(instance.of, []).append(instance)
        for of, instances in by_class.items():
            own = of.find(text(function.node.child_by_field_name("name")))
            if of is owner or type(own) is not Function or own.node == function.node:
                for instance in instances[:3]:
                    self.enter(function.bound(instance), None)

    def construct(self, of: Class, call: Call | None) -> Instance:
        instance = Instance(of)
        constructor = of.find(self.constructor)
        if type(constructor) is not Function:
            instance.attributes |= dict(zip(self.fields(of), call.args, strict=False)) | call.keywords if call else {}
            self.initialise_library(instance, of, call)
        elif call:
            self.evaluator.call(constructor.bound(instance), call)
        else:
            self.enter(constructor.bound(instance), None)
        return instance

    def initialise_library(self, instance: Instance, of: Class, call: Call | None) -> None:
        for name in of.libraries():
            if call and (handler := self.handler(name)) and isinstance(native := handler(call), Native):
                instance.native = native

    def inherited(self, name: str, call: Call) -> Value:
        """Call a method of the parent class."""
        owner = call.scope.owner
        holder = call.scope.holder(self.receiver)
        if not owner or not holder:
            return UNKNOWN
        receiver = force(holder.names[self.receiver])
        if type(method := owner.find(name, inherited=True)) is Function:
            return self.evaluator.call(method.bound(receiver), call)
        if type(receiver) is Instance and name == self.constructor:
            self.initialise_library(receiver, owner, call)
        elif type(receiver) is Instance and receiver.native:
            return receiver.native.invoke(name, call)
        return UNKNOWN

    def enter(self, function: Function, call: Call | None) -> Value:
        """Walk a function's body, and return its result. With no call, its arguments are guessed or Unknown."""
        scope = Scope(function.scope.unit, function.scope, owner=function.owner or function.scope.owner)
        scope.function = function.node
        parameters = self._parameters(function.node)
        if function.receiver is not None and (function.owner or function.node.type != "arrow_function"):
            scope.names[self.receiver] = function.receiver
            if parameters and self.takes_receiver(function):
                scope.names[parameters[0].name] = function.receiver
                parameters = parameters[1:]
        values = self._given(parameters, call, scope) if call else self._supposed(parameters, function)
        for parameter, value in zip(parameters, values, strict=True):
            self.assign(parameter.target, value, scope) if parameter.target else scope.bind(parameter.name, value)
            if parameter.is_attribute:
                self.set_member(function.receiver, parameter.name, value)
        scope.eager = bool(call and may_send(call))
        body = function.node.child_by_field_name("body")
        if body and not body.type.endswith("block"):
            return self.soon(body, scope)
        self.statement(body, scope)
        returns = scope.returns
        return Lazy(lambda: either(f"return {id(scope)}", map(force, returns)) if returns else UNKNOWN)

    def _given(self, parameters: list[Parameter], call: Call, scope: Scope) -> Iterable[Value]:
        args = list(call.args)
        keywords = dict(call.keywords)
        for parameter in parameters:
            if parameter.stars:
                yield args if parameter.stars == 1 else keywords
                args = []
            elif args and not parameter.keyword_only and (args[0] is not None or not parameter.default):
                yield args.pop(0)
            elif parameter.name in keywords:
                yield keywords.pop(parameter.name)
            else:
                args = args[1:]
                yield scope.later(parameter.default) if parameter.default else keywords.get(SPREAD)

    def of_type(self, node: Node | None, scope: Scope) -> Value:
        """A client or router, where an annotation says that it is one."""
        annotation = scope.value(node)
        if type(annotation) is External and annotation.name in self._types:
            return self._types[annotation.name]()
        if type(annotation) is Class and annotation.scope.unit.marked(annotation.node):
            return next(iter(annotation.instances), None) or self.construct(annotation, None)
        return None

    def _supposed(self, parameters: list[Parameter], function: Function) -> Iterable[Value]:
        def suppose(parameter: Parameter) -> Value:
            default = function.scope.value(parameter.default)
            if isinstance(default, Native | Instance) or (type(default) is str and trusted(parameter)):
                return default
            return self.of_type(parameter.annotation, function.scope) or Unknown(parameter.name, given=True)

        def trusted(parameter: Parameter) -> bool:
            return bool(_CONFIGURED.search(parameter.name)) and function.node.id not in self.evaluator.entered

        return [Lazy(lambda each=each: suppose(each)) for each in parameters]  # type: ignore[misc]


def _sum(first: Value, second: Value) -> Value:
    return [*first, *(second if type(second) is list else [second])] if type(first) is list else UNKNOWN


def _named(node: Node | None) -> Unknown:
    name = text(node).rpartition(".")[2]
    return Unknown(name if name.isidentifier() else "")
