from conf.options import OPTIONS


def test_kinds():
    assert {option.kind for option in OPTIONS.values()} == {bool, str, int, list}
