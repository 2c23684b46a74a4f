from api.routes import answer


def test_a_small_order_pays_the_full_price():
    assert answer("/api/orders/B2/total") == (200, {"total_cents": 1250})


def test_ten_items_cost_a_tenth_less():
    assert answer("/api/orders/A1/total") == (200, {"total_cents": 1791 + 900})
