from types import SimpleNamespace

from quotes.portfolio import value


def test_unknown_symbols_are_missing():
    client = SimpleNamespace(quote={"OAK": 5}.__getitem__)
    assert value(client, {"OAK": 2, "ASH": 1}) == (10, ["ASH"])
