from library import build


def test_a_late_return():
    library = build()
    library.desk.borrow("atlas", "m1")
    library.desk.give_back("atlas", days_kept=16)
    assert library.fines.owed == {"m1": 100}
    assert library.audit.lines == ["m1 borrowed atlas", "m1 returned atlas"]
