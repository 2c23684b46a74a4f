from shop.cart import Cart
from shop.money import Money


def test_total():
    cart = Cart()
    cart.add("cup", 2)
    assert cart.total() == Money(1500, "EUR")
