from depot.store import update


class OutOfStock(Exception):
    pass


class Stock:
    def __init__(self, store):
        self._store = store

    async def level(self, sku):
        return (await self._store.get(f"stock/{sku}")).value or 0

    async def add(self, sku, count):
        await update(self._store, f"stock/{sku}", lambda level: (level or 0) + count)

    async def take(self, sku, count):
        def taken(level):
            return level if (level or 0) < count else (level or 0) - count

        if (await update(self._store, f"stock/{sku}", taken) or 0) < count:
            raise OutOfStock(sku)
