def subtotal(cents, quantity):
    return cents * quantity


def discount(cents, quantity):
    return subtotal(cents, quantity) // 10 if quantity >= 10 else 0
