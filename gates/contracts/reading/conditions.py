"""Decides a condition, where a function's own arguments settle it.

A condition on a setting is never decided: a route that is served only in some deployments is still a route.
"""

from tree_sitter import Node

from gates.contracts.reading.scopes import Scope, text
from gates.contracts.reading.values import Text, Value

_UNSETTLED = object()
_LITERALS = ("string", "none", "null", "undefined", "true", "false")


def truth(node: Node | None, scope: Scope) -> bool | None:
    if not node or not scope.parent:
        return None
    children = node.children
    if node.type == "parenthesized_expression":
        return truth(children[1], scope)
    if len(children) == 2 and children[0].type in ("not", "!"):
        inner = truth(children[1], scope)
        return None if inner is None else not inner
    if len(children) == 3 and (operator := children[1].type) in ("==", "===", "is", "!=", "!==", "is not"):
        left = _local(children[0], scope)
        if left is _UNSETTLED or type(left) is Text or children[2].type not in _LITERALS:
            return None
        return bool(left == scope.value(children[2])) == (operator in ("==", "===", "is"))
    value = _local(node, scope)
    return None if value is _UNSETTLED else bool(value)


def _local(node: Node, scope: Scope) -> Value:
    """The value of a local name, or of a string method called on one."""
    callee = node.child_by_field_name("function")
    subject = callee.child_by_field_name("object") if callee else node
    if not subject or subject.type != "identifier" or text(subject) not in scope.names:
        return _UNSETTLED
    if callee and type(scope.value(subject)) not in (str, Text):
        return _UNSETTLED
    value = scope.value(node)
    return value if value is None or type(value) in (str, bool, Text) or (type(value) is dict and value) else _UNSETTLED
