from orders import order
from stock import take


def test_take():
    assert take("pen", 2) == 3


def test_sold_out():
    assert order("pen", 99) == "sold out"
