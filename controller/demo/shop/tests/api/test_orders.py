from api.orders import get_order


def test_an_order_has_its_lines():
    assert [line.name for line in get_order("A1")] == ["Pencil", "Notebook"]
