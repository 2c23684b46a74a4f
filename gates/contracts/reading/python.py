"""Walks Python."""

from functools import partial
from typing import TYPE_CHECKING

from tree_sitter import Node

from gates.contracts.reading import builtins
from gates.contracts.reading.parameters import declared_fields, python_parameters
from gates.contracts.reading.scopes import Call, Class, Function, Module, Parameter, Scope, plain, text
from gates.contracts.reading.values import (
    SPREAD,
    UNKNOWN,
    Builtin,
    External,
    Lazy,
    Native,
    Text,
    Unknown,
    Value,
    entry,
    fallback,
    force,
    items_of,
    join,
    spread_into,
    vague,
)
from gates.contracts.reading.walker import Walker

if TYPE_CHECKING:
    from gates.contracts.reading.evaluator import Evaluator

_ADDRESS = r"(?i:url|uri|endpoint)"


class PythonWalker(Walker):
    language = "python"
    receiver = "self"
    constructor = "__init__"
    common_marks = (
        r"""[(,=]\s*f?["'](?:/[\w{<"']|\{[\w.]+\}/|https?://)"""  # an argument that looks like an address
        rf"|\.(?:get|delete|head)\(\s*(?:[\w.]*{_ADDRESS}|f?[\"'][\w{{}}.%-]*/)|\.(?:post|put|patch|request)\("
        r"|(?i:client|\bapi|_api|http)\.\w+\(|(?:Client|Api|API)\(|\b_\w*(?:request|get|call)\(\s*f?[\"']"
        r"|\(\s*(?:app|application|router|api)\s*[,)]|_app(?:lication)?\("
    )

    def __init__(self, evaluator: "Evaluator") -> None:
        super().__init__(evaluator)
        self.expressions = {
            "identifier": self.name,
            "attribute": self._attribute,
            "call": self._call,
            "string": self._string,
            "concatenated_string": lambda node, scope: join(*(self.value(n, scope) for n in node.named_children)),
            "integer": lambda node, _: int(text(node)) if len(text(node)) < 20 and text(node).isdigit() else UNKNOWN,
            "true": lambda *_: True,
            "false": lambda *_: False,
            "none": lambda *_: None,
            "ellipsis": lambda *_: Ellipsis,
            **dict.fromkeys(("list", "tuple", "set", "expression_list"), self._list),
            "list_comprehension": self._comprehension,
            "dictionary": self._dictionary,
            "subscript": self._subscript,
            "binary_operator": self._operator,
            "boolean_operator": self._boolean,
            "conditional_expression": self._ternary,
            **dict.fromkeys(("parenthesized_expression", "await", "type"), self._inner),
            "lambda": self._function,
            "assignment": self._assignment,
        }
        self.statements = {
            **dict.fromkeys(("block", "module", "expression_statement", "else_clause", "finally_clause"), self.block),
            **dict.fromkeys(("import_statement", "import_from_statement"), self._import),
            **dict.fromkeys(("function_definition", "class_definition", "decorated_definition"), self._define),
            "assignment": lambda node, scope: self._assignment(node, scope) and False,
            "augmented_assignment": self.augment,
            "return_statement": self.leave,
            "raise_statement": lambda *_: True,
            "if_statement": lambda node, scope: self._if([node, *node.children_by_field_name("alternative")], scope),
            "for_statement": self._for,
            "with_statement": self._with,
            "try_statement": self._try,
            "comment": lambda *_: False,
        }

    def load(self, scope: Scope) -> None:
        self.block(scope.unit.root, scope)

    def parameters(self, function: Node) -> list[Parameter]:
        return python_parameters(function)

    def fields(self, of: Class) -> list[str]:
        return [name for name, _, _ in declared_fields(of.node)]

    def is_getter(self, function: Function) -> bool:
        return any(text(each).endswith("property") for each in function.decorators)

    def takes_receiver(self, function: Function) -> bool:
        return bool(function.owner) and not any(text(each) == "staticmethod" for each in function.decorators)

    def exported(self, module: Module, name: str, scope: Scope, seen: tuple[Module, ...] = ()) -> Value:
        found = force(module.scope.names[name]) if module.scope and name in module.scope.names else UNKNOWN
        if type(found) is not Unknown:
            return found
        package = module.path.removesuffix("__init__.py")
        if package != module.path and (path := self.evaluator.imports.python_file(package + name)):
            return self.evaluator.module(path)
        for star in map(force, module.stars if found is UNKNOWN and module not in seen else ()):
            if type(star) is Module and not vague(inner := self.exported(star, name, scope, (*seen, module))):
                return inner
        return found if found.setting else Unknown(name)

    def _module(self, name: str, scope: Scope) -> Value:
        path = name.partition(".")[0] not in self.libraries and self.evaluator.imports.python(name, scope.unit.path)
        return self.evaluator.module(path) if path else UNKNOWN if name.startswith(".") else External(name)

    def _import(self, node: Node, scope: Scope) -> None:
        origin = text(node.child_by_field_name("module_name"))
        module = Lazy(partial(self._module, origin, scope))
        names = node.children_by_field_name("name")
        if not names:
            self.evaluator.modules[scope.unit.path].stars.append(module)
        for each in names:
            name, _, alias = text(each).partition(" as ")
            if origin:
                value = Lazy(lambda name=name: self.evaluator.member(module.force(), name.strip(), scope))  # type: ignore[misc]
            else:
                name = name if alias else name.partition(".")[0]
                value = Lazy(partial(self._module, name, scope))
            scope.bind(alias.strip() or name, value)

    def _function(self, node: Node, scope: Scope, decorators: tuple[Node, ...] = ()) -> Function:
        in_class = scope.owner and scope.parent is scope.owner.scope and self.receiver not in scope.names
        owner = scope.owner if in_class else None
        function = Function(node, owner.scope if owner else scope, owner, None, decorators)
        self.evaluator.expect(function)
        return function

    def _define(self, node: Node, scope: Scope) -> None:
        decorators: tuple[Node, ...] = ()
        if node.type == "decorated_definition":
            *above, node = node.named_children
            decorators = tuple(each.named_children[0] for each in above if each.named_child_count)
        value = self._class(node, scope) if node.type == "class_definition" else self._function(node, scope, decorators)
        scope.bind(text(node.child_by_field_name("name")), value)
        for each in reversed(decorators):  # what a decorator returns is taken for what it was given
            if scope.eager or scope.unit.marked(each):
                decorator = self.value(each, scope)
                if type(decorator) is Builtin:
                    decorator.run(Call(each, scope, [value]))

    def _class(self, node: Node, scope: Scope) -> Class:
        above = node.child_by_field_name("superclasses")
        bases = [each for each in (above.named_children if above else ()) if each.type != "keyword_argument"]
        made = Class(text(node.child_by_field_name("name")), node, scope, [scope.later(each) for each in bases])

        def members() -> dict[str, Value]:
            inner = Scope(scope.unit, scope, owner=made)
            self.statement(node.child_by_field_name("body"), inner)
            return inner.names

        made.body = Lazy(members)
        if scope.unit.marked(node):
            made.body.force()
        return made

    def assign(self, target: Node | None, value: Value, scope: Scope) -> None:
        if not target:
            return
        if target.type == "identifier":
            self.bind(text(target), value, scope)
        elif target.type == "attribute":
            holder = self.value(target.child_by_field_name("object"), scope)
            self.set_member(holder, text(target.child_by_field_name("attribute")), value)
            self.notice(value, scope)
        elif target.type == "subscript":
            key = self.value(target.child_by_field_name("subscript"), scope)
            holder = self.value(target.child_by_field_name("value"), scope)
            self.set_member(holder, *((key, value) if type(key) is str else (SPREAD, UNKNOWN)))
        else:
            for index, part in enumerate(target.named_children):
                self.assign(part, Lazy(lambda index=index: self.item(force(value), index, scope)), scope)  # type: ignore[misc]

    def _assignment(self, node: Node, scope: Scope) -> Value:
        if right := node.child_by_field_name("right"):
            value = self._assignment(right, scope) if right.type == "assignment" else self.soon(right, scope)
            self.assign(node.child_by_field_name("left"), value, scope)
            return value
        if scope.owner and not scope.function:  # a field
            annotation = node.child_by_field_name("type")
            self.assign(node.child_by_field_name("left"), Lazy(lambda: self.of_type(annotation, scope)), scope)
        return None

    def _if(self, clauses: list[Node], scope: Scope) -> bool:
        if not clauses or clauses[0].type == "else_clause":
            return bool(clauses) and self.block(clauses[0], scope)
        yes = partial(self.statement, clauses[0].child_by_field_name("consequence"), scope)
        return self.choose(
            clauses[0].child_by_field_name("condition"), scope, yes, lambda: self._if(clauses[1:], scope)
        )

    def _for(self, node: Node, scope: Scope) -> None:
        over = self.value(node.child_by_field_name("right"), scope) if scope.eager or scope.unit.marked(node) else None
        body = partial(self.statement, node.child_by_field_name("body"), scope)
        self.loop(node.child_by_field_name("left"), over, scope, body)

    def _with(self, node: Node, scope: Scope) -> bool | None:
        for item in node.named_children[0].named_children:
            value = item.child_by_field_name("value")
            if value and value.type == "as_pattern":
                self.assign(value.named_children[-1].named_child(0), self.soon(value.named_child(0), scope), scope)
            else:
                self.statement(value, scope)
        return self.statement(node.child_by_field_name("body"), scope)

    def _try(self, node: Node, scope: Scope) -> bool:
        ended = False
        for part in node.named_children:
            if not part.type.startswith("except"):
                ended = bool(self.statement(part, scope)) or ended
            elif scope.unit.marked(part):
                self.statement(part.named_children[-1], Scope(scope.unit, scope, owner=scope.owner))
        return ended

    def _inner(self, node: Node, scope: Scope) -> Value:
        return self.value(next((each for each in node.named_children if not each.is_extra), None), scope)

    def _attribute(self, node: Node, scope: Scope) -> Value:
        written = node.child_by_field_name("object")
        name = text(node.child_by_field_name("attribute"))
        if written and written.type == "call" and text(written) == "super()" and (own := scope.holder("self")):
            native = plain(own.names["self"])
            return native.member(name) if isinstance(native, Native) else Unknown(name)
        return self.evaluator.member(self.value(written, scope), name, scope)

    def _call(self, node: Node, scope: Scope) -> Value:
        callee = node.child_by_field_name("function")
        arguments = node.child_by_field_name("arguments")
        receiver = callee.child_by_field_name("object") if callee else None
        call = Call(
            node, scope, [], {}, text(callee.child_by_field_name("attribute") if callee and receiver else callee)
        )
        for each in arguments.named_children if arguments else ():
            kind = each.type
            if kind == "keyword_argument":
                call.keywords[text(each.child(0))] = self._argument(each.child_by_field_name("value"), scope)
            elif kind == "dictionary_splat":
                spread_into(call.keywords, self.value(each.named_child(0), scope))
            elif kind == "list_splat":
                call.args += items_of(self.value(each.named_child(0), scope))
            elif kind != "comment":
                call.args.append(self._argument(each, scope))
        if receiver and receiver.type == "call" and text(receiver.child(0)) == "super":
            return self.inherited(call.name, call)
        if call.name == "get" and receiver and text(receiver).endswith("environ"):
            return builtins.CALLS["python"]["os.getenv"](call)
        return self.invoke(call, receiver, callee)

    def _argument(self, node: Node | None, scope: Scope) -> Value:
        if node and (node.type == "string" or scope.unit.marked(node) or (scope.eager and node.type == "identifier")):
            return self.value(node, scope)
        return scope.later(node)

    def _string(self, node: Node, scope: Scope) -> Value:
        inner = node.named_children[1:-1]
        if len(inner) == 1 and not inner[0].child_count:
            return text(inner[0])
        raw = "f" not in text(node.child(0)).lower()
        return join(
            *(
                self.piece(part.child_by_field_name("expression"), scope)
                if part.type == "interpolation"
                else text(part)
                .replace("\\\\", "\\")
                .replace("{{", "{{" if raw else "{")
                .replace("}}", "}}" if raw else "}")
                for part in inner
            )
        )

    def _list(self, node: Node, scope: Scope) -> list[Value]:
        items = []
        for each in node.named_children:
            if each.type == "list_splat":
                items += items_of(self.value(each.named_child(0), scope))
            elif not each.is_extra:
                items.append(self._argument(each, scope))
        return items

    def _comprehension(self, node: Node, scope: Scope) -> Value:
        made: list[Value] = []
        inner = Scope(scope.unit, scope, owner=scope.owner)
        clause = node.named_children[-1]
        over = self.value(clause.child_by_field_name("right"), scope) if node.named_child_count == 2 else None
        body = node.child_by_field_name("body")
        self.loop(clause.child_by_field_name("left"), over, inner, lambda: made.append(self.value(body, inner)))
        return made if type(over) is list else UNKNOWN

    def _dictionary(self, node: Node, scope: Scope) -> dict[str, Value]:
        made: dict[str, Value] = {}
        for each in node.named_children:
            if each.type == "pair":
                key = self.value(each.child_by_field_name("key"), scope)
                value = self._argument(each.child_by_field_name("value"), scope)
                made[key if type(key) is str else f"{SPREAD}{len(made)}"] = value
            elif each.type == "dictionary_splat":
                spread_into(made, self.value(each.named_child(0), scope))
        return made

    def _subscript(self, node: Node, scope: Scope) -> Value:
        container = self.value(node.child_by_field_name("value"), scope)
        if type(container) is External:
            return External(container.name, container.call, (node, scope))
        if type(container) is Class:
            return container
        return self.item(container, self.value(node.child_by_field_name("subscript"), scope), scope)

    def _operator(self, node: Node, scope: Scope) -> Value:
        left = node.child_by_field_name("left")
        right = node.child_by_field_name("right")
        operator = text(node.child_by_field_name("operator"))
        if operator == "+":
            return self.add(left, right, scope)
        first = self.value(left, scope)
        second = self.value(right, scope)
        if operator != "%" or type(first) not in (str, Text):
            return UNKNOWN
        values = [*items_of(second), *[UNKNOWN] * 60]
        return builtins.fill(
            first, r"%(?:\((\w+)\))?[sd]", lambda key, at: entry(second, key) if key else values[at % 60]
        )

    def _boolean(self, node: Node, scope: Scope) -> Value:
        first = self.value(node.child_by_field_name("left"), scope)
        second = node.child_by_field_name("right")
        if text(node.child_by_field_name("operator")) == "or":
            return fallback(first, lambda: self.value(second, scope))
        self.statement(second, scope)
        return UNKNOWN

    def _ternary(self, node: Node, scope: Scope) -> Value:
        yes, condition, no = [*(each for each in node.named_children if not each.is_extra), None, None][:3]
        return self.conditional(condition, yes, no, scope)
