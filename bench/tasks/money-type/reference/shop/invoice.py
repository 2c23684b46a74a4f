from shop import catalog, tax


def gross(cart, region):
    return cart.total() + tax.on(cart.total(), region)


def render(cart, region):
    lines = [f"{quantity} x {sku}: {catalog.price(sku) * quantity}" for sku, quantity in cart.items.items()]
    net = cart.total()
    return [*lines, f"Net: {net}", f"Tax: {tax.on(net, region)}", f"Total: {gross(cart, region)}"]


def instalments(cart, region, count):
    return gross(cart, region).split(count)
