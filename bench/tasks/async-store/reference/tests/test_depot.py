from asyncio import run

from depot.orders import Orders
from depot.report import summary
from depot.stock import Stock
from depot.store import Store


def test_an_order():
    store = Store()
    run(Stock(store).add("nut", 3))
    assert run(Orders(store).place({"nut": 2})) == 1
    assert run(summary(store)) == {"stock": {"nut": 1}, "open_orders": 1}
