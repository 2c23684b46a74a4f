import pytest
from library import build
from library.bus import Bus
from library.events import Borrowed, Event, Returned


def test_order_and_unsubscribing():
    bus, heard = Bus(), []
    bus.subscribe(Event, lambda _: heard.append("base"))
    end = bus.subscribe(Borrowed, lambda _: heard.append("own"))
    bus.subscribe(Event, lambda _: heard.append("urgent"), priority=1)
    bus.subscribe(Returned, lambda _: heard.append("other"))
    bus.publish(Borrowed("atlas", "m1"))
    end()
    end()
    bus.publish(Borrowed("atlas", "m1"))
    assert heard == ["urgent", "base", "own", "urgent", "base"]
    assert not hasattr(bus, "on") and not hasattr(bus, "emit")


def test_an_error_drops_the_queue():
    bus, heard = Bus(), []
    bus.subscribe(Returned, lambda _: bus.publish(Borrowed("queued", "m1")))
    bus.subscribe(Returned, lambda _: 1 / 0)
    bus.subscribe(Borrowed, lambda event: heard.append(event.book))
    with pytest.raises(ZeroDivisionError):
        bus.publish(Returned("atlas", "m1", 0))
    bus.publish(Borrowed("later", "m1"))
    assert heard == ["later"]


def test_a_debt_stops_a_loan():
    library = build()
    for member, days in (("m1", 23), ("m2", 24)):
        library.desk.borrow("atlas", member)
        library.desk.give_back("atlas", days)
    assert library.fines.owed == {"m1": 450, "m2": 500}
    assert [library.desk.borrow("atlas", member) for member in ("m2", "m1", "m3")] == [False, True, False]


def test_the_waitlist_passes_over_debtors():
    library = build()
    library.desk.borrow("atlas", "m1")
    for member in ("m1", "m2", "m3"):
        library.waitlist.join("atlas", member)
    library.desk.give_back("atlas", 24)
    assert (library.desk.loans, library.waitlist.waiting["atlas"]) == ({"atlas": "m2"}, ["m3"])
    assert library.audit.lines == ["m1 borrowed atlas", "m1 returned atlas", "m2 borrowed atlas"]


def test_the_waitlist_hears_before_others():
    library, seen = build(), []
    library.bus.subscribe(Returned, lambda event: seen.append((event, dict(library.desk.loans))))
    library.desk.borrow("atlas", "m1")
    library.waitlist.join("atlas", "m2")
    library.desk.give_back("atlas", 15)
    assert seen == [(Returned(book="atlas", member="m1", days_late=1), {"atlas": "m2"})]
