from copy import deepcopy


class Cache:
    def __init__(self, store):
        self._store, self._known = store, {}

    def get(self, key):
        if key not in self._known:
            self._known[key] = self._store.get(key)
        return deepcopy(self._known[key])

    def put(self, key, value):
        self._known.pop(key, None)
        self._store.put(key, value)

    def keys(self, prefix):
        return self._store.keys(prefix)
