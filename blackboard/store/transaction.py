"""One write to the blackboard: what it read, what it changed, and its events."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, cast

from redis import Redis

from blackboard.errors import Conflict, LeaseLost, Locked
from blackboard.model.contracts import Contract
from blackboard.model.entity import Entity, to_json
from blackboard.model.events import Event
from blackboard.model.requirements import Requirement
from blackboard.store import ready_index
from blackboard.store.lock_table import LOCKS, Claim, LockTable, lease_of
from blackboard.store.reader import KINDS, E, Reader
from blackboard.store.rights import Rights
from blackboard.store.wire import Command, Wire

__all__ = ["Change", "Reader", "Transaction"]

MAX_NOTE = 2000

_STAMP = ("revision", "updated_by")

# Numbering events inside EXEC means that writers of different entities never conflict over a counter.
_APPEND_EVENTS = """
local version = redis.call('HINCRBY', KEYS[1], 'version', 1)
redis.call('SET', KEYS[3], ARGV[1], 'EX', 3600)
for _, event in ipairs(cjson.decode(ARGV[2])) do
  redis.call('XADD', KEYS[2], '*', 'ssot_version', version, unpack(event))
end
"""


@dataclass(frozen=True)
class Fence:
    """A lease's name and token. Writes are refused once a later token has been given out."""

    name: str
    token: int


@dataclass
class Writer:
    """Who writes to which run, and under which limits."""

    redis: Redis
    run_id: str
    agent: str = "user"
    job: str = ""
    fence: Fence | None = None
    rights: Rights | None = None
    holder: str = ""  # the id under which it holds locks, if it does


class AlreadyWritten(BaseException):
    """An earlier try of this write was applied, but its reply was lost.

    It is a BaseException, so that an `except Exception` in the change cannot swallow it.
    """


class Transaction(Reader):
    """An optimistic transaction, which WATCHes every key that it reads.

    Change the entities that it returns in place, and `commit` writes them back.
    """

    def __init__(self, writer: Writer, wire: Wire, serial: str) -> None:
        self.redis = writer.redis
        self.run_id = writer.run_id
        self.agent = writer.agent
        self.holder = writer.holder
        self.events: list[Event] = []
        self._writer = writer
        self._wire = wire
        self._serial = serial
        self._receipt = f"receipt:{wire.name}"
        self._stored: dict[str, dict[str, str]] = {}
        self._entities: dict[str, Entity] = {}
        self._removed: dict[str, Entity] = {}
        self._commands: list[Command] = []
        self._begun = self._builds_index = self._changes_locks = False
        self._locks: LockTable | None = None

    def read(self, names: Sequence[str], *commands: Command) -> list[Any]:
        if self._begun and not names:
            return self._wire.ask(*commands)
        if self._begun:
            return self._wire.ask(["WATCH", *map(self.key, names)], *commands)[1:]
        self._begun = True
        fence = self._writer.fence
        guards = [self.key(name) for name in (self._receipt, LOCKS, *([f"fence:{fence.name}"] if fence else []))]
        _, found, *replies = self._wire.ask(["WATCH", *guards, *map(self.key, names)], ["MGET", *guards], *commands)
        if found[0] == self._serial.encode():
            raise AlreadyWritten
        if fence and found[2] != str(fence.token).encode():
            raise LeaseLost(f"Another process has taken over {fence.name} of run {self.run_id}.")
        self._locks = LockTable.model_validate_json(found[1]) if found[1] else None
        if self.holder and not (self._locks and self.holder in self._locks.root):
            raise LeaseLost(f"The locks of {self.agent} have lapsed, or were released.")
        return replies

    def watch(self, *names: str) -> None:
        self.read(names)

    def many(self, kind: type[E], ids: Sequence[str]) -> list[E]:
        names = [kind.key_of(id) for id in ids]
        unread = [name for name in names if name not in self._stored]
        for name, fields in zip(unread, self._hashes(unread), strict=True):
            self._stored[name] = fields
            if fields:
                self._entities[name] = kind.decode(fields)
        return [cast(E, self._entities[name]) for name in names if name in self._entities]

    def ids(self, kind: type[Entity]) -> list[str]:
        added = [new.id for name, new in self._entities.items() if new.kind == kind.kind and not self._stored[name]]
        return [id for id in super().ids(kind) if kind.key_of(id) not in self._removed] + added

    def kinds(self) -> list[type[Entity]]:
        own = [type(entity) for entity in self._entities.values()]
        return list({kind.kind: kind for kind in super().kinds() + own}.values())

    def ready(self) -> list[Requirement]:
        if not any(isinstance(each, Requirement) for each in (*self._entities.values(), *self._removed.values())):
            return super().ready()
        # The index knows nothing of what this transaction has changed.
        self._builds_index |= not self.read([ready_index.READY], ["EXISTS", self.key(ready_index.READY)])[0]
        return self.tree().ready()

    def put(self, entity: E) -> E:
        """Add the entity, or replace the one with its id. Returns the copy that will be written."""
        name = entity.key_of(entity.id)
        self.find(type(entity), entity.id)
        self._removed.pop(name, None)
        copy = self._entities[name] = entity.model_copy(deep=True)
        return copy

    def put_all(self, entities: Sequence[E]) -> None:
        """As `put`, for many of one kind, in one round trip."""
        if entities:
            self.many(type(entities[0]), [entity.id for entity in entities])
        for entity in entities:
            self.put(entity)

    def update(self, entity: E) -> E:
        """As `put`, for a copy read earlier. Raises Conflict, naming the other writer, if it has changed since."""
        current = self.get(type(entity), entity.id)
        if current.revision != entity.revision:
            raise Conflict(
                f"{current.updated_by} has written {entity.key_of(entity.id)} since {self.agent} read it "
                f"(revision {current.revision}, not {entity.revision}). Read it again."
            )
        return self.put(entity)

    def ensure(self, default: E) -> E:
        """The entity with this one's id, which is added if there is none."""
        return self.find(type(default), default.id) or self.put(default)

    def remove(self, entity: Entity) -> None:
        if self.find(type(entity), entity.id):
            name = entity.key_of(entity.id)
            gone = self._entities.pop(name)
            if self._stored[name]:
                self._removed[name] = gone

    def log(self, action_type: str, target: str = "", **fields: str) -> None:
        brief: dict[str, Any] = {name: text[:MAX_NOTE] for name, text in {"target": target, **fields}.items()}
        self.events.append(
            Event(**{"agent_id": self.agent, "action_type": action_type, "job": self._writer.job, **brief})
        )

    def also(self, *command: Any) -> None:
        """Add a plain Redis command to the write."""
        self._commands.append(command)

    def change_locks(self) -> LockTable:
        """Return the lock table for changing; `commit` writes it back. Holders whose lease has expired are removed."""
        self._begin()
        table = self._locks = self._locks or LockTable({})
        if not self._changes_locks and (others := [name for name in table.root if name != self.holder]):
            (alive,) = self._wire.ask(["MGET", *(self.key(f"lease:{lease_of(name)}") for name in others)])
            for name, lease in zip(others, alive, strict=True):
                if not lease:
                    del table.root[name]
        self._changes_locks = True
        return table

    def commit(self) -> bool:
        """Write all changes in one MULTI. Returns False, with nothing written, if a key that was read has changed."""
        self._begin()
        written = {name: fields for name, each in self._entities.items() if (fields := self._difference(name, each))}
        changes = written | {name: self._stored[name] for name in self._removed}
        self._check_rights(changes)
        self._check_locks(changes)
        for name, fields in written.items():
            self._write_back(name, fields)
        for name, entity in self._removed.items():
            self.also("DEL", self.key(name))
            self.also("LREM", self.key(f"index:{entity.kind}"), 0, entity.id)
        if self._builds_index:
            ready_index.build(self, self.tree())
        elif requirements := [name for name in changes if name.startswith(f"{Requirement.kind}:")]:
            ready_index.follow(self, [(self._stored[name], changes[name]) for name in requirements])
        if self._changes_locks and self._locks:
            self.also("SET", self.key(LOCKS), self._locks.model_dump_json())
        if self._commands or self.events:
            self._append_events(" ".join(changes))
        return self._wire.execute(self._commands)

    def _begin(self) -> None:
        if not self._begun:
            self.read([])

    def _ready_by_tree(self) -> list[Requirement]:
        self._builds_index = True
        return self.tree().ready()

    def _difference(self, name: str, entity: Entity) -> dict[str, str]:
        """The fields that this transaction has changed."""
        stored = self._stored[name]
        fields = {
            key: value for key, value in entity.encode().items() if stored.get(key) != value and key not in _STAMP
        }
        if stored and any(key not in stored or "{" in value for key, value in fields.items()):
            # An entity stored in an older format gains default fields when it is read. They do not count as changes, so
            # they need no write rights.
            as_read = entity.decode(stored).encode()
            return {key: value for key, value in fields.items() if as_read.get(key) != value}
        return fields

    def _check_rights(self, changes: dict[str, dict[str, str]]) -> None:
        if rights := self._writer.rights:
            for name, fields in changes.items():
                rights.check(self.agent, name, fields, self._stored[name])

    def _check_locks(self, names: Iterable[str]) -> None:
        if not (self._locks and self._locks.root):
            return
        changed = [self._entities.get(name) or self._removed[name] for name in names]
        claims = [Claim(path=self.path_of(e), write=True) for e in changed if isinstance(e, Requirement | Contract)]
        if any(self._locks.blockers(self.holder, claims)):
            for name, held in self.change_locks().blockers(self.holder, claims):
                raise Locked(f"{held} is locked by {self._locks.root[name].agent}.")

    def _write_back(self, name: str, fields: dict[str, str]) -> None:
        entity = self._entities[name]
        stored = self._stored[name]
        entity.revision = int(stored.get("revision", 0)) + 1
        entity.updated_by = self.agent
        self.also(
            "HSET", self.key(name), *chain(*fields.items()), "revision", entity.revision, "updated_by", self.agent
        )
        if not stored:
            self.also("RPUSH", self.key(f"index:{entity.kind}"), entity.id)
            self.also("HSETNX", self.key(KINDS), entity.kind, entity.key_of("{}"))

    def _append_events(self, keys: str) -> None:
        if not self.events:
            self.log("UPDATE", keys)
        rows = [event.model_dump(exclude={"ssot_version", "cursor"}) for event in self.events]
        rows[0]["keys"] = keys
        events = to_json([list(chain(*row.items())) for row in rows])
        self.also("EVAL", _APPEND_EVENTS, 3, *map(self.key, ("clock", "log", self._receipt)), self._serial, events)


Change = Callable[[Transaction], object]
"""The body of a write. It may run more than once, so it must change nothing but its transaction."""
