async def summary(store):
    async def under(prefix):
        values = {key.removeprefix(prefix): (await store.get(key)).value for key in await store.keys(prefix)}
        return {name: value for name, value in values.items() if value is not None}

    orders = await under("order/")
    return {"stock": await under("stock/"), "open_orders": sum(order["open"] for order in orders.values())}
