"""The agenda, a tuple space: entries are posted, read, and atomically taken by pattern."""

import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from blackboard.coordination.subscription import Subscription
from blackboard.model.entity import Entity
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Reader, Transaction

Values = dict[str, Any]


class Entry(Entity):
    kind = "agenda"

    values: Values


def post(tx: Transaction, values: Values, id: str | None = None) -> None:
    """Add an entry to the agenda. It replaces any entry with the same id."""
    tx.put(Entry(id=id or uuid4().hex, values=values))


def entries(reader: Reader, pattern: Values) -> list[Entry]:
    """The entries that have every field of the pattern with the same value, oldest first."""
    return [entry for entry in reader.all(Entry) if pattern.items() <= entry.values.items()]


def take(tx: Transaction, pattern: Values, limit: int | None = None) -> list[Values]:
    taken = entries(tx, pattern)[:limit]
    for entry in taken:
        tx.remove(entry)
    return [entry.values for entry in taken]


class Agenda:
    """The agenda for use outside a transaction. `read` and `take` can wait up to `timeout` seconds for an entry."""

    def __init__(self, board: Blackboard) -> None:
        self._board = board

    def post(self, values: Values) -> None:
        self._board.write(lambda tx: post(tx, values))

    def read(self, pattern: Values, timeout: float = 0) -> Values | None:
        return self._first(lambda: [entry.values for entry in entries(self._board, pattern)], timeout)

    def take(self, pattern: Values, timeout: float = 0) -> Values | None:
        return self._first(lambda: self._board.write(lambda tx: take(tx, pattern, 1)), timeout)

    def _first(self, look: Callable[[], list[Values]], timeout: float) -> Values | None:
        deadline = time.monotonic() + timeout
        if not (found := look()) and timeout:
            with Subscription(self._board, [Entry.key_of("*")]) as subscription:
                while not (found := look()) and (left := deadline - time.monotonic()) > 0:
                    subscription.changes(wait=min(left, 1))
        return found[0] if found else None
