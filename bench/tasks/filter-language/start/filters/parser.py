import re

from filters.nodes import Compare

_CLAUSE = re.compile(r"\s*([A-Za-z_][A-Za-z0-9_]*)\s*([=<>])\s*(?:([0-9]+)|'([^']*)')\s*")


class FilterError(ValueError):
    pass


def parse(text):
    comparisons = []
    for clause in text.split(" and "):
        if not (found := _CLAUSE.fullmatch(clause)):
            raise FilterError(clause)
        comparisons.append(Compare(found[1], found[2], int(found[3]) if found[3] else found[4]))
    return comparisons
