"""Upkeep of the filters that users have saved as text."""

from dataclasses import replace

from filters.parser import parse
from filters.printer import show


def fields_used(text):
    return sorted({each.field for each in parse(text)})


def rename(text, old, new):
    return show([replace(each, field=new) if each.field == old else each for each in parse(text)])
