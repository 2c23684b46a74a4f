from api.routes import answer


def test_an_order_has_its_lines():
    status, order = answer("/api/orders/A1")
    assert (status, [line["name"] for line in order["lines"]]) == (200, ["Pencil", "Notebook"])


def test_an_unknown_order_is_not_found():
    assert answer("/api/orders/Z9")[0] == 404
