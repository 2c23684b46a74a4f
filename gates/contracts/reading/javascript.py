"""Walks JavaScript and TypeScript."""

from functools import partial
from typing import TYPE_CHECKING

from tree_sitter import Node

from gates.contracts.reading import script_modules
from gates.contracts.reading.parameters import script_parameters
from gates.contracts.reading.scopes import Call, Class, Declaration, Function, Module, Parameter, Scope, text
from gates.contracts.reading.values import (
    SPREAD,
    UNKNOWN,
    External,
    Lazy,
    Text,
    Unknown,
    Value,
    either,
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

_FUNCTIONS = ("arrow_function", "function_expression", "function", "generator_function")
_DECLARED = ("function_declaration", "generator_function_declaration")
_CLASSES = ("class_declaration", "abstract_class_declaration")
_WRAPPED = ("parenthesized_expression", "await_expression", "as_expression", "non_null_expression")
_CHEAP = ("string", "identifier", *_FUNCTIONS)


class JavaScriptWalker(Walker):
    language = "javascript"
    receiver = "this"
    constructor = "constructor"
    common_marks = (
        r"""(?:[(,]|url:)\s*["'`](?:/[\w$:*"'`]|\$\{[\w.]+\}/|https?://)"""  # an argument that looks like an address
        r"|\.(?:get|post|put|patch|delete|del|head|request)\s*[(<]"
        r"|(?i:api|http|client|request|fetch)\w*(?:\.\w+)?\s*[(<\[]"
        r"|[(,:]\s*(?:app|router|server|axios)\s*[,)}]|new \w*(?:App|Application|Server|Routes?|Router)\("
    )

    def __init__(self, evaluator: "Evaluator") -> None:
        super().__init__(evaluator)
        self.expressions = {
            **dict.fromkeys(("identifier", "shorthand_property_identifier", "type_identifier", "this"), self.name),
            "member_expression": self._member,
            "subscript_expression": self._subscript,
            **dict.fromkeys(("call_expression", "new_expression"), self._call),
            "string": lambda node, _: text(node)[1:-1].replace("\\\\", "\\"),
            "template_string": self._template,
            "regex": lambda node, _: External(text(node)),
            "meta_property": lambda node, scope: self.external(text(node), scope),
            "number": lambda node, _: int(text(node)) if len(text(node)) < 20 and text(node).isdigit() else UNKNOWN,
            "true": lambda *_: True,
            "false": lambda *_: False,
            **dict.fromkeys(("null", "undefined"), lambda *_: None),
            "array": self._items,
            "object": self._object,
            "binary_expression": self._operator,
            "ternary_expression": self._ternary,
            **dict.fromkeys((*_WRAPPED, "satisfies_expression"), self._inner),
            **dict.fromkeys((*_FUNCTIONS, *_DECLARED), self._function),
            **dict.fromkeys(("class", *_CLASSES), self._class),
            "assignment_expression": self._assignment,
        }
        self.statements = {
            **dict.fromkeys(("program", "statement_block"), self._block),
            **dict.fromkeys(("expression_statement", "else_clause"), self.block),
            **dict.fromkeys(("lexical_declaration", "variable_declaration"), self.block),
            "variable_declarator": self._declare,
            "import_statement": script_modules.take_import,
            "export_statement": script_modules.take_export,
            **dict.fromkeys((*_DECLARED, *_CLASSES), self._define),
            **dict.fromkeys(("interface_declaration", "type_alias_declaration"), self._define),
            "enum_declaration": self._enum,
            "assignment_expression": lambda node, scope: self._assignment(node, scope) and False,
            "augmented_assignment_expression": self.augment,
            "return_statement": self.leave,
            "throw_statement": lambda *_: True,
            "if_statement": self._if,
            "switch_statement": self._switch,
            "for_in_statement": self._for,
            "try_statement": self._try,
            "comment": lambda *_: False,
        }

    def load(self, scope: Scope) -> None:
        script_modules.load(scope)

    def exported(self, module: Module, name: str, scope: Scope) -> Value:
        return script_modules.exported(module, name, scope)

    def parameters(self, function: Node) -> list[Parameter]:
        return script_parameters(function)

    def is_getter(self, function: Function) -> bool:
        return any(each.type == "get" for each in function.node.children)

    def takes_receiver(self, function: Function) -> bool:
        return False

    def unbound(self, name: str, scope: Scope) -> Value:
        return Unknown(name) if name == "this" else self.external(name, scope)

    def _block(self, node: Node, scope: Scope) -> bool:
        statements = sorted(node.named_children, key=lambda each: each.type not in _DECLARED)  # these are hoisted
        return any(self.statement(each, scope) for each in statements)

    def _define(self, node: Node, scope: Scope) -> None:
        name = text(node.child_by_field_name("name"))
        if node.type in self.expressions:
            scope.bind(name, self.value(node, scope))
        else:
            scope.names.setdefault(name, Declaration(node, scope))

    def _enum(self, node: Node, scope: Scope) -> None:
        members = [each for each in node.named_children[-1].named_children if each.type == "enum_assignment"]
        values = {text(each.child(0)): scope.later(each.child_by_field_name("value")) for each in members}
        scope.bind(text(node.child_by_field_name("name")), values)

    def _function(self, node: Node, scope: Scope, owner: Class | None = None) -> Function:
        function = Function(node, scope, owner)
        self.evaluator.expect(function)
        return function

    def _class(self, node: Node, scope: Scope) -> Class:
        heritage = next((each.named_child(0) for each in node.named_children if each.type == "class_heritage"), None)
        base = heritage and (heritage.child_by_field_name("value") or heritage)
        made = Class(text(node.child_by_field_name("name")), node, scope, [scope.later(base)] if base else [])

        def members() -> dict[str, Value]:
            found: dict[str, Value] = {}
            inner = Scope(scope.unit, scope, {"this": Lazy(lambda: self._any_instance(made))}, owner=made)
            for each in node.named_children[-1].named_children:
                name = text(each.child_by_field_name("name") or each.child_by_field_name("property"))
                if each.type == "method_definition":
                    found[name] = self._function(each, scope, made)
                elif value := each.child_by_field_name("value"):
                    later = inner.later(value) if value.type != "object" else self.soon(value, inner)
                    found[name] = self._function(value, scope, made) if value.type in _FUNCTIONS else later
            return found

        made.body = Lazy(members)
        if scope.unit.marked(node):
            made.body.force()
        return made

    def _any_instance(self, of: Class) -> Value:
        return next(iter(of.instances), None) or self.construct(of, None)

    def _declare(self, node: Node, scope: Scope) -> None:
        value = node.child_by_field_name("value")
        self.assign(node.child_by_field_name("name"), value and self.soon(value, scope), scope)

    def assign(self, target: Node | None, value: Value, scope: Scope) -> None:
        kind = target.type if target else ""
        if not target:
            return
        if kind in ("identifier", "shorthand_property_identifier_pattern"):
            self.bind(text(target), value, scope)
        elif kind == "member_expression":
            holder = self.value(target.child_by_field_name("object"), scope)
            self.set_member(holder, text(target.child_by_field_name("property")), value)
            self.notice(value, scope)
        elif kind == "subscript_expression":
            key = self.value(target.child_by_field_name("index"), scope)
            holder = self.value(target.child_by_field_name("object"), scope)
            self.set_member(holder, *((key, value) if type(key) is str else (SPREAD, UNKNOWN)))
        elif kind in ("assignment_pattern", "object_assignment_pattern"):
            default = scope.later(target.child_by_field_name("right"))
            self.assign(target.child(0), Lazy(lambda: fallback(force(value), default.force)), scope)
        elif kind == "rest_pattern":
            self.assign(target.named_child(0), value, scope)
        elif kind in ("object_pattern", "array_pattern"):
            for index, part in enumerate(target.named_children):
                key = index if kind == "array_pattern" else text(part.child(0) if part.child_count else part)
                item = Lazy(lambda key=key: self.item(force(value), key, scope))  # type: ignore[misc]
                whole = part.type == "rest_pattern" and kind == "object_pattern"
                self.assign(part.child_by_field_name("value") or part, value if whole else item, scope)

    def _assignment(self, node: Node, scope: Scope) -> Value:
        left = node.child_by_field_name("left")
        right = node.child_by_field_name("right")
        chained = right and right.type == node.type
        value = self._assignment(right, scope) if right and chained else self.soon(right, scope)
        holder = scope.holder(text(left)) if left and left.type == "identifier" else None
        if holder and holder is not scope:
            self.set_member(holder.names, text(left), value)
        else:
            self.assign(left, value, scope)
        return value

    def _if(self, node: Node, scope: Scope) -> bool:
        condition = node.child_by_field_name("condition")
        yes, no = (partial(self.statement, node.child_by_field_name(n), scope) for n in ("consequence", "alternative"))
        return self.choose(condition and condition.named_child(0), scope, yes, no)

    def _switch(self, node: Node, scope: Scope) -> None:
        subject = node.child_by_field_name("value")
        cases = node.named_children[-1].named_children
        known = self.value(subject, scope) if scope.unit.marked(node) and self.evaluator.stack else None
        if type(known) is str:
            cases = [each for each in cases if self.value(each.child_by_field_name("value"), scope) == known] or cases
        self.branch(text(subject), scope, [partial(self.block, each, scope) for each in cases])

    def _for(self, node: Node, scope: Scope) -> None:
        over = self.value(node.child_by_field_name("right"), scope) if scope.eager or scope.unit.marked(node) else None
        body = partial(self.statement, node.child_by_field_name("body"), scope)
        self.loop(node.child_by_field_name("left"), over, scope, body)

    def _try(self, node: Node, scope: Scope) -> bool | None:
        ended = self.statement(node.child_by_field_name("body"), scope)
        for part in node.named_children[1:]:
            if scope.unit.marked(part):
                self.statement(part.child_by_field_name("body"), Scope(scope.unit, scope, owner=scope.owner))
        return ended

    def _inner(self, node: Node, scope: Scope) -> Value:
        return self.value(next((each for each in node.named_children if not each.is_extra), None), scope)

    def _member(self, node: Node, scope: Scope) -> Value:
        holder = self.value(node.child_by_field_name("object"), scope)
        name = text(node.child_by_field_name("property"))
        return holder if name == "href" and type(holder) in (str, Text) else self.evaluator.member(holder, name, scope)

    def _subscript(self, node: Node, scope: Scope) -> Value:
        container = self.value(node.child_by_field_name("object"), scope)
        key = self.value(node.child_by_field_name("index"), scope)
        if type(key) is Unknown and hasattr(container, "send"):  # as in axios[method](url)
            return container.send(key)
        return self.item(container, key, scope)

    def _call(self, node: Node, scope: Scope) -> Value:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        if callee and callee.type == "await_expression":  # how the grammar reads `await get<T>(x)`
            callee = callee.named_child(0)
        receiver = callee.child_by_field_name("object") if callee and callee.type == "member_expression" else None
        name = text(callee.child_by_field_name("property") if callee and receiver else callee)
        call = Call(node, scope, self._items(node.child_by_field_name("arguments"), scope), {}, name)
        if name in ("require", "import") and not receiver:
            return script_modules.required(call)
        if name == "super" or (receiver and receiver.type == "super"):
            return self.inherited(name if receiver else self.constructor, call)
        return self.invoke(call, receiver, callee)

    def _argument(self, node: Node | None, scope: Scope) -> Value:
        cheap = node and node.type in _CHEAP and (node.type != "identifier" or scope.eager)
        return self.value(node, scope) if node and (cheap or scope.unit.marked(node)) else scope.later(node)

    def _items(self, node: Node | None, scope: Scope) -> list[Value]:
        items = []
        for each in node.named_children if node else ():
            if each.type == "spread_element":
                items += items_of(self.value(each.named_child(0), scope))
            elif not each.is_extra:
                items.append(self._argument(each, scope))
        return items

    def _template(self, node: Node, scope: Scope) -> Value:
        return join(
            *(
                self.piece(part.named_child(0), scope) if part.named_child_count else text(part)
                for part in node.named_children
            )
        )

    def _object(self, node: Node, scope: Scope) -> dict[str, Value]:
        made: dict[str, Value] = {}
        for each in node.named_children:
            kind = each.type
            if kind == "spread_element":
                spread_into(made, self.value(each.named_child(0), scope))
            elif kind == "shorthand_property_identifier":
                made[text(each)] = self.soon(each, scope)
            elif kind in ("pair", "method_definition"):
                written = each.child_by_field_name("key" if kind == "pair" else "name")
                computed = written and written.type == "computed_property_name"
                key = self._inner(written, scope) if written and computed else text(written).strip("'\"")
                node_of_value = each.child_by_field_name("value")
                value = self._argument(node_of_value, scope) if kind == "pair" else self._function(each, scope)
                if type(value) is Function and value.receiver is None:
                    value.receiver = made
                made[key if type(key) is str else f"{SPREAD}{len(made)}"] = value
        return made

    def _operator(self, node: Node, scope: Scope) -> Value:
        left = node.child_by_field_name("left")
        right = node.child_by_field_name("right")
        operator = text(node.child_by_field_name("operator"))
        if operator == "+":
            return self.add(left, right, scope)
        if operator in ("||", "??"):
            return fallback(self.value(left, scope), lambda: self.value(right, scope))
        self.statement(left, scope)
        if operator == "&&" and not vague(second := self.value(right, scope)):
            return either(text(left), [second, None])
        self.statement(right if operator != "&&" else None, scope)
        return UNKNOWN

    def _ternary(self, node: Node, scope: Scope) -> Value:
        condition, yes, no = map(node.child_by_field_name, ("condition", "consequence", "alternative"))
        return self.conditional(condition, yes, no, scope)
