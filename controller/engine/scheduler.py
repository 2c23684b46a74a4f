"""Chooses an epoch's tasks, and the agent for each. The same offers always give the same choice."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from blackboard.model.requirements import Requirement
from gates.checks.proof.prose import is_prose
from harness.policy.settings import Policy
from knowledge_sources.source import Bid

_WILD = re.compile(r"[*?\[\]]")


def schedule(ready: list[Requirement], offers: Iterable[Bid], policy: Policy) -> list[tuple[Requirement, str]]:
    """Give each task to its best bidder. Of two that may write the same file, the later waits for another epoch."""
    best: dict[str, str] = {}
    for bid in sorted(offers, key=lambda bid: (-bid.fit, bid.source)):
        best.setdefault(bid.subject, bid.source)
    chosen: dict[str, tuple[Requirement, str]] = {}
    taken: list[str] = []
    for task in sorted((task for task in ready if task.id in best), key=lambda task: not task.kept):
        scope = [each for each in policy.scope_of(best[task.id], task.scope) if not each.startswith("!")]
        # Many tasks add a line to one changelog or manual, and the merge keeps all of those lines.
        scope = [each for each in (*scope, *task.extended_scope) if not is_prose(each)]
        if not chosen.keys() & set(task.yields_to) and not any(overlap(a, b) for a in scope for b in taken):
            chosen[task.id] = task, best[task.id]
            taken += scope
    return [chosen[task.id] for task in ready if task.id in chosen]


def overlap(first: str, second: str) -> bool:
    """Whether two gitignore-style patterns can match one path.

    A bare name such as `setup.py` counts as the root's file. If two tasks do write one file, the merge finds out.
    """
    a = _segments(first)
    b = _segments(second)
    for index, (one, other) in enumerate(zip(a, b, strict=False)):
        if "**" in (one, other):
            names = a[index:][-1], b[index:][-1]
            return not all("." in name for name in names) or _may_match(*names)
        if not _may_match(one, other):
            return False
    return True  # the shorter one is a folder that holds the longer


def _segments(pattern: str) -> list[str]:
    segments = [segment for segment in pattern.split("/") if segment not in ("", ".")] or ["**"]
    return ["**", *segments] if "/" not in pattern and _WILD.search(pattern) else segments


def _may_match(one: str, other: str) -> bool:
    if not (_WILD.search(one) and _WILD.search(other)):
        return fnmatchcase(one, other) or fnmatchcase(other, one)
    a = _WILD.split(one)
    b = _WILD.split(other)
    return (a[0].startswith(b[0]) or b[0].startswith(a[0])) and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1]))
