from store import add
from view import show


def test_the_default():
    items = []
    add(items, "read")
    assert items == [{"title": "read", "urgent": False}]


def test_a_mixed_list():
    items = []
    add(items, "read")
    add(items, "pay", True)
    add(items, "walk", urgent=False)
    assert show(items) == ["- read", "! pay", "- walk"]
