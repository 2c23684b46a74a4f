from filters.nodes import And, In, IsNull, Not, Or


def show(tree):
    match tree:
        case Or(items):
            return " or ".join(_inner(item, Or) for item in items)
        case And(items):
            return " and ".join(_inner(item, And | Or) for item in items)
        case Not(item):
            return f"not {_inner(item, And | Or)}"
        case IsNull(field):
            return f"{field} is null"
        case In(field, values):
            return f"{field} in ({', '.join(map(_value, values))})"
    return f"{tree.field} {tree.op} {_value(tree.value)}"


def _inner(tree, bracketed):
    return f"({show(tree)})" if isinstance(tree, bracketed) else show(tree)


def _value(value):
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)
