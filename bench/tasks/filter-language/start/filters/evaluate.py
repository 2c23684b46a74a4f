import operator

_OPERATORS = {"=": operator.eq, "<": operator.lt, ">": operator.gt}


def matches(comparisons, row):
    return all(_OPERATORS[each.op](row[each.field], each.value) for each in comparisons)
