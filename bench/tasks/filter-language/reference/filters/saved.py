"""Upkeep of the filters that users have saved as text."""

from dataclasses import replace

from filters.nodes import And, Not, Or
from filters.parser import parse
from filters.printer import show


def fields_used(text):
    fields = set()
    _mapped(parse(text), lambda field: fields.add(field) or field)
    return sorted(fields)


def rename(text, old, new):
    return show(_mapped(parse(text), lambda field: new if field == old else field))


def _mapped(tree, change):
    if isinstance(tree, And | Or):
        return replace(tree, items=tuple(_mapped(item, change) for item in tree.items))
    if isinstance(tree, Not):
        return Not(_mapped(tree.item, change))
    return replace(tree, field=change(tree.field))
