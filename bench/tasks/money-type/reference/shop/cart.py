from shop import catalog
from shop.money import Money


class Cart:
    def __init__(self, currency="EUR"):
        self.items = {}
        self.currency = currency

    def add(self, sku, quantity=1):
        self.items[sku] = self.items.get(sku, 0) + quantity

    def total(self):
        amounts = (catalog.price(sku) * quantity for sku, quantity in self.items.items())
        return sum(amounts, Money(0, self.currency))
