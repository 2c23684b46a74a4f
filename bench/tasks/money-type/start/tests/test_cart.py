from shop.cart import Cart


def test_total():
    cart = Cart()
    cart.add("cup", 2)
    assert cart.total() == 15.0
