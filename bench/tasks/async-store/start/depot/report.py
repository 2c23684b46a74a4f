def summary(store):
    return {
        "stock": {key.removeprefix("stock/"): store.get(key) for key in store.keys("stock/")},
        "open_orders": sum(store.get(key)["open"] for key in store.keys("order/")),
    }
