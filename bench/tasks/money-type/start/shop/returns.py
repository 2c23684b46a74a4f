from shop import catalog, tax

HANDLING_FEE = 5.0


def refund(sku, quantity, region, opened=False):
    """What the customer gets back. It is never less than nothing."""
    net = catalog.price(sku) * quantity
    return max(0.0, net + tax.on(net, region) - (HANDLING_FEE if opened else 0.0))
