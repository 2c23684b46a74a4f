title: Make a store asynchronous and versioned, under a cache and two services
difficulty: hard
changes_interface: true
mismatch: { file: depot/cache.py, old: "return await self._store.put(key, value, expected)", new: "return await self._store.put(key, value, (await self._store.get(key)).version)" }
