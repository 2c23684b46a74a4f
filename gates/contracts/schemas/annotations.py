"""Python annotations, pydantic models and returned literals, as JSON Schema."""

from collections.abc import Iterator

from tree_sitter import Node

from gates.contracts.reading.parameters import declared_fields
from gates.contracts.reading.scopes import Class, Function, Scope, text
from gates.contracts.reading.values import External, Value
from gates.contracts.schemas.shapes import TYPES, nullable
from gates.contracts.surface import Shape

MODELS = ("BaseModel", "SQLModel", "BaseSettings", "RootModel", "GenericModel", "TypedDict")
_MAX_DEPTH = 6
_LITERALS = {"string": "str", "integer": "int", "float": "float", "true": "bool", "false": "bool", "list": "list"}


def object_shape(fields: dict[str, tuple[Shape, bool]], complete: bool = True) -> Shape:
    """The JSON Schema of an object, given each field's shape and whether it is required."""
    required = [name for name, (_, needed) in fields.items() if needed]
    shape = {"type": "object", "properties": {name: each for name, (each, _) in fields.items()}, "required": required}
    return shape if complete else shape | {"additionalProperties": True}


def _opened(node: Node, scope: Scope) -> tuple[Node, Scope]:
    """The type that an annotation stands for, after following parentheses and aliases such as `X = Annotated[...]`."""
    for _ in range(_MAX_DEPTH):
        if node.type in ("type", "parenthesized_expression") and node.named_child_count:
            node = node.named_children[0]
        elif (
            node.type in ("identifier", "attribute") and type(alias := scope.value(node)) is External and alias.written
        ):
            node, scope = alias.written
        else:
            break
    return node, scope


def _generic(node: Node) -> tuple[Node | None, list[Node]]:
    if node.type == "generic_type":
        return node.named_children[0], [each for each in node.named_children[1].named_children if not each.is_extra]
    return node.child_by_field_name("value"), node.children_by_field_name("subscript")


def markers_of(node: Node | None, scope: Scope) -> list[Value]:
    """What `Annotated` adds to a type."""
    if not node:
        return []
    node, scope = _opened(node, scope)
    name, arguments = _generic(node)
    return [scope.value(each) for each in arguments[1:]] if text(name).endswith("Annotated") else []


def annotation_shape(node: Node | None, scope: Scope, depth: int = 0) -> Shape:
    if not node or depth > _MAX_DEPTH:
        return {}
    if known := TYPES.get(text(node)):
        return known
    node, scope = _opened(node, scope)
    if node.type in ("binary_operator", "union_type"):
        return _union([annotation_shape(each, scope, depth) for each in node.named_children if not each.is_extra])
    if node.type in ("generic_type", "subscript"):
        head, arguments = _generic(node)
        name = text(head).rpartition(".")[2].lower()
        if name in ("annotated", "optional", "list", "set", "sequence", "required", "notrequired") and arguments:
            inner = annotation_shape(arguments[0], scope, depth + 1)
            collection = name in ("list", "set", "sequence")
            return {"type": "array", "items": inner} if collection else nullable(inner) if name == "optional" else inner
        if name == "union":
            return _union([annotation_shape(each, scope, depth + 1) for each in arguments])
        return annotation_shape(head, scope, depth + 1)
    value = scope.value(node)
    if type(value) is Class:
        return model_shape(value, depth + 1)
    return TYPES.get(value.name.rpartition(".")[2], {}) if type(value) is External else {}


def _union(shapes: list[Shape]) -> Shape:
    others = [shape for shape in shapes if shape != {"type": "null"}]
    return (nullable(others[0]) if len(shapes) > 1 else others[0]) if len(others) == 1 else {}


def model_shape(model: Class, depth: int = 0) -> Shape:
    memo = model.scope.unit.walker.evaluator.memo
    if model not in memo:
        memo[model] = {"type": "object"}  # for a field that holds the model itself
        classes = [each for each in model.lineage() if type(each) is Class]
        libraries = [name.rpartition(".")[2] for name in model.libraries()]
        if any(name.endswith("Enum") for name in libraries) or "RootModel" in libraries:
            memo[model] = {"type": "string"} if {"str", "StrEnum"} & set(libraries) else {}
        else:
            fields = {name: field for each in reversed(classes) for name, field in _fields(each, depth)}
            # An alias generator hides the real field names, and a class with no fields may not be data at all.
            renamed = any(b"alias_generator" in (each.node.text or b"") for each in classes)
            complete = {*libraries} <= {*MODELS, "Generic"}
            memo[model] = {"type": "object"} if renamed else object_shape(fields, complete) if fields else {}
    shape: Shape = memo[model]
    return shape


def _fields(model: Class, depth: int) -> Iterator[tuple[str, tuple[Shape, bool]]]:
    for name, annotation, written in declared_fields(model.node):
        default = model.scope.value(written) if written and written.type in ("call", "ellipsis") else None
        required = default is Ellipsis or (not written and "NotRequired" not in text(annotation))
        for marker in (default, *markers_of(annotation, model.scope)):
            if type(marker) is External and marker.call and marker.name.lower().endswith("field"):
                alias = marker.call.arg(None, "alias")
                call = marker.call
                name = alias if type(alias) is str else name
                unset = call.arg(0, "default", "default_factory", default=Ellipsis) is Ellipsis
                required = unset and (required or marker is default)
        if not (type(default) is External and default.name.endswith("Relationship")):
            yield name, (annotation_shape(annotation, model.scope, depth), required)


def literal_response(handler: Function) -> Shape:
    """The shape of a handler's response, if every successful `return` is a literal of one shape. Otherwise empty."""
    stack = [handler.node.named_children[-1]]
    shapes = []
    while stack:
        node = stack.pop()
        if node.type == "return_statement":
            value = node.named_child(0) if node.named_child_count else None
            if value and value.type == "expression_list":
                if text(value.named_children[1])[:1] != "2":
                    continue
                value = value.named_children[0]
            shapes.append(_literal(value))
        elif node.type.endswith(("block", "clause")) or node.type.startswith(
            ("if_", "try_", "with_", "for_", "while_")
        ):
            stack += node.named_children
    return shapes[0] if shapes and all(each == shapes[0] for each in shapes) else {}


def _literal(node: Node | None) -> Shape:
    parts = [each for each in node.named_children if not each.is_extra] if node else []
    if node and node.type == "call" and text(parts[0]).endswith(("jsonify", "JsonResponse", "JSONResponse")):
        arguments = parts[1].named_children
        if arguments and all(each.type == "keyword_argument" for each in arguments) and "jsonify" in text(parts[0]):
            return object_shape({text(each.child(0)): (_literal(each.named_children[-1]), True) for each in arguments})
        return _literal(arguments[0]) if len(arguments) == 1 else {}
    if node and node.type == "dictionary":
        if not all(each.type == "pair" and text(each)[0] in "'\"" for each in parts):
            return {"type": "object"}
        return object_shape({text(each.child(0))[1:-1]: (_literal(each.named_children[-1]), True) for each in parts})
    return TYPES.get(_LITERALS.get(node.type, ""), {}) if node else {}
