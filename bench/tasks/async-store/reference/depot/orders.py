from depot.stock import OutOfStock, Stock
from depot.store import update


class Orders:
    def __init__(self, store):
        self._store, self._stock = store, Stock(store)

    async def place(self, items):
        """Takes a count by sku, and returns the order's id."""
        taken = {}
        try:
            for sku, count in sorted(items.items()):
                await self._stock.take(sku, count)
                taken[sku] = count
        except OutOfStock:
            await self._give_back(taken)
            raise
        order_id = (await update(self._store, "last_order", lambda last: (last or 0) + 1) or 0) + 1
        await update(self._store, f"order/{order_id}", lambda _: {"items": items, "open": True})
        return order_id

    async def cancel(self, order_id):
        """False if there is no such open order."""
        order = await update(self._store, f"order/{order_id}", lambda order: order and {**order, "open": False})
        if not order or not order["open"]:
            return False
        await self._give_back(order["items"])
        return True

    async def _give_back(self, items):
        for sku, count in items.items():
            await self._stock.add(sku, count)
