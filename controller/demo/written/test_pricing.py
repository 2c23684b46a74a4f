from api.pricing import order_total


def test_a_small_order_pays_the_full_price():
    assert order_total("B2") == 1250


def test_ten_items_cost_a_tenth_less():
    assert order_total("A1") == 1791 + 900
