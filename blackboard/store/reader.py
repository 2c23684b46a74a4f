"""Typed reads of one run, the same inside a transaction and outside."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

from redis import Redis

from blackboard.errors import UsageError, suggestion
from blackboard.model.entity import Entity, kind_named
from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import Run
from blackboard.store.ready_index import OBSTACLE, READY
from blackboard.store.wire import Command, pairs

E = TypeVar("E", bound=Entity)

KINDS = "kinds"


def as_text(reply: list[bytes] | dict[bytes, bytes]) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in pairs(reply)}


class Reader(ABC):
    redis: Redis
    run_id: str

    def key(self, name: str) -> str:
        return f"maestro:{self.run_id}:{name}"

    @abstractmethod
    def read(self, names: Sequence[str], *commands: Command) -> list[Any]:
        """Run commands that read the keys `names`, and return their raw replies from one consistent state."""

    def many(self, kind: type[E], ids: Sequence[str]) -> list[E]:
        """The entities with these ids. Ids that do not exist are skipped."""
        return [kind.decode(fields) for fields in self._hashes([kind.key_of(id) for id in ids]) if fields]

    def ids(self, kind: type[Entity]) -> list[str]:
        index = f"index:{kind.kind}"
        return [id.decode() for id in self.read([index], ["LRANGE", self.key(index), 0, -1])[0]]

    def all(self, kind: type[E]) -> list[E]:
        return self.many(kind, self.ids(kind))

    def find(self, kind: type[E], id: str) -> E | None:
        return next(iter(self.many(kind, [id])), None)

    def get(self, kind: type[E], id: str) -> E:
        if found := self.find(kind, id):
            return found
        raise UsageError(f"There is no {kind.__name__.lower()} {id!r}. {suggestion(id, self.ids(kind))}")

    def kinds(self) -> list[type[Entity]]:
        """Every kind that the run has stored, even one whose class this process has not loaded."""
        return [kind_named(name, key) for name, key in self._hashes([KINDS])[0].items()]

    def run(self) -> Run:
        return self.get(Run, self.run_id)

    def tree(self) -> RequirementTree:
        return RequirementTree(self.all(Requirement))

    def ready(self) -> list[Requirement]:
        """The tasks that can start. Unlike `tree().ready()`, it uses an index, and so does not load the whole tree."""
        key = self.key(READY)
        indexed, ids = self.read([READY], ["EXISTS", key], ["ZRANGEBYSCORE", key, 0, OBSTACLE - 1])
        return self.many(Requirement, [id.decode() for id in ids]) if indexed else self._ready_by_tree()

    def path_of(self, entity: Entity) -> tuple[str, ...]:
        """The entity's path for locking: its kind, the ids of its ancestors, and its own id."""
        parent = self.find(Requirement, entity.parent) if isinstance(entity, Requirement) and entity.parent else None
        return (*(self.path_of(parent) if parent else [entity.kind]), entity.id)

    def _ready_by_tree(self) -> list[Requirement]:
        return self.tree().ready()

    def _hashes(self, names: Sequence[str]) -> list[dict[str, str]]:
        return list(map(as_text, self.read(names, *(["HGETALL", self.key(name)] for name in names)))) if names else []
