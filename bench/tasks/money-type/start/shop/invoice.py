from shop import catalog, tax


def gross(cart, region):
    return cart.total() + tax.on(cart.total(), region)


def render(cart, region):
    lines = [f"{quantity} x {sku}: {catalog.price(sku) * quantity:.2f}" for sku, quantity in cart.items.items()]
    net = cart.total()
    return [*lines, f"Net: {net:.2f}", f"Tax: {tax.on(net, region):.2f}", f"Total: {gross(cart, region):.2f}"]


def instalments(cart, region, count):
    return [round(gross(cart, region) / count, 2)] * count
