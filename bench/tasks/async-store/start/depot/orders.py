from depot.stock import OutOfStock, Stock


class Orders:
    def __init__(self, store):
        self._store, self._stock = store, Stock(store)

    def place(self, items):
        """Takes a count by sku, and returns the order's id."""
        for sku, count in items.items():
            if self._stock.level(sku) < count:
                raise OutOfStock(sku)
        for sku, count in items.items():
            self._stock.take(sku, count)
        order_id = (self._store.get("last_order") or 0) + 1
        self._store.put("last_order", order_id)
        self._store.put(f"order/{order_id}", {"items": items, "open": True})
        return order_id

    def cancel(self, order_id):
        """False if there is no such open order."""
        order = self._store.get(f"order/{order_id}")
        if not order or not order["open"]:
            return False
        order["open"] = False
        self._store.put(f"order/{order_id}", order)
        for sku, count in order["items"].items():
            self._stock.add(sku, count)
        return True
