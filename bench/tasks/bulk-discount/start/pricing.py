def subtotal(cents, quantity):
    return cents * quantity
