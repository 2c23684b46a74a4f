from shop import catalog, tax
from shop.money import Money

HANDLING_FEE = Money(500, "EUR")


def refund(sku, quantity, region, opened=False):
    """What the customer gets back. It is never less than nothing."""
    net = catalog.price(sku) * quantity
    due = net + tax.on(net, region)
    if opened:
        due -= HANDLING_FEE
    return Money(max(0, due.cents), due.currency)
