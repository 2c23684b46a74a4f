import pytest
import stock
from orders import order


def test_too_few_raises_and_takes_nothing():
    stock.STOCK["ink"] = 4
    with pytest.raises(stock.OutOfStock):
        stock.take("ink", 5)
    assert stock.take("ink", 1) == 3


def test_the_last_one_can_be_ordered():
    stock.STOCK["ink"] = 1
    assert [order("ink", 1), order("ink", 1)] == ["ok", "sold out"]


def test_an_unknown_item():
    assert order("glue", 1) == "sold out"
