from pricing import subtotal


def line(name, cents, quantity):
    total = subtotal(cents, quantity)
    return f"{quantity} x {name}: {total / 100:.2f}"
