from filters.nodes import And, In, IsNull, Not, Or


def where(tree):
    if isinstance(tree, And | Or):
        parts = [where(item) for item in tree.items]
        text = (" AND " if isinstance(tree, And) else " OR ").join(text for text, _ in parts)
        return f"({text})", [value for _, values in parts for value in values]
    if isinstance(tree, Not):
        text, values = where(tree.item)
        return f"(NOT {text})", values
    column = f'"{tree.field}"'
    if isinstance(tree, IsNull):
        return f"({column} IS NULL)", []
    if isinstance(tree, In):
        test, values = f"{column} IN ({', '.join('?' * len(tree.values))})", list(tree.values)
    elif tree.op == "!=":
        test, values = f"{column} != ?", [tree.value]
    else:
        test, values = f"{column} {tree.op} ? AND typeof({column}) IN (typeof(?), 'null')", [tree.value] * 2
    return f"coalesce({test}, 0)", values
