from depot.orders import Orders
from depot.report import summary
from depot.stock import Stock
from depot.store import Store


def test_an_order():
    store = Store()
    Stock(store).add("nut", 3)
    assert Orders(store).place({"nut": 2}) == 1
    assert summary(store) == {"stock": {"nut": 1}, "open_orders": 1}
