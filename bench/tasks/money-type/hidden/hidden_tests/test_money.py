import pytest
from shop import catalog, invoice, returns, tax
from shop.cart import Cart
from shop.money import CurrencyMismatch, Money


def eur(cents):
    return Money(cents, "EUR")


def cart_of(**items):
    cart = Cart()
    for sku, quantity in items.items():
        cart.add(sku, quantity)
    return cart


def test_arithmetic():
    assert eur(5) * 3 + eur(1) - eur(20) == eur(-4)
    assert [str(eur(cents)) for cents in (1250, -5, 0)] == ["12.50 EUR", "-0.05 EUR", "0.00 EUR"]
    assert eur(11).split(3) == [eur(4), eur(4), eur(3)]


def test_currencies_do_not_mix():
    assert issubclass(CurrencyMismatch, ValueError)
    with pytest.raises(CurrencyMismatch):
        eur(1) - Money(1, "USD")
    cart = Cart("USD")
    assert cart.total() == Money(0, "USD")
    with pytest.raises(CurrencyMismatch):
        cart.add("tea")
        cart.total()


def test_prices():
    assert [catalog.price(sku) for sku in ("tea", "cup", "pot")] == [eur(335), eur(750), eur(2499)]


def test_half_a_cent_is_rounded_up():
    assert [tax.on(eur(cents), "north") for cents in (25, 335, 24)] == [eur(3), eur(34), eur(2)]


def test_the_invoice():
    assert invoice.render(cart_of(tea=3, pot=1), "south") == [
        "3 x tea: 10.05 EUR",
        "1 x pot: 24.99 EUR",
        "Net: 35.04 EUR",
        "Tax: 6.66 EUR",
        "Total: 41.70 EUR",
    ]


def test_instalments_add_up():
    assert invoice.gross(cart_of(tea=1), "north") == eur(369)
    assert invoice.instalments(cart_of(tea=1), "north", 4) == [eur(93), eur(92), eur(92), eur(92)]


def test_refunds():
    assert returns.refund("cup", 2, "north") == eur(1650)
    assert returns.refund("cup", 2, "north", opened=True) == eur(1150)
    assert returns.refund("tea", 1, "north", opened=True) == eur(0)
