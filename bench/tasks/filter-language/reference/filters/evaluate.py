from operator import eq, ge, gt, le, lt, ne

from filters.nodes import And, In, IsNull, Not, Or

_OPERATORS = {"=": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}


def matches(tree, row):
    match tree:
        case And(items):
            return all(matches(item, row) for item in items)
        case Or(items):
            return any(matches(item, row) for item in items)
        case Not(item):
            return not matches(item, row)
        case IsNull(field):
            return row.get(field) is None
        case In(field, values):
            return row.get(field) in values
    value = row.get(tree.field)
    if type(value) is not type(tree.value):
        return value is not None and tree.op == "!="
    return _OPERATORS[tree.op](value, tree.value)
