import asyncio
from copy import deepcopy


class Cache:
    def __init__(self, store):
        self._store, self._reads = store, {}

    async def get(self, key):
        if key not in self._reads:
            self._reads[key] = asyncio.ensure_future(self._store.get(key))
        read = self._reads[key]
        try:
            return deepcopy(await asyncio.shield(read))
        except Exception:
            if self._reads.get(key) is read:
                del self._reads[key]
            raise

    async def put(self, key, value, expected):
        try:
            return await self._store.put(key, value, expected)
        finally:
            self._reads.pop(key, None)

    async def keys(self, prefix):
        return await self._store.keys(prefix)
