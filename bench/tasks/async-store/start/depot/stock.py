class OutOfStock(Exception):
    pass


class Stock:
    def __init__(self, store):
        self._store = store

    def level(self, sku):
        return self._store.get(f"stock/{sku}") or 0

    def add(self, sku, count):
        self._store.put(f"stock/{sku}", self.level(sku) + count)

    def take(self, sku, count):
        if self.level(sku) < count:
            raise OutOfStock(sku)
        self.add(sku, -count)
