from copy import deepcopy


class Store:
    def __init__(self):
        self._values = {}

    def get(self, key):
        return deepcopy(self._values.get(key))

    def put(self, key, value):
        self._values[key] = deepcopy(value)

    def keys(self, prefix):
        return sorted(key for key in self._values if key.startswith(prefix))
