from store import add
from view import show


def test_urgent():
    items = []
    add(items, "pay", urgent=True)
    assert show(items) == ["! pay"]
