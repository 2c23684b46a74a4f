"""ES modules and CommonJS. Both kinds keep what they export in `module.exports`."""

from tree_sitter import Node

from gates.contracts.reading.scopes import Call, Module, Scope, text
from gates.contracts.reading.values import UNKNOWN, Lazy, Unknown, Value, force, vague

_ES = "__esModule"
LOST = Unknown("a module that was not found")


def load(scope: Scope) -> None:
    exports: dict[str, Value] = {}
    scope.names |= {"exports": exports, "module": {"exports": exports}}
    scope.unit.walker.statement(scope.unit.root, scope)


def _exports(scope: Scope | None) -> Value:
    holder = scope and scope.names["module"]
    return force(holder.get("exports")) if type(holder) is dict else UNKNOWN


def _find(specifier: Value, scope: Scope) -> Value:
    walker = scope.unit.walker
    if type(specifier) is not str:
        return LOST
    if specifier not in walker.libraries and (path := walker.evaluator.imports.javascript(specifier, scope.unit.path)):
        return walker.evaluator.module(path)
    return LOST if specifier.startswith((".", "@/", "~/")) else walker.external(specifier.removeprefix("node:"), scope)


def exported(module: Module, name: str, scope: Scope, seen: tuple[Module, ...] = ()) -> Value:
    exports = _exports(module.scope)
    if type(exports) is not dict or _ES not in exports:
        return exports if name == "default" else scope.unit.walker.evaluator.member(exports, name, scope)
    if name in exports:
        return force(exports[name])
    for star in map(force, module.stars if module not in seen else ()):
        if type(star) is Module and not vague(found := exported(star, name, scope, (*seen, module))):
            return found
    return Unknown(name)


def required(call: Call) -> Value:
    found = _find(call.arg(0), call.scope)
    if type(found) is not Module or call.name == "import":
        return found
    exports = _exports(found.scope)
    return found if type(exports) is dict and _ES in exports else exports


def _imported(module: Lazy, name: str, scope: Scope) -> Lazy:
    def find() -> Value:
        found = module.force()
        if found is LOST or (name == "default" and type(found) is not Module):
            return found
        return scope.unit.walker.evaluator.member(found, name, scope)

    return Lazy(find)


def _source(node: Node, scope: Scope) -> Lazy:
    return Lazy(lambda: _find(text(node.child_by_field_name("source"))[1:-1], scope))


def _specifiers(clause: Node) -> list[tuple[str, str]]:
    """Each name with its alias."""
    named = [(each.child_by_field_name("name"), each.child_by_field_name("alias")) for each in clause.named_children]
    return [(text(name), text(alias or name)) for name, alias in named if name]


def take_import(node: Node, scope: Scope) -> None:
    module = _source(node, scope)
    clause = node.named_children[0]
    if clause.type == "import_require_clause":
        scope.bind(text(clause.named_child(0)), _imported(_source(clause, scope), "default", scope))
    for part in clause.named_children if clause.type == "import_clause" else ():
        if part.type == "identifier":
            scope.bind(text(part), _imported(module, "default", scope))
        elif part.type == "namespace_import":
            scope.bind(text(part.named_child(0)), module)
        else:
            for name, alias in _specifiers(part):
                scope.bind(alias, _imported(module, name, scope))


def take_export(node: Node, scope: Scope) -> None:
    walker = scope.unit.walker
    exports = _exports(scope)
    if type(exports) is not dict or not node.named_child_count:
        return
    exports[_ES] = True
    words = {each.type for each in node.children}
    last = node.named_children[-1]

    def local(name: str) -> Lazy:
        return Lazy(lambda: scope.names.get(name, UNKNOWN))

    if declaration := node.child_by_field_name("declaration"):
        walker.statement(declaration, scope)
        for name in declared_names(declaration):
            exports["default" if "default" in words else name] = local(name)
    elif "default" in words:
        exports["default"] = walker.soon(node.child_by_field_name("value"), scope)
    elif "=" in words:
        scope.names["module"]["exports"] = walker.soon(last, scope)
    elif "*" in words:
        walker.evaluator.modules[scope.unit.path].stars.append(_source(node, scope))
    for clause in node.named_children:
        if clause.type == "namespace_export":
            exports[text(clause.named_children[-1])] = _source(node, scope)
        for name, alias in _specifiers(clause) if clause.type == "export_clause" else ():
            exports[alias] = _imported(_source(node, scope), name, scope) if "from" in words else local(name)


def declared_names(declaration: Node) -> list[str]:
    parts = [each for each in declaration.named_children if each.type == "variable_declarator"] or [declaration]
    names = [each.child_by_field_name("name") for each in parts]
    return [text(each) for name in names if name for each in name.named_children or [name]]
