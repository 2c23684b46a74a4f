from shop import catalog


class Cart:
    def __init__(self):
        self.items = {}

    def add(self, sku, quantity=1):
        self.items[sku] = self.items.get(sku, 0) + quantity

    def total(self):
        return sum(catalog.price(sku) * quantity for sku, quantity in self.items.items())
