"""What an expression can stand for, beside plain strings, numbers, lists and dicts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

    from gates.contracts.reading.scopes import Call, Scope

Value = Any

SPREAD = "..."
"""In a dict, the key that stands for entries which are not known."""


class SourceLocation(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Unknown:
    name: str = ""
    given: bool = False  # it comes from a parameter, so a caller may know it
    setting: bool = False  # it comes from the environment


UNKNOWN = Unknown()


@dataclass(frozen=True, slots=True)
class Text:
    """A string of which some parts are Unknown, or an Either."""

    parts: tuple[Value, ...]


@dataclass(slots=True)
class Either:
    """A value with one option for each branch of a condition. Values with the same condition take the same branch."""

    condition: str
    options: tuple[Value, ...]


@dataclass(slots=True, eq=False)
class External:
    """A library's object, known only by its dotted name. If `call` is set, the result of calling that object."""

    name: str
    call: "Call | None" = None
    written: "tuple[Node, Scope] | None" = None  # where it was given type arguments


class Lazy:
    """A value that is computed when first needed. Most values in a repository never are."""

    __slots__ = ("_compute", "known")

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute: Callable[[], Value] | None = compute
        self.known: Value = UNKNOWN  # also the answer to a definition that leads back to itself

    def force(self) -> Value:
        if compute := self._compute:
            self._compute = None
            self.known = force(compute())
        return self.known


class Native:
    """An object of a framework, such as a router or an HTTP client."""

    def member(self, name: str) -> Value:
        return Builtin(lambda call: self.invoke(name, call))

    def invoke(self, name: str, call: "Call") -> Value:
        """Call a method; with no name, the object itself."""
        return UNKNOWN

    def assign(self, name: str, value: Value) -> None:
        """Set an attribute. By default this does nothing, as most attributes say nothing about an interface."""


@dataclass(slots=True, eq=False)
class Builtin:
    run: Callable[["Call"], Value]


def force(value: Value) -> Value:
    return value.force() if type(value) is Lazy else value


def vague(value: Value) -> bool:
    """Whether nothing useful is known about the value."""
    return value is None or type(value) in (Unknown, External)


def either(condition: str, options: Iterable[Value]) -> Value:
    found = tuple(options)
    if not found:
        return UNKNOWN
    if all(type(option) is Unknown for option in found) or all(_same(option, found[0]) for option in found):
        return found[0]
    return Either(condition, found)


def _same(one: Value, other: Value) -> bool:
    return one is other or (type(one) in (str, Text) and one == other)


def each(value: Value, change: Callable[[Value], Value]) -> Value:
    if type(value) is Either:
        return either(value.condition, [each(option, change) for option in value.options])
    return change(value)


def options_of(value: Value) -> list[Value]:
    return [inner for option in value.options for inner in options_of(option)] if type(value) is Either else [value]


def fallback(first: Value, second: Callable[[], Value]) -> Value:
    """The value of `first or second()`.

    If `first` is unknown, as a setting is, the default is used, unless that is empty or unknown too.
    """
    if first is None or first == "" or first is False:
        return second()
    if vague(first):
        default = second()
        return first if vague(default) or default == "" or default == {} or _overridable(first, default) else default
    return first


def _overridable(first: Value, default: Value) -> bool:
    return type(first) is Unknown and first.given and type(default) is str and "/" not in default


def join(*pieces: Value) -> Value:
    parts: list[Value] = []
    for piece in pieces:
        for part in piece.parts if type(piece) is Text else (piece,):
            if type(part) is str:
                if parts and type(parts[-1]) is str:
                    parts[-1] += part
                elif part:
                    parts.append(part)
            else:
                parts.append(part if type(part) in (Unknown, Either) else UNKNOWN)
    if len(parts) > 60 or any(type(part) is str and len(part) > 4000 for part in parts):
        return UNKNOWN  # no address is that long, and doubling a string in a loop must not fill the memory
    return Text(tuple(parts)) if len(parts) > 1 else parts[0] if parts else ""


def entry(mapping: Value, *keys: str, default: Value = None) -> Value:
    """The value under the first of the keys that a dict has."""
    if type(mapping) is not dict:
        return default if mapping is None else Unknown(keys[0], type(mapping) is Unknown and mapping.given)
    for key in keys:
        if key in mapping:
            return force(mapping[key])
    return entry(mapping[SPREAD], *keys) if SPREAD in mapping else default


def spread_into(mapping: dict[str, Value], source: Value) -> None:
    if type(source) is dict:
        mapping.update(source)
    elif type(source) is Either and all(type(one) is dict or not one for one in source.options):
        for key in {key for option in source.options for key in option or ()}:
            before = force(mapping.get(key))
            mapping[key] = either(source.condition, [entry(one or {}, key, default=before) for one in source.options])
    elif source is not None:
        mapping[SPREAD] = source if type(source) is Unknown else UNKNOWN


def items_of(value: Value) -> list[Value]:
    """A list's items, with nested lists opened. Anything else is one item."""
    if type(value) is list:
        return [inner for item in value for inner in items_of(force(item))]
    return [value]
