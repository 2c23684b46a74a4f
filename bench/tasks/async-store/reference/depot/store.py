from copy import deepcopy
from dataclasses import dataclass
from typing import Any


class Conflict(Exception):
    pass


@dataclass(frozen=True)
class Record:
    value: Any
    version: int


class Store:
    def __init__(self):
        self._records = {}

    async def get(self, key):
        return deepcopy(self._records.get(key, Record(None, 0)))

    async def put(self, key, value, expected):
        if self._records.get(key, Record(None, 0)).version != expected:
            raise Conflict(key)
        self._records[key] = Record(deepcopy(value), expected + 1)
        return expected + 1

    async def keys(self, prefix):
        return sorted(key for key in self._records if key.startswith(prefix))


async def update(store, key, change):
    """Returns the old value. It is written even if unchanged, as only a write shows that a read was fresh."""
    while True:
        record = await store.get(key)
        try:
            await store.put(key, change(record.value), record.version)
        except Conflict:
            continue
        return record.value
