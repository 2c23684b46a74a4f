"""Tells documentation from code."""

import re

_PROSE = re.compile(
    r"\.(md|mdx|rst|adoc)$|(^|/)(README|CHANGE(S|LOG)|HISTORY|NEWS|AUTHORS|CONTRIBUTORS|LICEN[CS]E|NOTICE)(\.txt)?$"
    r"|(^|/)docs?/.*\.(txt|png|jpe?g|gif|svg)$",
    re.I,
)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))
