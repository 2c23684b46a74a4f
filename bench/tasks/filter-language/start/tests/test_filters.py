from filters.evaluate import matches
from filters.parser import parse
from filters.saved import rename


def test_matching():
    assert matches(parse("size > 2 and kind = 'oak'"), {"size": 3, "kind": "oak"})


def test_renaming():
    assert rename("size>2 and kind='size'", "size", "height") == "height > 2 and kind = 'size'"
