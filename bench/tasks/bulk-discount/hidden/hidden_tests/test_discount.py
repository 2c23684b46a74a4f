import pricing
from receipt import line


def test_discount_starts_at_ten():
    assert [pricing.discount(199, quantity) for quantity in (9, 10, 11)] == [0, 199, 218]


def test_receipt_takes_it_off():
    assert line("ink", 199, 11) == "11 x ink: 19.71"
    assert line("ink", 199, 9) == "9 x ink: 17.91"


def test_subtotal_is_unchanged():
    assert pricing.subtotal(199, 11) == 2189
