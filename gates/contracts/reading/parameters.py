"""The parameters of a function and the fields of a class, as they are written."""

from collections.abc import Iterator

from tree_sitter import Node

from gates.contracts.reading.scopes import Parameter, text


def python_parameters(function: Node) -> list[Parameter]:
    found = []
    keyword_only = False
    listed = function.child_by_field_name("parameters")
    for node in listed.named_children if listed else ():
        written = text(node.child(0) if node.type.startswith(("typed", "default")) else node)
        name = written.lstrip("*")
        if name.isidentifier():
            default = node.child_by_field_name("value")
            stars = len(written) - len(name)
            annotation = node.child_by_field_name("type")
            found.append(Parameter(name, None, annotation, default, stars, keyword_only, bool(default or stars)))
        keyword_only = keyword_only or written.startswith("*")
    return found


def script_parameters(function: Node) -> list[Parameter]:
    if only := function.child_by_field_name("parameter"):
        return [Parameter(text(only))]
    found = []
    listed = function.child_by_field_name("parameters")
    for node in listed.named_children if listed else ():
        target = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        default = node.child_by_field_name("value") or node.child_by_field_name("right")
        annotation = node.child_by_field_name("type")
        stars = int(target.type == "rest_pattern")
        if not node.is_extra and target.type != "this":
            found.append(
                Parameter(
                    text(target).lstrip("."),
                    target if target.type in ("object_pattern", "array_pattern") else None,
                    annotation and annotation.named_child(0) if annotation and annotation.named_child_count else None,
                    default,
                    stars,
                    optional=bool(default or stars) or node.type == "optional_parameter",
                    is_attribute=any(each.type in ("accessibility_modifier", "readonly") for each in node.children),
                )
            )
    return found


def declared_fields(model: Node) -> Iterator[tuple[str, Node, Node | None]]:
    """Each annotated attribute of a class, with its default."""
    for statement in model.named_children[-1].named_children:
        node = statement.named_child(0) if statement.type == "expression_statement" else statement
        if node and node.type == "assignment" and (annotation := node.child_by_field_name("type")):
            name = text(node.child(0))
            if not name.startswith(("_", "model_config")) and "ClassVar" not in text(annotation):
                yield name, annotation, node.child_by_field_name("right")
