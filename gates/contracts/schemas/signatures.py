"""Python and TypeScript signatures: reading one from a contract or from code, and comparing two."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from gates.contracts.reading.parameters import declared_fields, python_parameters, script_parameters
from gates.contracts.reading.scopes import Class, Declaration, Function, Parameter, text
from gates.contracts.reading.values import Value
from gates.languages.registry import parse

Difference = tuple[str, str]
"""A kind of violation, and what it is."""

_CALLABLE = ("function", "method", "arrow_function", "generator_function")
_SCRIPT = re.compile(
    r"(export|declare|function|async\s+function|interface|type\s|const|let|enum|abstract)|class[^:]*\{"
)


@dataclass
class Signature:
    name: str
    kind: str  # function, type or value
    python: bool
    is_async: bool = False
    parameters: list[Parameter] = field(default_factory=list)
    returns: str = ""  # the return type; for an alias of a non-object type, that type
    fields: dict[str, tuple[str, bool]] = field(default_factory=dict)  # each type, and whether it is required
    methods: dict[str, "Signature"] = field(default_factory=dict)
    complete: bool = True  # it inherits nothing that cannot be seen


def stated(written: str) -> Signature:
    """Parse a signature as a contract writes it. Raises ValueError if it is not one Python or TypeScript signature."""
    source = written.strip()
    if _SCRIPT.match(source):
        source = re.sub(r"^(export\s+)?(default\s+)?(declare\s+)?", "", source)
        name = "x.ts"
        forms = [source, f"{source} {{}}", f"{source} => {{}}"]
    else:
        source = f"def {source}" if re.match(r"\w+\(", source) else source
        bodies = re.sub(r"(?m)^(\s*(async )?def .*(\)|->[^:\n]*)):?[ \t]*$", r"\1: ...", source)
        name = "x.py"
        forms = [bodies, f"{source.rstrip(':')}: ...", f"function {source.removeprefix('def ')}"]
    for index, form in enumerate(forms):
        python = name == "x.py" and index < 2
        root = parse(name if python else "x.ts", form.encode())
        parts = [each for each in root.named_children if not each.is_extra] if root else []
        if root and not root.has_error and len(parts) == 1 and (found := _of_statement(parts[0], python)):
            return found
    example = "`def total(cents: int) -> int`, `function total(cents: number): number` or `class Order: id: str`"
    raise ValueError(f"{written[:80]!r} is not one Python or TypeScript signature, such as {example}")


def _of_statement(node: Node, python: bool) -> Signature | None:
    while node.type in ("decorated_definition", "expression_statement", "lexical_declaration"):
        node = node.named_children[-1]
    name = text(node.child_by_field_name("name") or node.child_by_field_name("left") or node)
    if node.type == "variable_declarator":
        declared = node.child_by_field_name("type")
        node = node.child_by_field_name("value") or (declared and declared.named_child(0)) or node
    return _of_node(name, node, python) if name.replace("$", "_").isidentifier() else None


def written(name: str, value: Value) -> Signature:
    """The signature of a function, class or type in the code, including what it inherits."""
    if type(value) not in (Function, Class, Declaration):
        return Signature(name, "value", False)
    python = value.scope.unit.path.endswith(".py")
    found = _of_node(name, value.node, python)
    for base in _ancestors(value):
        if type(base) in (Class, Declaration):
            inherited = _of_node(name, base.node, python)
            found.fields = inherited.fields | found.fields
            found.methods = inherited.methods | found.methods
        elif not re.search(r"Model$|Settings$|TypedDict|NamedTuple|Protocol|Generic|ABC", getattr(base, "name", "")):
            found.complete = False
    return found


def _ancestors(value: Value, depth: int = 0) -> Iterator[Value]:
    if type(value) is Class:
        yield from list(value.lineage())[1:]
    elif type(value) is Declaration and depth < 6:
        for clause in (each for each in value.node.named_children if each.type == "extends_type_clause"):
            for base in map(value.scope.value, clause.named_children):
                yield from (base, *_ancestors(base, depth + 1))


def _of_node(name: str, node: Node, python: bool) -> Signature:
    if node.type.startswith((*_CALLABLE, "lambda", "abstract_method")):
        returns = text(node.child_by_field_name("return_type")).lstrip(": ")
        is_async = any(each.type == "async" for each in node.children) or returns.startswith("Promise<")
        parameters = (python_parameters if python else script_parameters)(node)
        return Signature(name, "function", python, is_async, parameters, re.sub(r"^Promise<(.*)>$", r"\1", returns))
    body = node.child_by_field_name("body") or node.child_by_field_name("value")
    if not body or not node.type.startswith(("class", "abstract", "interface", "type_alias")):
        return Signature(name, "value", python)
    found = Signature(name, "type", python)
    if node.type.startswith("type_alias") and body.type != "object_type":
        found.returns = text(body)
        found.complete = False
        return found
    for member in body.named_children:
        member = member.child_by_field_name("definition") or member
        own = text(member.child_by_field_name("name") or member.child_by_field_name("property")).strip("'\"")
        if member.type.startswith((*_CALLABLE, "abstract_method")):
            found.methods[own] = _of_node(own, member, python)
        elif own and not python:
            required = not any(each.type in ("?", "=") for each in member.children)
            found.fields[own] = text(member.child_by_field_name("type")).lstrip(": "), required
    for own, annotation, default in declared_fields(node) if python else ():
        unset = re.match(r"(\w+\.)?[Ff]ield\((\s*\.\.\.|(?!.*\bdefault)\s*(\w+=|\)))", " ".join(text(default).split()))
        found.fields[own] = text(annotation), not default or bool(unset)
    return found


def _canonical(annotation: str) -> list[str]:
    plain = re.sub(r"\s|\b\w+\.|;", "", annotation)
    plain = plain.replace("'", '"') if "Literal" in plain or "|" in plain else re.sub("['\"]", "", plain)
    plain = re.sub(r"\b(List|Dict|Set|Tuple|Type)\b", lambda word: word[0].lower(), plain)
    plain = re.sub(r"Array<([\w\[\]]+)>", r"\1[]", re.sub(r"^Annotated\[([^,]*),.*\]$", r"\1", plain))
    plain = re.sub(r"^Optional\[(.*)\]$", r"\1|None", plain)
    plain = re.sub(r"^Union\[([^\[]*)\]$", lambda union: union[1].replace(",", "|"), plain)
    return sorted(filter(None, re.split(r"\|(?![^\[<{]*[\]>}])", plain)))


def _covers(wide: str, narrow: str) -> bool:
    """Whether the annotation `wide` allows every type that `narrow` does.

    A missing annotation matches anything, and `dict` matches `dict[str, int]`.
    """
    outer = _canonical(wide)
    inner = _canonical(narrow)
    if not outer or {"Any", "any", "unknown"} & {*outer, *inner}:
        return True
    return all(any(a == b or a.partition("[")[0] == b or a == b.partition("[")[0] for a in outer) for b in inner)


def differences(promised: Signature, actual: Signature) -> Iterator[Difference]:
    """What breaks code that was written for `promised`."""
    if "value" in (promised.kind, actual.kind):
        return
    if promised.kind != actual.kind:
        yield "differs", f"it is a {actual.kind}, not a {promised.kind}"
        return
    if actual.is_async and not promised.is_async:
        yield "sync_to_async", "it is async, not sync"
    elif promised.is_async and not actual.is_async and (actual.python or actual.returns):
        yield "differs", "it is sync, not async"
    if not _covers(promised.returns, actual.returns):
        yield "differs", f"it gives {actual.returns}, not {promised.returns}"
    yield from _parameter_differences(promised, actual)
    for name, (annotation, required) in promised.fields.items():
        if name in actual.fields and not _covers(annotation, actual.fields[name][0]):
            yield "differs", f"the field {name} is {actual.fields[name][0]}, not {annotation}"
        elif name in actual.fields and required and not actual.fields[name][1] and not actual.python:
            yield "differs", f"the field {name} is optional"
        elif (
            name not in (*actual.fields, *actual.methods) and actual.complete and (actual.fields or not actual.methods)
        ):
            yield "removed", f"the field {name} is missing"
    for name, (_, required) in actual.fields.items() if promised.fields else ():
        if required and not promised.fields.get(name, ("", False))[1]:
            yield "newly_required", f"the field {name} is newly required"
    for name, method in promised.methods.items():
        if name in actual.methods:
            yield from ((kind, f"{name}: {what}") for kind, what in differences(method, actual.methods[name]))
        elif actual.complete and name not in (*actual.fields, "__init__"):
            yield "removed", f"the method {name} is missing"


def _parameter_differences(promised: Signature, actual: Signature) -> Iterator[Difference]:
    """The changes to parameters that break callers. Python's are matched by name, and TypeScript's by position."""

    def keyed(signature: Signature) -> dict[str | int, Parameter]:
        return {"*" * p.stars or (p.name if promised.python else at): p for at, p in enumerate(signature.parameters)}

    before = keyed(promised)
    now = keyed(actual)
    for key, parameter in before.items():
        positional = not (parameter.keyword_only or parameter.stars) and before.keys() <= now.keys()
        if key not in now:
            if not {"*", "**"} & now.keys() or parameter.stars:
                yield "removed", f"the parameter {parameter.name} is missing"
        elif not _covers(own := text(now[key].annotation), other := text(parameter.annotation)):
            yield "differs", f"the parameter {parameter.name} is {own}, not {other}"
        elif positional and (now[key].keyword_only or [*before].index(key) != [*now].index(key)):
            yield "differs", f"the parameter {parameter.name} has moved"
    for key, parameter in now.items():
        if not parameter.optional and (key not in before or before[key].optional):
            yield "newly_required", f"the parameter {parameter.name} is newly required"


def parts_of(signature: Signature) -> set[str]:
    """A label for each of the signature's parameters and fields, used to find those that a change adds."""
    named = [each.name if signature.python else f"number {at}" for at, each in enumerate(signature.parameters, 1)]
    return {f"the parameter {name}" for name in named} | {f"the field {name}" for name in signature.fields}
