"""An index of the tasks that can start, so that finding them does not grow with the tree.

`ready` is a sorted set of all leaves. A leaf's score is its place in the tree, plus one step for each obstacle: an
unfinished prerequisite, or a status other than PENDING. A change of status moves scores; a change of the tree's shape
drops the index, and the next transaction that needs it builds it again.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from blackboard.model.requirements import RequirementTree, Status
from blackboard.store.wire import Command

READY = "ready"
DEPENDENTS = "dependents"
OBSTACLE = 2**24


class OpenWrite(Protocol):
    """What the index needs of a transaction."""

    def key(self, name: str) -> str: ...
    def read(self, names: Sequence[str], *commands: Command) -> list[Any]: ...
    def also(self, *command: Any) -> None: ...


def build(tx: OpenWrite, tree: RequirementTree) -> None:
    tx.also("DEL", tx.key(READY), tx.key(DEPENDENTS))
    scores: list[object] = []
    dependents = defaultdict(list)
    for place, task in enumerate(tree.tasks):
        needed = {other.id: other for other in tree.prerequisites(task)}
        obstacles = (task.status is not Status.PENDING) + sum(
            each.status is not Status.DONE for each in needed.values()
        )
        scores += [obstacles * OBSTACLE + place, task.id]
        for id in needed:
            dependents[id].append(task.id)
    if scores:
        tx.also("ZADD", tx.key(READY), *scores)
    if dependents:
        tx.also("HSET", tx.key(DEPENDENTS), *[part for id, ids in dependents.items() for part in (id, " ".join(ids))])


def follow(tx: OpenWrite, changes: list[tuple[Mapping[str, str], Mapping[str, str]]]) -> None:
    """Update the index for changed requirements. Each change pairs the stored fields with those being written."""
    if any(written.keys() & {"parent", "dependencies"} for _, written in changes):
        tx.also("DEL", tx.key(READY), tx.key(DEPENDENTS))
        return
    moves: dict[str, int] = defaultdict(int)
    finished = {}
    for stored, written in changes:
        old = stored["status"]
        new = written.get("status", stored["status"])
        moves[stored["id"]] += (old == Status.PENDING) - (new == Status.PENDING)
        if step := (old == Status.DONE) - (new == Status.DONE):
            finished[stored["id"]] = step
    if finished:
        (waiting,) = tx.read([DEPENDENTS], ["HMGET", tx.key(DEPENDENTS), *finished])
        for step, ids in zip(finished.values(), waiting, strict=True):
            for id in (ids or b"").decode().split():
                moves[id] += step
    for id, step in moves.items():
        if step:  # XX adds no member, so a parent stays out of the index, and a dropped index stays dropped
            tx.also("ZADD", tx.key(READY), "XX", "INCR", step * OBSTACLE, id)
