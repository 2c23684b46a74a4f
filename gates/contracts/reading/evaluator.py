"""Follows names, members and calls across the files of one tree."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tree_sitter import Node

from gates.contracts.reading import builtins
from gates.contracts.reading.imports import Imports
from gates.contracts.reading.javascript import JavaScriptWalker
from gates.contracts.reading.python import PythonWalker
from gates.contracts.reading.reach import mark_callers, name_of
from gates.contracts.reading.scopes import Call, Class, Function, Instance, Module, Scope, Unit
from gates.contracts.reading.values import (
    UNKNOWN,
    Builtin,
    Either,
    External,
    Native,
    SourceLocation,
    Text,
    Unknown,
    Value,
    either,
    entry,
    force,
    vague,
)
from gates.contracts.reading.walker import Walker
from gates.contracts.sources import Sources
from gates.contracts.surface import Unresolved

_MAX_WRAPPING = 3
_MAX_DEPTH = 10
_MAX_CALLS = 5000  # for one file's top level, or one function


@dataclass(frozen=True)
class Framework:
    """What one library's names mean."""

    language: str
    marks: str = ""  # a regex that finds code which may use the library
    calls: dict[str, Callable[[Call], Value]] = field(default_factory=dict)  # by dotted name
    objects: dict[str, Callable[[], Value]] = field(default_factory=dict)  # the library's singletons, by dotted name
    # Library names that stand for one of the project's modules, such as `django.conf.settings`.
    modules: dict[str, Callable[["Evaluator"], Value]] = field(default_factory=dict)
    types: dict[str, Callable[[], Value]] = field(default_factory=dict)  # the value of a parameter, by its type
    claim: Callable[[Call], bool] | None = None  # sees every call first, and returns True if it has handled it
    stray: Callable[[Call, Value], None] | None = None  # sees a call on a receiver that is not known
    finish: Callable[["Evaluator"], None] | None = None


class Evaluator:
    def __init__(self, sources: Sources, frameworks: Sequence[Framework]) -> None:
        self.sources = sources
        self.frameworks = frameworks
        self.walkers = {"python": PythonWalker(self), "javascript": JavaScriptWalker(self)}
        self.imports = Imports(sources)
        self.modules: dict[str, Module] = {}
        self.found: list[Any] = []  # the routers and requests that frameworks have seen
        self.unresolved: list[Unresolved] = []
        self.memo: dict[Any, Any] = {}
        self.stack: tuple[tuple[Call, Function], ...] = ()
        self.doubt = 0  # how many branches that may not be taken lie around the current statement
        self.path_given = False  # the function being visited has sent a path that its caller chooses
        self.wrappers: set[str] = set()  # the names of such functions
        self._calls = 0
        self._made: dict[Node, Value] = {}
        self._waiting: deque[Function] = deque()
        self._methods: deque[Function] = deque()
        self.visited: set[int] = set()  # functions that have been walked with no caller
        self.entered: set[int] = set()  # functions that have been walked from a call

    def walker_of(self, path: str) -> Walker:
        return self.walkers["python" if path.endswith(".py") else "javascript"]

    def survey(self, paths: list[str]) -> None:
        """Walk each file's top level, then each marked function as if anybody might call it."""
        for path in paths:
            self._guarded(SourceLocation(path, 1), partial(self.module, path))
        for _ in range(_MAX_WRAPPING):
            for language, names in self._visit_waiting().items():
                self.wrappers |= names
                for node, scope in mark_callers(self, names, language):
                    self._guarded(scope.unit.location(node), partial(scope.unit.walker.statement, node, scope))
        self._visit_waiting()
        for framework in self.frameworks:
            if framework.finish:
                framework.finish(self)

    def _visit_waiting(self) -> dict[str, set[str]]:
        """Walk the queued functions. Returns the names of newly found wrappers, by language.

        A wrapper is a function that sends a request to a path which its caller supplies.
        """
        wrappers: dict[str, set[str]] = {}
        while queue := self._waiting or self._methods:  # methods last, when their instances are known
            function = queue.popleft()
            if function.node.id not in self.visited:
                self.visited.add(function.node.id)
                unit = function.scope.unit
                self.path_given = False
                self._guarded(unit.location(function.node), partial(unit.walker.visit, function))
                if self.path_given and (name := name_of(function.node)) and name not in self.wrappers:
                    wrappers.setdefault(unit.walker.language, set()).add(name)
        return wrappers

    def _guarded(self, location: SourceLocation, walk: Callable[[], object]) -> None:
        self.stack = ()
        self.doubt = 0
        self._calls = 0
        try:
            walk()
        except RecursionError:
            self._calls = _MAX_CALLS + 1
        if self._calls > _MAX_CALLS:
            self.unresolved.append(Unresolved("code", *location, "it is nested or branches too deeply to follow"))

    def expect(self, function: Function) -> None:
        """Queue a function to be walked with no caller, if it may define a route or make a request."""
        if not self.stack and function.scope.unit.marked(function.node):
            (self._methods if function.owner else self._waiting).append(function)

    def module(self, path: str) -> Module:
        if not (module := self.modules.get(path)):
            module = self.modules[path] = Module(path)
            if parsed := self.sources.parse(path):
                walker = self.walker_of(path)
                module.scope = Scope(Unit(path, *parsed, walker.marks(parsed[0]), walker))
                outer = (self.stack, self.doubt, self._calls)
                self.stack = ()
                self.doubt = 0
                self._calls = 0
                walker.load(module.scope)
                self.stack, self.doubt, self._calls = outer
        return module

    def member(self, value: Value, name: str, scope: Scope) -> Value:
        kind = type(value)
        if name[:1] == "$" and name in scope.unit.walker.libraries and vague(value):  # as Vue injects a client
            return scope.unit.walker.external(name, scope)
        if kind is Unknown:
            return Unknown(name, value.given, value.setting)
        if kind is External:
            return Unknown(name) if value.call else scope.unit.walker.external(f"{value.name}.{name}", scope)
        if kind is Module:
            return scope.unit.walker.exported(value, name, scope)
        if kind is Instance or kind is Class:
            return self._attribute(value, name, scope)
        if isinstance(value, Native):
            return value.member(name)
        if kind is Either:
            known = [option for option in value.options if not vague(option)]
            options = known if len(known) == 1 else value.options
            return either(value.condition, [self.member(option, name, scope) for option in options])
        if kind is dict and (name in value or not builtins.has_method(value, name)):
            found = entry(value, name)
            return found.bound(value) if type(found) is Function else found
        if kind is Function and name == "bind":
            return Builtin(lambda call: value.bound(call.arg(0)))
        if kind is str and name == "value":  # of an enumeration's member
            return value
        return builtins.method(value, name) if kind in (str, Text, list, dict) else Unknown(name)

    def _attribute(self, value: Instance | Class, name: str, scope: Scope) -> Value:
        if isinstance(value, Instance) and name in value.attributes:
            return force(value.attributes[name])
        found = (value.of if isinstance(value, Instance) else value).find(name)
        if type(found) is Function:
            method = found.bound(value)
            return self.call(method, Call(found.node, scope, [])) if scope.unit.walker.is_getter(found) else method
        if found is None and isinstance(value, Instance) and value.native:
            return value.native.member(name)
        if found is None and isinstance(value, Class) and name == "as_view":  # Django's and Flask's
            return Builtin(lambda call: Instance(value, {**call.keywords, "actions": call.arg(0, "actions")}))
        if type(found) is External and found.call and found.name.lower().endswith(".field"):
            found = found.call.arg(0, "default")
        return Unknown(name) if found is None else found

    def call(self, callee: Value, call: Call) -> Value:
        kind = type(callee)
        walker = call.scope.unit.walker
        if kind is Builtin:
            return callee.run(call)
        if kind is Function:
            return self._enter(callee, call)
        if kind is Class:
            instance = callee.scope.unit.walker.construct(callee, call)
            for ancestor in callee.lineage():
                if type(ancestor) is Class:
                    ancestor.instances.append(instance)
            return instance
        if kind is Either:
            return either(callee.condition, [self.call(option, call) for option in callee.options])
        if kind is Instance and callee.native:
            return callee.native.invoke("", call)
        if isinstance(callee, Native):
            return callee.invoke("", call)
        if kind is External and not callee.call and (handler := walker.handler(callee.name)):
            return handler(call)
        walker.hand_over(call)
        if kind is External:
            return callee if callee.call else External(callee.name, call)
        return Unknown(call.name, kind is Unknown and callee.given, kind is Unknown and callee.setting)

    def _enter(self, function: Function, call: Call) -> Value:
        """Walk a call of one of the project's functions, and return its value.

        An instance returned by a top-level function with no arguments, such as `useApi()`, is made once and reused.
        """
        plain = not (call.args or call.keywords or function.owner or function.scope.parent)
        if plain and function.node in self._made:
            return self._made[function.node]
        self._calls += 1
        circles = any(function.node == each.node for _, each in self.stack)
        if circles or len(self.stack) >= _MAX_DEPTH or self._calls > _MAX_CALLS:
            return UNKNOWN
        call.args = [force(each) for each in call.args]
        found = len(self.found)
        self.entered.add(function.node.id)
        self.stack = (*self.stack, (call, function))
        result = function.scope.unit.walker.enter(function, call)
        self.stack = self.stack[:-1]
        if plain and type(force(result)) is Instance and len(self.found) == found:
            self._made[function.node] = result
        return result

    def trail(self, call: Call) -> tuple[SourceLocation, ...]:
        """The calls that led to this one, outermost first."""
        return (*(outer.location for outer, _ in self.stack), call.location)
