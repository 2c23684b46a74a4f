"""One write to the blackboard: what it read, what it changed, and its events."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from redis import Redis
from redis.client import Pipeline

from blackboard.entity import Entity
from blackboard.errors import UsageError, suggestion
from blackboard.events import Event
from blackboard.requirements import Requirement, Tree
from blackboard.run import Run

E = TypeVar("E", bound=Entity)

MAX_NOTE = 2000

# Numbering events inside EXEC means that writers of different entities never conflict over a counter.
_APPEND_EVENTS = """
local version = redis.call('HINCRBY', KEYS[1], 'version', 1)
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
local width = tonumber(ARGV[3])
for first = 4, #ARGV, width do
  redis.call('XADD', KEYS[2], '*', 'ssot_version', version, unpack(ARGV, first, first + width - 1))
end
"""


def as_text(fields: dict[bytes, bytes]) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in fields.items()}


class Reader(ABC):
    """Typed reads of one run, the same inside a transaction and outside."""

    redis: Redis
    run_id: str

    def key(self, name: str) -> str:
        return f"maestro:{self.run_id}:{name}"

    @abstractmethod
    def many(self, kind: type[E], ids: Sequence[str]) -> list[E]:
        """Those of the entities that exist."""

    def ids(self, kind: type[Entity]) -> list[str]:
        return [id.decode() for id in cast(list[bytes], self.redis.lrange(self.key(f"index:{kind.kind}"), 0, -1))]

    def all(self, kind: type[E]) -> list[E]:
        return self.many(kind, self.ids(kind))

    def find(self, kind: type[E], id: str) -> E | None:
        return next(iter(self.many(kind, [id])), None)

    def get(self, kind: type[E], id: str) -> E:
        if found := self.find(kind, id):
            return found
        raise UsageError(f"There is no {kind.__name__.lower()} {id!r}. {suggestion(id, self.ids(kind))}")

    def run(self) -> Run:
        return self.get(Run, self.run_id)

    def tree(self) -> Tree:
        return Tree(self.all(Requirement))

    def _hashes(self, names: Sequence[str]) -> list[dict[str, str]]:
        if len(names) == 1:
            return [as_text(cast(dict[bytes, bytes], self.redis.hgetall(self.key(names[0]))))]
        with self.redis.pipeline() as pipe:
            for name in names:
                pipe.hgetall(self.key(name))
            return [as_text(fields) for fields in pipe.execute()]


class Transaction(Reader):
    """Watches all that it reads. Change the entities that it hands out, and it writes them back."""

    def __init__(self, redis: Redis, run_id: str, pipe: Pipeline, agent: str, job: str) -> None:
        self.redis, self.run_id, self.agent = redis, run_id, agent
        self.events: list[Event] = []
        self._pipe, self._job = pipe, job
        self._stored: dict[str, dict[str, str]] = {}
        self._entities: dict[str, Entity] = {}
        self._removed: list[Entity] = []
        self._commands: list[tuple[Any, ...]] = []

    def watch(self, *names: str) -> None:
        self._pipe.watch(*map(self.key, names))  # type: ignore[no-untyped-call]

    def many(self, kind: type[E], ids: Sequence[str]) -> list[E]:
        names = [kind.key_of(id) for id in ids]
        if unread := [name for name in names if name not in self._stored]:
            self.watch(*unread)
            for name, fields in zip(unread, self._hashes(unread), strict=True):
                self._stored[name] = fields
                if fields:
                    self._entities[name] = kind.decode(fields)
        return [cast(E, self._entities[name]) for name in names if name in self._entities]

    def ids(self, kind: type[Entity]) -> list[str]:
        self.watch(f"index:{kind.kind}")
        added = [new.id for name, new in self._entities.items() if type(new) is kind and not self._stored[name]]
        return super().ids(kind) + added

    def put(self, entity: E) -> E:
        """Add the entity, or replace the one with its id. Returns the copy that will be written."""
        self.find(type(entity), entity.id)
        copy = self._entities[entity.key_of(entity.id)] = entity.model_copy(deep=True)
        return copy

    def ensure(self, default: E) -> E:
        """The entity with this one's id, which is added if there is none."""
        return self.find(type(default), default.id) or self.put(default)

    def remove(self, entity: Entity) -> None:
        if self.find(type(entity), entity.id):
            self._removed.append(self._entities.pop(entity.key_of(entity.id)))

    def log(self, action_type: str, target: str = "", **fields: str) -> None:
        brief: dict[str, Any] = {name: text[:MAX_NOTE] for name, text in {"target": target, **fields}.items()}
        self.events.append(Event(**{"agent_id": self.agent, "action_type": action_type, "job": self._job, **brief}))

    def also(self, *command: Any) -> None:
        """Add a plain Redis command to the write."""
        self._commands.append(command)

    def commit(self, writer: str, serial: str) -> None:
        """Send it all in one MULTI, and note `serial` as the writer's latest. Raises WatchError on a conflict."""
        changed = [name for name, entity in self._entities.items() if self._write_back(name, entity)]
        for entity in self._removed:
            changed.append(entity.key_of(entity.id))
            self.also("DEL", self.key(changed[-1]))
            self.also("LREM", self.key(f"index:{entity.kind}"), 0, entity.id)
        if not self._commands and not self.events:
            return
        if not self.events:
            self.log("UPDATE", " ".join(changed))
        rows = [event.model_dump(exclude={"ssot_version", "cursor"}) for event in self.events]
        rows[0]["keys"] = " ".join(changed)
        fields = [part for row in rows for pair in row.items() for part in pair]
        if not self._pipe.watching:  # else redis-py would send it again by itself after a lost connection
            self.watch("unwritten")
        self._pipe.multi()
        for command in self._commands:
            self._pipe.execute_command(*command)  # type: ignore[no-untyped-call]
        self._pipe.eval(
            _APPEND_EVENTS, 2, self.key("clock"), self.key("log"), writer, serial, 2 * len(rows[0]), *fields
        )
        self._pipe.execute()

    def _write_back(self, name: str, entity: Entity) -> bool:
        stored = self._stored[name]
        fields = {field: value for field, value in entity.encode().items() if stored.get(field) != value}
        if not fields.keys() - {"revision", "updated_by"}:
            return False
        entity.revision, entity.updated_by = int(stored.get("revision", 0)) + 1, self.agent
        fields |= {"revision": str(entity.revision), "updated_by": self.agent}
        self.also("HSET", self.key(name), *[part for pair in fields.items() for part in pair])
        if not stored:
            self.also("RPUSH", self.key(f"index:{entity.kind}"), entity.id)
        return True


Change = Callable[[Transaction], object]
"""The body of a write. It may run more than once, so it must change nothing but its transaction."""
